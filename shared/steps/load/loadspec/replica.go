package loadspec

import (
	"path"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

// Replica is what a replicate step adds to the load of one table. Such a load checks its count against the source's, and
// keeps the copy of a table that has been dropped.
type Replica struct {
	// Exclude picks the columns that are never read.
	Exclude []Exclusion `json:"exclude,omitempty"`
	// Excluded are the table's columns that have been seen to match those. If one is missing, it may have been renamed.
	Excluded []Excluded `json:"excluded,omitempty"`
	// Gone is what the step has excluded, in any table, and the source no longer has under that name.
	Gone []Excluded `json:"gone,omitempty"`
	// Only is set if other tables inherit from this one. Their rows are not its own.
	Only bool `json:"only,omitempty"`
	// Shares is set if the table is to be read from the same snapshot as the others.
	Shares bool `json:"shares,omitempty"`
	// New is set if the table appeared after the step had listed the others.
	New bool `json:"new,omitempty"`
	// KeepsRows is set if a source with no rows may not empty the copy.
	KeepsRows bool `json:"keeps_rows,omitempty"`
}

// Exclusion is an entry of exclude, as it applies to the columns of one table.
type Exclusion struct {
	// Entry is as it was written, and Column is its last part.
	Entry  string `json:"entry"`
	Column string `json:"column"`
	// Required is set if the entry names this very table. If it then matches no column, one may have been renamed.
	Required bool `json:"required,omitempty"`
}

// Excluded is a column that exclude has matched. With no Column, it is a table that exclude names in full.
type Excluded struct {
	Table  string `json:"table"`
	Column string `json:"column,omitempty"`
	// Gone is set if the source lacked it at the last listing.
	Gone bool `json:"gone,omitempty"`
}

func (e Excluded) String() string {
	if e.Column == "" {
		return e.Table
	}
	return e.Table + "." + warehouse.Naming{Fold: func(name string) string { return name }}.Written(e.Column)
}

// WayOn says what to do once it is gone.
func (e Excluded) WayOn() string {
	return "If it was renamed or moved, add its new name to exclude. Then, or if it was dropped, list " + e.String() +
		" under from.gone"
}

// StampInCopy names the column of a copy that has the values of a source's own etl_cycle or the like. columns are all
// of the source's.
func StampInCopy(stamp string, columns []string) string {
	name := strings.ToLower(stamp)
	for slices.ContainsFunc(columns, func(column string) bool { return strings.EqualFold(column, name) }) {
		name = "source_" + name
	}
	return name
}

// Matches tells whether a name that a database has fits one part of an entry. That is exact if it is in quotes, and
// otherwise a pattern that ignores letter case.
func Matches(pattern, name string) bool {
	if strings.HasPrefix(pattern, `"`) || strings.HasPrefix(pattern, "`") {
		return Unquoted(pattern) == name
	}
	// To path.Match a slash is special.
	plain := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "/", "\x00") }
	matched, _ := path.Match(plain(pattern), plain(name)) // a bad pattern matches only itself
	return matched || strings.EqualFold(pattern, name)
}

// Unquoted gives one part of a name without its quotes, if it has any.
func Unquoted(part string) string {
	return warehouse.Naming{Fold: func(name string) string { return name }}.Stored(part)
}
