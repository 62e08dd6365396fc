package replicate

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Expand implements spec.Expander.
func (r *Replicate) Expand(c spec.Checker, n *decode.Node) []spec.Part {
	// The settings are stored in the loads.
	r.Within = c.SameDatabase(r.From.Connection, r.To.Connection)
	own := &Replicate{From: r.From, To: r.To, Within: r.Within}
	first := spec.Part{Step: &spec.Step{Action: spec.NewAction(own)}, Written: decode.Mapping(n, map[string]*decode.Node{"replicate": n})}
	before, _ := c.Before().(*Replicate)
	if before == nil || before.From.Connection != r.From.Connection {
		before = &Replicate{}
	}
	found, asked, err := c.Tables(r.From.Connection, r.describes)
	switch from := n.Get("from"); {
	case !asked:
		first.Unlisted = true
		return append(r.examples(n), first)
	case err != nil && r.picksAs(before):
		// A source that is down must not stop other groups, or a rollback. Its own runs fail, and say why.
		own.Tables, own.Excluded = before.Tables, r.stillExcluded(before)
	case err != nil:
		from.Get("connection").Fault("cannot list the tables of %s: %v", r.From.Connection, err)
		return nil
	default:
		own.Tables, own.Excluded = r.choose(found, before, roomAfter(c.Macros.Step)), r.excludedIn(found, before)
		r.checkEntries(from, found, before)
		if !checkNumber(from, own.Tables) {
			return nil
		}
	}
	r.checkSettings(n, own.Tables)
	return append([]spec.Part{first}, own.loads(n)...)
}

// roomAfter gives the characters that a step's name leaves for a table's, so that the name of its checks fits too.
func roomAfter(step string) int { return spec.MaxName - utf8.RuneCountInString(step+"..checks") }

// picksAs tells whether the step would pick the same tables and columns as another.
func (r *Replicate) picksAs(other *Replicate) bool {
	return slices.Equal(r.From.Tables, other.From.Tables) && slices.Equal(r.From.Exclude, other.From.Exclude)
}

// choose gives the tables to have a load for. One that has been dropped keeps its load until it is excluded, so that
// runs go on reporting it, and what names that load stays valid.
func (r *Replicate) choose(found listing, before *Replicate, room int) (tables []Table) {
	taken, places := map[string]bool{"checks": true}, map[string]int{}
	for _, table := range before.Tables {
		if r.picks(spec.SourceTable{Name: table.Name, View: table.View}) {
			taken[strings.ToLower(table.Step)], places[table.Name] = true, len(tables)
			tables = append(tables, table)
		}
	}
	for _, table := range found {
		if !r.picks(table) {
			continue
		}
		at, known := places[table.Name]
		if !known {
			at = len(tables)
			step := stepName(table.Name, room, taken)
			taken[strings.ToLower(step)] = true
			tables = append(tables, Table{Name: table.Name, Step: step, New: before.picks(table)})
		}
		// A table keeps the exclusions that it has inherited, as it keeps the columns.
		table.Ancestors = slices.Compact(slices.Sorted(slices.Values(slices.Concat(tables[at].Ancestors, table.Ancestors))))
		tables[at].View, tables[at].Ancestors, tables[at].HasHeirs = table.View, table.Ancestors, found.hasHeirs(table.Name)
		if len(table.Columns) > 0 {
			tables[at].Key = r.keyOf(table)
		}
	}
	slices.SortFunc(tables, func(a, b Table) int { return cmp.Compare(a.Step, b.Step) })
	return tables
}

// checkEntries refuses an entry that matches nothing when it is first written, since a slip in exclude would let out
// what it is meant to keep in. Runs report those that match nothing later, and patterns that wait for their tables.
func (r *Replicate) checkEntries(from *decode.Node, found listing, before *Replicate) {
	for i, entry := range r.From.Tables {
		if !found.picksAny(entry) && !slices.Contains(before.From.Tables, entry) && !isPattern(entry) {
			from.Get("tables").Item(i).Fault("%s has no table %q%s", r.From.Connection, entry, found.hint(entry))
		}
	}
	for i, entry := range r.From.Exclude {
		awaitsTables := isPattern(entry) && len(warehouse.SplitName(entry)) == 1
		wasCopied := slices.ContainsFunc(before.Tables, func(table Table) bool { return names(entry, table.Name) })
		if !found.excludesAny(entry) && !slices.Contains(before.From.Exclude, entry) && !awaitsTables && !wasCopied {
			from.Get("exclude").Item(i).Fault("%q matches no table or column of %s, so it would leave nothing out%s",
				entry, r.From.Connection, found.hint(entry))
		}
	}
}

func checkNumber(from *decode.Node, tables []Table) bool {
	switch {
	case len(tables) == 0:
		from.Get("tables").Fault("%s has no table to copy: none that its user may read matches tables and is not excluded",
			from.Get("connection").Text)
	case len(tables) > spec.MaxForEach:
		from.Get("tables").Fault("this matches %d tables, and a step may copy at most %d; share them among several",
			len(tables), spec.MaxForEach)
	default:
		return true
	}
	return false
}
