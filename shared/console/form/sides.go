package form

import (
	"slices"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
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

// nearest finds a key in what is at a path, or further out, where it may be under "to". A step's own checks find that
// of the table which the step fills.
func nearest(tree *yamledit.Value, path yamledit.Path, key string) string {
	for ; len(path) > 1; path = path[:len(path)-1] {
		here := tree.Get(path...)
		holders := []*yamledit.Value{here, here.Get("to")}
		if i := slices.IndexFunc(here.Steps(), isFillingKind); i >= 0 {
			holders = append(holders, here.Get(here.Steps()[i], "to"))
		}
		for _, holder := range holders {
			if v := holder.Get(key); v.Is(yamledit.Text) {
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
	var walk func(s *decode.Setting, path yamledit.Path, role string)
	walk = func(s *decode.Setting, path yamledit.Path, role string) {
		v := tree.Get(path...)
		if s == nil || v == nil || is[spec.Group](s, "steps") {
			return
		}
		if s.Form == decode.ObjectForm && s.Inner("table") != nil && v.Get("file") == nil && (v.Get("connection") != nil || v.Get("table") != nil) {
			side := Side{label(role), nearest(tree, path, "connection"), v.Get("table").String(), ""}
			if side.Connection != "" && !slices.ContainsFunc(sides, func(known Side) bool { return known.ColumnsID() == side.ColumnsID() }) {
				sides = append(sides, side)
			}
		}
		if file := v.Get("file").String(); file != "" && hasHint(s, "source") {
			sides = slices.Insert(sides, 0, Side{Role: label(role), Connection: v.Get("connection").String(), File: file})
		}
		for _, field := range s.Fields {
			walk(field, path.To(field.Key), field.Key)
		}
		for _, step := range v.Steps() {
			walk(s.Entry, path.To(step), role)
		}
	}
	walk(settingAt(path), path, "table")
	return sides
}

func (b builder) suggestions(s *decode.Setting, path yamledit.Path) string {
	switch role, columns := hint(s, "columns"); {
	case s.Tag.Get("suggest") != "":
		return idOf(s)
	case columns:
		return SideAt(b.tree, path[:len(path)-1], role).ColumnsID()
	case s.Key == "table" || hasHint(s, "tables"):
		return SideAt(b.tree, path, "").TablesID()
	}
	return ""
}
