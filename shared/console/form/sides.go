package form

import (
	"slices"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/yamledit"
)

// Side is a connection that a definition uses, and perhaps one of its tables; or the file that a load reads.
type Side struct {
	// Role is the key under which it is written, such as from or to.
	Role, Connection, Table, File string
}

// TablesID and ColumnsID name the lists of suggestions that browsing fills.
func (s Side) TablesID() string { return "tables" + Name([]string{s.Connection}) }

func (s Side) ColumnsID() string {
	if s.File != "" {
		return "columns-of-file"
	}
	return "columns" + Name([]string{s.Connection, s.Table})
}

// nearest finds a key in what is at a path, or further out, where it may be under "to". A step's checks find that of its load.
func nearest(tree *yamledit.Value, path yamledit.Path, key string) string {
	for ; len(path) > 1; path = path[:len(path)-1] {
		for _, under := range [][]string{nil, {"to"}, {"load", "to"}, {"match", "to"}} {
			if v := tree.Get(path.To(under...).To(key)...); v.Is(yamledit.Text) {
				return v.Text
			}
		}
	}
	return ""
}

// SideAt returns the side that has a role in the action around a path. With no role, it is the nearest.
func SideAt(tree *yamledit.Value, path yamledit.Path, role string) Side {
	if role == "" {
		return Side{Connection: nearest(tree, path, "connection"), Table: nearest(tree, path, "table")}
	}
	for ; len(path) > 1; path = path[:len(path)-1] {
		if side := tree.Get(path.To(role)...); side.Is(yamledit.Mapping) {
			return Side{role, nearest(tree, path.To(role), "connection"), side.Get("table").String(), side.Get("file").String()}
		}
	}
	return Side{}
}

// Sides lists the databases and tables that what is at a path names, each once.
func Sides(tree *yamledit.Value, path yamledit.Path) (sides []Side) {
	var walk func(s *spec.Setting, path yamledit.Path, role string)
	walk = func(s *spec.Setting, path yamledit.Path, role string) {
		v := tree.Get(path...)
		if s == nil || v == nil || s.ID == "Group.steps" {
			return
		}
		if s.Form == spec.ObjectForm && s.Inner("table") != nil && v.Get("file") == nil && (v.Get("connection") != nil || v.Get("table") != nil) {
			side := Side{label(role), nearest(tree, path, "connection"), v.Get("table").String(), ""}
			if side.Connection != "" && !slices.ContainsFunc(sides, func(known Side) bool { return known.ColumnsID() == side.ColumnsID() }) {
				sides = append(sides, side)
			}
		}
		for _, field := range s.Fields {
			walk(field, path.To(field.Key), field.Key)
		}
		for _, step := range v.Steps() {
			walk(s.Entry, path.To(step), role)
		}
	}
	if from := tree.Get(path.To("load", "from")...); from.Get("file").String() != "" {
		sides = append(sides, Side{Role: label("from"), Connection: from.Get("connection").String(), File: from.Get("file").String()})
	}
	walk(settingAt(path), path, "table")
	return sides
}

func (b builder) suggestions(s *spec.Setting, path yamledit.Path) string {
	switch role, columns := columnsOf[s.ID]; {
	case Suggestions[s.ID] != nil:
		return s.ID
	case columns:
		return SideAt(b.tree, path[:len(path)-1], role).ColumnsID()
	case s.Key == "table" || s.ID == "Relationships.to":
		return SideAt(b.tree, path, "").TablesID()
	}
	return ""
}
