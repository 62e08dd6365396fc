package form

import (
	"slices"

	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/yamledit"
)

// Connections names the project's, and those that only an environment has.
func Connections(tree *yamledit.Value) []string {
	names := slices.Clone(tree.Get("connections").Steps())
	for _, environment := range items(tree.Get("environments")) {
		for _, name := range environment.Get("connections").Steps() {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// Places lists the paths at which the definition that a path names is written. A connection may have several.
func Places(tree *yamledit.Value, path yamledit.Path) []yamledit.Path {
	places := []yamledit.Path{path}
	if len(path) == 2 && path[0] == "connections" {
		for _, env := range tree.Get("environments").Steps() {
			places = append(places, yamledit.Path{"environments", env}.To(path...))
		}
		places = append(places, yamledit.Path{"concurrency", path[1]})
	}
	return slices.DeleteFunc(places, func(place yamledit.Path) bool { return tree.Get(place...) == nil })
}

func (b builder) connection(name string) *Field {
	path := yamledit.Path{"connections", name}
	f := &Field{Control: Section, path: path[:1], Fields: []*Field{nameField(Places(b.tree, path)...)}}
	add := func(at yamledit.Path, label, help string) {
		field := b.field(&decode.Setting{}, at, b.tree.Get(at...), slices.Equal(at, path))
		field.Label, field.Help = label, help
		field.Code = at[0] != "concurrency"
		f.Fields = append(f.Fields, field)
	}
	add(yamledit.Path{"concurrency", name}, "Concurrency", "The most steps that use it at once. Default: no cap.")
	add(path, "Address", "A password is never typed here. "+
		"Write ${secret:NAME} or ${env:NAME} in its place, or in place of the whole address.")
	for _, env := range b.tree.Get("environments").Steps() {
		add(yamledit.Path{"environments", env}.To(path...), "Address in "+env,
			"Takes the place of the address above in that environment.")
	}
	return f
}
