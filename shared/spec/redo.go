package spec

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/sqltext"
)

// Redo says what doing a finished step again involves. It goes by the plain forms of SQL, and doubts the rest.
type Redo struct {
	// Harm, if set, says how the step would build on its own earlier work, as in "adds rows to t".
	Harm string
	// With, if set, names earlier steps that clear that work, so that it does no harm when they are all redone too.
	With []string
	// UndoReads are the tables that the step's undo names.
	UndoReads Tables
	// Lookbacks are the rows of other cycles that the step reads.
	Lookbacks []Lookback
	// Live names the sources that the step reads as they are today, whatever its cycle.
	Live []string
	// Whole are the tables, filled cycle by cycle, of which it would read later cycles' rows to write those of its own.
	Whole Tables
}

// Redos gives that of each step of a group, in order.
func (p *Project) Redos(group string) []Redo {
	g := &redoing{project: p, group: p.Groups[group], access: p.Accesses(group), macros: p.sampleMacros(group)}
	g.waitsFor = ancestors(g.edges())
	for i := range g.group.Steps {
		g.repetitions = append(g.repetitions, g.repetition(i))
		connection, run, _ := g.group.Steps[i].Script()
		for _, mention := range sqltext.Mentions(run, p.engineOf(connection)) {
			if mention.View {
				g.views = append(g.views, g.table(i, connection, mention.Table))
			}
		}
	}
	redos := make([]Redo, len(g.group.Steps))
	for i, step := range g.group.Steps {
		if !*step.Enabled {
			continue
		}
		connection, _, undo := step.Script()
		for _, mention := range sqltext.Mentions(undo, p.engineOf(connection)) {
			redos[i].UndoReads = append(redos[i].UndoReads, g.table(i, connection, mention.Table))
		}
		if undo == "" && !step.declaredRepeatable() {
			redos[i].Harm, redos[i].With = g.harm(i)
		}
		g.findLookbacks(i, &redos[i])
	}
	return redos
}

// redoing works out the Redo of one group's steps, which go by their places.
type redoing struct {
	project     *Project
	group       *Group
	access      []Access
	macros      []calendar.Macros
	waitsFor    []*big.Int
	repetitions []sqltext.Repetition
	// views are those that the group creates.
	views Tables
}

func (g *redoing) edges() [][]int {
	places := map[string]int{}
	for i, step := range g.group.Steps {
		places[step.Name] = i
	}
	needs := make([][]int, len(g.group.Steps))
	for i, step := range g.group.Steps {
		for _, need := range step.Needs {
			needs[i] = append(needs[i], places[need])
		}
	}
	return needs
}

var anyCycle = strings.NewReplacer("{{previous}}", "{{cycle}}", "{{last_year}}", "{{cycle}}")

// table takes the tables of all cycles for one, where each has its own.
func (g *redoing) table(step int, connection, name string) Table {
	if expanded, err := g.macros[step].Text(anyCycle.Replace(sqltext.Folded(name))); err == nil {
		name = expanded
	}
	return Table{g.project.Connections[connection], sqltext.Folded(name)}
}

// Script gives what an sql, update or call step does, as SQL with its macros. It is empty for any other.
func (a Action) Script() (connection, run, undo string) {
	switch {
	case a.SQL != nil:
		return a.SQL.Connection, a.SQL.Run, a.SQL.Undo
	case a.Call != nil:
		return a.Call.Connection, "call " + a.Call.Routine(), a.Call.Undo
	case a.Update == nil:
		return "", "", ""
	}
	for _, rule := range a.Update.Rules {
		var set []string
		for _, column := range rule.Columns() {
			set = append(set, column+" = "+string(*cmp.Or(rule.Set[column], new(Scalar("null"))))+"\n")
		}
		run += fmt.Sprintf("update %s set %s where (%s\n) and (%s\n);", rule.Table, strings.Join(set, ", "), a.Update.To.Where, rule.Where)
	}
	return a.Update.To.Connection, run, a.Update.Undo
}

func (a Action) declaredRepeatable() bool {
	return a.SQL != nil && a.SQL.Repeatable || a.Update != nil && a.Update.Repeatable || a.Call != nil && a.Call.Repeatable
}

// repetition counts an append as clearing its cycle's rows, as it does when it is redone.
func (g *redoing) repetition(i int) sqltext.Repetition {
	step := g.group.Steps[i]
	load := step.AsLoad()
	switch {
	case !*step.Enabled || load != nil && load.Mode.Merges():
		return sqltext.Repetition{}
	case load != nil:
		whole := load.Mode == Replace && load.To.Where == ""
		return sqltext.Repetition{Clears: []sqltext.Extent{{Table: load.To.Table, Whole: whole, OfCycle: load.Mode != Replace || sqltext.Dated(load.To.Where)}}}
	}
	connection, run, _ := step.Script()
	return sqltext.Repeat(run, g.project.engineOf(connection))
}

// cleared gives the part of a table that a step empties.
func (g *redoing) cleared(i int, table Table) (extent sqltext.Extent, found bool) {
	connection, _, _ := g.group.Steps[i].Script()
	if load := g.group.Steps[i].AsLoad(); load != nil {
		connection = load.To.Connection
	}
	for _, e := range g.repetitions[i].Clears {
		if g.table(i, connection, e.Table) == table && !extent.Whole {
			extent, found = e, true
		}
	}
	return extent, found
}

func (g *redoing) harm(i int) (harm string, with []string) {
	connection, _, _ := g.group.Steps[i].Script()
	for _, doubt := range g.repetitions[i].Doubts {
		this := "changes values of " + doubt.Table + " from what they are"
		if doubt.Inserts {
			this = "adds rows to " + doubt.Table
		} else if doubt.Table == "" {
			this = "calls a routine"
		}
		clearers := g.clearers(i, g.table(i, connection, doubt.Table), doubt)
		if clearers == nil {
			return this, nil
		}
		harm, with = cmp.Or(harm, this), append(with, clearers...)
	}
	return harm, slices.Compact(slices.Sorted(slices.Values(with)))
}

// clearers names the earlier steps that, between them, replace all the rows that a statement has worked on.
func (g *redoing) clearers(i int, table Table, doubt sqltext.Doubt) (names []string) {
	complete := true
	for other, step := range g.group.Steps {
		extent, clears := g.cleared(other, table)
		before := g.waitsFor[i].Bit(other) == 1
		switch load := step.AsLoad(); {
		case clears && before && extent.Whole:
			return []string{step.Name}
		// A load clears only its own rows.
		case clears && before && extent.Covers(doubt) && (load == nil || !doubt.Inserts):
			names = append(names, step.Name)
		case load != nil && *step.Enabled && !doubt.Inserts && g.access[other].Writes.Overlap(Tables{table}):
			complete = false
		}
	}
	if !complete {
		return nil
	}
	return names
}
