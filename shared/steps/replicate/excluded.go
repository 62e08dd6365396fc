package replicate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// An entry of exclude goes by a name, so a rename would let its values out. Each version therefore remembers what the
// entries have matched. Whatever of that goes missing stays on the list, as gone, until the step says that it is expected.

// excludedIn gives what the step leaves out of a source, and what it left out before that is now gone.
func (r *Replicate) excludedIn(found listing, before *Replicate) (all []loadspec.Excluded) {
	// known has the tables that are there, and tells whether their columns were read.
	known, there := map[string]bool{}, map[loadspec.Excluded]bool{}
	for _, table := range found {
		known[table.Name] = len(table.Columns) > 0
		for _, column := range slices.Concat([]string{""}, table.Columns) {
			there[loadspec.Excluded{Table: table.Name, Column: strings.ToLower(column)}] = true
			if one := (loadspec.Excluded{Table: table.Name, Column: column}); r.guards(one, table.Ancestors) {
				all = append(all, one)
			}
		}
	}
	for _, one := range r.stillExcluded(before) {
		described, exists := known[one.Table]
		switch {
		case there[loadspec.Excluded{Table: one.Table, Column: strings.ToLower(one.Column)}]:
			one.Gone = false
			if !slices.Contains(all, one) {
				all = append(all, one)
			}
		case exists && !described:
			all = append(all, one)
		case !r.expectsGone(one):
			one.Gone = true
			all = append(all, one)
		}
	}
	return all
}

// stillExcluded gives what an earlier version remembers, less what this one lets go.
func (r *Replicate) stillExcluded(before *Replicate) []loadspec.Excluded {
	ancestors := map[string][]string{}
	for _, table := range before.Tables {
		ancestors[table.Name] = table.Ancestors
	}
	return slices.DeleteFunc(slices.Clone(before.Excluded), func(one loadspec.Excluded) bool {
		return !r.guards(one, ancestors[one.Table]) || one.Gone && r.expectsGone(one)
	})
}

// guards tells whether exclude matches a column, or names a table in full. The tables of a pattern may come and go.
func (r *Replicate) guards(one loadspec.Excluded, ancestors []string) bool {
	if one.Column != "" {
		return r.excludesColumn(spec.SourceTable{Name: one.Table, Ancestors: ancestors}, one.Column)
	}
	return slices.ContainsFunc(r.From.Exclude, func(entry string) bool { return !isPattern(entry) && names(entry, one.Table) })
}

func (r *Replicate) expectsGone(one loadspec.Excluded) bool {
	return slices.ContainsFunc(r.From.Gone, func(entry string) bool {
		if one.Column == "" {
			return names(entry, one.Table)
		}
		exclusion, applies := asExclusion(entry, one.Table)
		return applies && loadspec.Matches(exclusion.Column, one.Column)
	})
}

// guard tells a table's load what it must still find in the table, and what has gone from the source.
func (r *Replicate) guard(replica *loadspec.Replica, table string) {
	for _, one := range r.Excluded {
		if one.Table == table && one.Column != "" && !r.expectsGone(one) {
			replica.Excluded = append(replica.Excluded, one)
		}
		// A load names only the first that stops it, and one of each name is enough for that.
		if one.Gone && !slices.ContainsFunc(replica.Gone, func(other loadspec.Excluded) bool { return other.Column == one.Column }) {
			replica.Gone = append(replica.Gone, one)
		}
	}
}

func (r *Replicate) goneWarnings() (warnings []string) {
	for _, one := range r.Excluded {
		if one.Gone {
			warnings = append(warnings, fmt.Sprintf("%s was excluded and is gone, so no new table is copied. %s", one, one.WayOn()))
		}
	}
	return warnings
}
