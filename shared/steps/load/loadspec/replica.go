package loadspec

import (
	"path"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

// Replica is what a replicate step adds to the load of one table. Such a load checks its count against the source's, and
// keeps the copy of a table that has been dropped.
type Replica struct {
	// Exclude picks the columns that are never read.
	Exclude []Exclusion `json:"exclude,omitempty"`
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
