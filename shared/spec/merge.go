package spec

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
)

// Merges reports whether the mode matches rows by key.
func (m Mode) Merges() bool { return m == Upsert || m == Sync }

// Merging is how an upsert or a sync matches its rows with the table's.
type Merging struct {
	// Key names the columns that identify a row, for upsert and sync.
	Key []string `json:"key,omitempty"`
	// Wins says which row to load of several with one key: first, last, max(COLUMN) or min(COLUMN). Default: the load
	// fails.
	Wins string `json:"wins,omitempty"`
	// MaxDeletes is the count or percentage of the table's rows that a sync may delete. Default: it stops past 50%, or past both 10 rows and 10%.
	MaxDeletes Scalar `json:"max_deletes,omitempty"`
	// Changes says that the source is a log of inserts, updates and deletes.
	Changes *ChangeLog `json:"changes,omitempty"`
}

// ChangeLog describes a source in which each row is one change.
type ChangeLog struct {
	// Column says what kind of change a row is. It is not loaded.
	Column string `json:"column"`
	// Order is the column that puts the changes in order. Default: that of incremental, or else the order of a file.
	Order string `json:"order,omitempty"`
	// Insert lists what Column holds for an insert, in any letter case. Default: I and insert.
	Insert []Scalar `json:"insert,omitempty"`
	// Update lists what Column holds for an update. Default: U and update.
	Update []Scalar `json:"update,omitempty"`
	// Delete lists what Column holds for a delete. Default: D and delete.
	Delete []Scalar `json:"delete,omitempty"`
}

// Codes gives, in upper case, what Column holds for an insert or update, and for a delete.
func (c ChangeLog) Codes() (writes, deletes []string) {
	codes := func(given []Scalar, word string) (all []string) {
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

func (p *parser) resolveMerge(n *node, load *Load) {
	if n.get("mode").faulty {
		return
	}
	if !load.Mode.Merges() {
		for _, key := range []string{"key", "wins", "max_deletes", "changes"} {
			if n.has(key) {
				p.fault(n.key(key), "%s is for mode: upsert or sync, and this load's mode is %s", key, load.Mode)
				return
			}
		}
		return
	}
	if len(load.Key) == 0 && !n.get("key").faulty {
		p.fault(n.get("mode"), "mode: %s needs key, the columns that identify a row, as in key: [id]", load.Mode)
	}
	seen := nameSet{}
	for i, name := range load.Key {
		p.distinct(seen, n.get("key").item(i), "column", name)
		p.loadedColumn(n.get("key").item(i), load, name)
	}
	if n.has("summary") {
		p.fault(n.key("summary"), "a summary cannot follow rows that mode: %s changes in place; compute it from the table in a later step", load.Mode)
	}
	p.checkShare(n, "max_deletes", load.MaxDeletes)
	if n.has("max_deletes") && load.Mode != Sync {
		p.fault(n.key("max_deletes"), "max_deletes is for mode: sync, and this load's mode is %s", load.Mode)
	}
	switch winner := load.Winner(); {
	case load.Changes != nil:
		p.checkChanges(n, load)
	case winner == nil && n.has("wins"):
		p.fault(n.get("wins"), "wins needs first, last, or the max or min of a column, as in max(updated_at), not %q", load.Wins)
	case winner != nil && winner.Column != "":
		p.loadedColumn(n.get("wins"), load, winner.Column)
	}
}

func (p *parser) checkChanges(n *node, load *Load) {
	at, log := n.get("changes"), load.Changes
	if load.Mode == Sync {
		p.fault(n.key("changes"), "a change log has only the rows that changed, so sync would delete the rest; use mode: upsert")
	}
	if n.has("wins") {
		p.fault(n.key("wins"), "in a change log the last change wins, so leave out wins")
	}
	if at.faulty || !p.filled(at, "column", log.Column) {
		return
	}
	p.loadedColumn(at.get("column"), load, log.Column)
	if i := load.ColumnNamed(log.Column); i >= 0 {
		if t, err := rows.ParseType(load.Columns[i].Type); err == nil && t.Kind != rows.Text {
			p.fault(n.get("columns", load.Columns[i].Name), "%s says what kind of change a row is, so its type needs to be text", log.Column)
		}
	}
	if slices.ContainsFunc(load.Key, func(name string) bool { return strings.EqualFold(name, log.Column) }) {
		p.fault(at.get("column"), "%s says what kind of change a row is, so it cannot be part of the key", log.Column)
	}
	if log.Order != "" {
		p.loadedColumn(at.get("order"), load, log.Order)
	} else if load.From.InDatabase() {
		p.fault(at, "changes needs order, the column that puts them in order, since a table's rows have none")
	}
	writes, deletes := log.Codes()
	if i := slices.IndexFunc(deletes, func(code string) bool { return slices.Contains(writes, code) }); i >= 0 {
		p.fault(at, "%s cannot stand both for a delete and for an insert or update", deletes[i])
	}
}

// loadedColumn checks a name against the load's columns, if it lists them.
func (p *parser) loadedColumn(n *node, load *Load, name string) {
	p.noMacros(n, "a column's name", Scalar(name))
	if len(load.Columns) > 0 && load.ColumnNamed(name) < 0 {
		p.fault(n, "%s", load.noColumn(name))
	}
}

var sharePattern = regexp.MustCompile(`^(?:\d{1,18}|(\d+(?:\.\d+)?|\.\d+) ?%)$`)

// checkShare checks a setting that is a count or a percentage.
func (p *parser) checkShare(n *node, key string, value Scalar) {
	if !n.has(key) {
		return
	}
	match := sharePattern.FindStringSubmatch(string(value))
	if match == nil {
		p.fault(n.get(key), "%s needs a count or a percentage, such as 10 or 0.5%%, not %q", key, value)
	} else if percent, _ := strconv.ParseFloat(match[1], 64); percent > 100 {
		p.fault(n.get(key), "%s may be at most 100%%", key)
	}
}
