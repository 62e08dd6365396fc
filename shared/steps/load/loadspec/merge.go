package loadspec

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps/marks"
)

// Merging is how an upsert or a sync matches its rows with the table's.
type Merging struct {
	// Key names the columns that identify a row, for upsert, sync and scd2.
	Key []string `json:"key,omitempty" form:"common,columns=to"`
	// Wins says which row to load of several with one key: first, last, max(COLUMN) or min(COLUMN). Default: the load
	// fails.
	Wins string `json:"wins,omitempty"`
	// MaxDeletes is the count or percentage of the table's rows that a sync or scd2 may delete. Default: it stops past 50%, or
	// past both 10 rows and 10%.
	MaxDeletes spec.Scalar `json:"max_deletes,omitempty"`
	// Changes says that the source is a log of inserts, updates and deletes.
	Changes *ChangeLog `json:"changes,omitempty"`
}

// DeletesMissing tells whether a merge takes each key that its source lacks to have been deleted.
func (load *Load) DeletesMissing() bool {
	return load.Mode == spec.Sync || load.Mode == spec.SCD2 && load.Incremental == nil && load.Changes == nil
}

// isKey tells whether a column is part of the key.
func (m Merging) isKey(column string) bool {
	return slices.ContainsFunc(m.Key, func(name string) bool { return strings.EqualFold(name, column) })
}

// ChangeLog describes a source in which each row is one change.
type ChangeLog struct {
	// Column says what kind of change a row is. It is not loaded.
	Column string `json:"column"`
	// Order is the column that puts the changes in order. Default: that of incremental, or else the order of a file.
	Order string `json:"order,omitempty"`
	// Insert lists what Column holds for an insert, in any letter case. Default: I and insert.
	Insert []spec.Scalar `json:"insert,omitempty"`
	// Update lists what Column holds for an update. Default: U and update.
	Update []spec.Scalar `json:"update,omitempty"`
	// Delete lists what Column holds for a delete. Default: D and delete.
	Delete []spec.Scalar `json:"delete,omitempty"`
}

// Codes gives, in upper case, what Column holds for an insert or update, and for a delete.
func (c ChangeLog) Codes() (writes, deletes []string) {
	codes := func(given []spec.Scalar, word string) (all []string) {
		for _, code := range given {
			all = append(all, strings.ToUpper(strings.TrimSpace(string(code))))
		}
		if all == nil {
			return []string{word[:1], word}
		}
		return all
	}
	return append(codes(c.Insert, "INSERT"), codes(c.Update, "UPDATE")...), codes(c.Delete, "DELETE")
}

// Winner says which row is loaded of several with one key.
type Winner struct {
	// Column orders the rows. Without it, and between equals, their order in the source does.
	Column string
	// Lowest picks the first in that order, and not the last.
	Lowest bool
}

var winsPattern = regexp.MustCompile(`^(?i)\s*(?:(first|last)|(min|max)\s*\(\s*(\S.*?)\s*\))\s*$`)

// Winner returns nil if a key may not repeat.
func (m Merging) Winner() *Winner {
	if m.Changes != nil {
		return &Winner{Column: m.Changes.Order}
	}
	match := winsPattern.FindStringSubmatch(m.Wins)
	if match == nil {
		return nil
	}
	return &Winner{Column: match[3], Lowest: strings.EqualFold(match[1], "first") || strings.EqualFold(match[2], "min")}
}

func resolveMerge(n *decode.Node, load *Load) {
	if n.Get("mode").Faulty() {
		return
	}
	if !load.Mode.Merges() {
		for _, key := range []string{"key", "wins", "max_deletes", "changes"} {
			if n.Has(key) {
				n.Key(key).Fault("%s is for mode: upsert, sync or scd2, and this load's mode is %s", key, load.Mode)
				return
			}
		}
		return
	}
	if len(load.Key) == 0 && !n.Get("key").Faulty() {
		n.Get("mode").Fault("mode: %s needs key, the columns that identify a row, as in key: [id]", load.Mode)
	}
	seen := decode.Distinct{}
	for i, name := range load.Key {
		seen.Add(n.Get("key").Item(i), "column", name)
		loadedColumn(n.Get("key").Item(i), load, name)
	}
	if n.Has("summary") {
		n.Key("summary").Fault("a summary cannot follow rows that mode: %s changes in place; "+
			"compute it from the table in a later step", load.Mode)
	}
	checkShare(n, "max_deletes", load.MaxDeletes)
	if n.Has("max_deletes") && load.Mode == spec.Upsert {
		n.Key("max_deletes").Fault("max_deletes is for mode: sync or scd2, and this load's mode is %s", load.Mode)
	}
	switch winner := load.Winner(); {
	case load.Changes != nil:
		checkChanges(n, load)
	case winner == nil && n.Has("wins"):
		n.Get("wins").Fault("wins needs first, last, or the max or min of a column, as in max(updated_at), not %q",
			load.Wins)
	case winner != nil && winner.Column != "":
		loadedColumn(n.Get("wins"), load, winner.Column)
	}
}

func checkChanges(n *decode.Node, load *Load) {
	at, log := n.Get("changes"), load.Changes
	if load.Mode == spec.Sync {
		n.Key("changes").Fault("a change log has only the rows that changed, so sync would delete the rest; " +
			"use mode: upsert")
	}
	if n.Has("wins") {
		n.Key("wins").Fault("in a change log the last change wins, so leave out wins")
	}
	if at.Faulty() || !at.Filled("column", log.Column) {
		return
	}
	loadedColumn(at.Get("column"), load, log.Column)
	if i := load.ColumnNamed(log.Column); i >= 0 {
		if t, err := rows.ParseType(load.Columns[i].Type); err == nil && t.Kind != rows.Text {
			n.Get("columns", load.Columns[i].Name).Fault("%s says what kind of change a row is, "+
				"so its type needs to be text", log.Column)
		}
	}
	if load.isKey(log.Column) {
		at.Get("column").Fault("%s says what kind of change a row is, so it cannot be part of the key", log.Column)
	}
	if log.Order != "" {
		loadedColumn(at.Get("order"), load, log.Order)
	} else if load.From.InDatabase() {
		at.Fault("changes needs order, the column that puts them in order, since a table's rows have none")
	}
	writes, deletes := log.Codes()
	if i := slices.IndexFunc(deletes, func(code string) bool { return slices.Contains(writes, code) }); i >= 0 {
		at.Fault("%s cannot stand both for a delete and for an insert or update", deletes[i])
	}
}

// loadedColumn checks a name against the load's columns, if it lists them.
func loadedColumn(n *decode.Node, load *Load, name string) {
	spec.RefuseMacros(n, "a column's name", name)
	if len(load.Listed()) > 0 && load.ColumnNamed(name) < 0 {
		n.Fault("%s", load.noColumn(name))
	}
}

var sharePattern = regexp.MustCompile(`^(?:\d{1,18}|(\d+(?:\.\d+)?|\.\d+) ?%)$`)

// checkShare checks a setting that is a count or a percentage.
func checkShare(n *decode.Node, key string, value spec.Scalar) {
	if !n.Has(key) {
		return
	}
	match := sharePattern.FindStringSubmatch(string(value))
	if match == nil {
		n.Get(key).Fault("%s needs a count or a percentage, such as 10 or 0.5%%, not %q", key, value)
	} else if percent, _ := strconv.ParseFloat(match[1], 64); percent > 100 {
		n.Get(key).Fault("%s may be at most 100%%", key)
	}
}

// resolveIncremental must be called before the mode gets its default, since incremental implies upsert.
func resolveIncremental(n *decode.Node, load *Load) {
	if load.Incremental == nil {
		return
	}
	at := n.Get("incremental")
	switch {
	case n.Has("from") && n.Get("from").Has("file"):
		n.Key("incremental").Fault("incremental is for a table or query, but this load reads a file")
	case load.Mode == spec.Sync:
		n.Get("mode").Fault("incremental reads only the rows that changed, so sync would delete the rest; use mode: " +
			"upsert")
	case load.Mode == spec.SCD2:
	case load.Mode != "" && load.Mode != spec.Upsert:
		n.Get("mode").Fault("incremental reads some rows twice, so it needs mode: upsert, not %s", load.Mode)
	case load.Mode == "" && !n.Has("key"):
		n.Key("incremental").Fault("incremental needs key, the columns that identify a row, as in key: [id]")
	default:
		load.Mode = spec.Upsert
	}
	if !at.Faulty() && at.Filled("column", load.Incremental.Column) {
		spec.RefuseMacros(at.Get("column"), "a column's name", load.Incremental.Column)
	}
	marks.CheckOverlap(at, load.Incremental)
	if load.Changes != nil {
		load.Changes.Order = cmp.Or(load.Changes.Order, load.Incremental.Column)
	}
}
