package form

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/yamledit"
)

// Around returns the path of the form on which a setting is: a step's, a definition's, or else the project's.
func Around(path yamledit.Path) yamledit.Path {
	switch {
	case len(path) >= 4 && path[0] == "groups" && path[2] == "steps":
		return path[:4]
	case len(path) >= 4 && path[0] == "environments" && path[2] == "connections":
		return path[2:4]
	case len(path) >= 2 && path[0] == "concurrency":
		return yamledit.Path{"connections", path[1]}
	case len(path) >= 2 && hasPages(path[0]):
		return path[:2]
	}
	return nil
}

// Editable reports whether a path is that of a form.
func Editable(path yamledit.Path) bool { return slices.Equal(Around(path), path) }

// Trail describes a path in the words of the forms.
func Trail(tree *yamledit.Value, path yamledit.Path) string {
	around := Around(path)
	trail := []string{edits.Describe(tree, around)}
	for i := len(around); i < len(path) && path.Within(around); i++ {
		if outer := settingAt(path[:i]); outer == nil || outer.Form == decode.ObjectForm {
			trail = append(trail, label(path[i]))
		} else {
			trail = append(trail, ordinal(path[i], outer.Form == decode.MappingForm))
		}
	}
	return strings.Join(trail, " › ")
}

// hasPages is true of a section of the project whose definitions each have a form.
func hasPages(section string) bool {
	s := projectSetting().Inner(section)
	return s != nil && hasHint(s, "page")
}
