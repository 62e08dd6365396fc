package edits

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/yamledit"
)

// named are the sections of a project whose entries others refer to.
var named = []string{"connections", "checks", "tasks", "groups"}

// Use is a place that names a definition.
type Use struct {
	// Of is the path of the definition, such as connections.dw; By describes what uses it.
	Of yamledit.Path
	By string
}

// Uses lists every reference to a connection, shared check, task or group.
func Uses(tree *yamledit.Value) (uses []Use) {
	var walk func(v *yamledit.Value, s *decode.Setting, path yamledit.Path)
	walk = func(v *yamledit.Value, s *decode.Setting, path yamledit.Path) {
		for i, key := range v.Steps() {
			item := v.Items[i]
			switch {
			case item.Is(yamledit.Text) && slices.Contains(named, key+"s"):
				uses = append(uses, Use{yamledit.Path{key + "s", item.Text}, Describe(tree, path)})
			case key == "needs" && len(path) == 2:
				for _, need := range names(item) {
					uses = append(uses, Use{yamledit.Path{"groups", need}, Describe(tree, path)})
				}
			case !hasOwnNames(s.Inner(key)):
				walk(item, s.Inner(key), path.To(key))
			}
		}
	}
	project := decode.Describe(reflect.TypeFor[spec.Project]())
	for _, section := range sections {
		walk(tree.Get(section), project.Inner(section), yamledit.Path{section})
	}
	for _, name := range tree.Get("concurrency").Steps() {
		uses = append(uses, Use{yamledit.Path{"connections", name}, "the project's concurrency"})
	}
	return uses
}

// hasOwnNames is true of a mapping whose keys users choose, such as tags, so that "task" is no reference there.
func hasOwnNames(s *decode.Setting) bool {
	return s != nil && s.Form == decode.MappingForm && (s.Entry.Form == decode.TextForm || s.Key == "params")
}

// names reads a list, for which a single value may stand.
func names(v *yamledit.Value) (all []string) {
	if v.Is(yamledit.Text) {
		return []string{v.Text}
	}
	for _, step := range v.Steps() {
		all = append(all, v.Get(step).String())
	}
	return all
}

// UsersOf describes what uses the definition at a path, each once.
func UsersOf(uses []Use, path yamledit.Path) (users []string) {
	for _, use := range uses {
		if slices.Equal(use.Of, path) && !slices.Contains(users, use.By) {
			users = append(users, use.By)
		}
	}
	return users
}

// Describe names the definition, or the step, that a path leads into.
func Describe(tree *yamledit.Value, path yamledit.Path) string {
	switch {
	case len(path) >= 4 && path[0] == "groups" && path[2] == "steps":
		return "step " + path[1] + "/" + cmp.Or(tree.Get(path[:4].To("name")...).String(), "(no name)")
	case len(path) >= 2 && slices.Contains(named, path[0]):
		return strings.TrimSuffix(path[0], "s") + " " + path[1]
	}
	return "the project"
}

// StillUsed says, a sentence each, which of the definitions and steps that are gone are still named by others.
func StillUsed(before, after *yamledit.Value) (faults []string) {
	note := func(what string, users []string) {
		const most = 10
		if len(users) > most {
			users = append(users[:most:most], fmt.Sprintf("%d more", len(users)-most))
		}
		if len(users) > 0 {
			faults = append(faults, what+" cannot be deleted or renamed, because it is still used by "+strings.Join(users, ", "))
		}
	}
	uses := Uses(after)
	for _, section := range named {
		for _, name := range before.Get(section).Steps() {
			if path := (yamledit.Path{section, name}); after.Get(path...) == nil {
				note(Describe(before, path), UsersOf(uses, path))
			}
		}
	}
	for _, group := range before.Get("groups").Steps() {
		steps := yamledit.Path{"groups", group, "steps"}
		kept, needers := map[string]bool{}, map[string][]string{}
		for _, place := range after.Get(steps...).Steps() {
			step := after.Get(steps.To(place)...)
			kept[step.Get("name").String()] = true
			for _, need := range names(step.Get("needs")) {
				needers[need] = append(needers[need], Describe(after, steps.To(place)))
			}
		}
		for _, place := range before.Get(steps...).Steps() {
			if name := before.Get(steps.To(place, "name")...).String(); !kept[name] {
				note(Describe(before, steps.To(place)), needers[name])
			}
		}
	}
	return faults
}

// Affected describes the definitions that differ, among them those that changed only through an anchor.
func Affected(before, after *yamledit.Value) (affected []string) {
	for _, section := range named {
		all := slices.Concat(before.Get(section).Steps(), after.Get(section).Steps())
		slices.Sort(all)
		for _, name := range slices.Compact(all) {
			if !before.Get(section, name).Equal(after.Get(section, name)) {
				affected = append(affected, Describe(after, yamledit.Path{section, name}))
			}
		}
	}
	return affected
}
