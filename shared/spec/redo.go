package spec

import (
	"cmp"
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
	g := &redoing{project: p, group: p.Groups[group], access: p.Accesses(group), macros: p.sampleMacros(group, p.Groups[group].Steps)}
	g.waitsFor = ancestors(g.edges())
	for i := range g.group.Steps {
		g.repetitions = append(g.repetitions, g.repetition(i))
		connection, run, _ := g.group.Steps[i].Script()
		for _, mention := range sqltext.Mentions(run, p.EngineOf(connection)) {
			if mention.View {
				g.views = append(g.views, g.table(i, connection, mention.Table))
			}
		}
		for _, use := range g.group.Steps[i].Uses().Tables {
			if use.View {
				g.views = append(g.views, g.table(i, use.Connection, use.Table))
			}
		}
	}
	redos := make([]Redo, len(g.group.Steps))
	for i, step := range g.group.Steps {
		if !*step.Enabled {
			continue
		}
		connection, _, undo := step.Script()
		for _, mention := range sqltext.Mentions(undo, p.EngineOf(connection)) {
			redos[i].UndoReads = append(redos[i].UndoReads, g.table(i, connection, mention.Table))
		}
		switch traits := step.Traits(); {
		case traits.Repeatable || traits.RepeatsBlindly || traits.Undoable || undo != "":
		case step.IsScripted():
			redos[i].Harm, redos[i].With = g.harm(i)
		default:
			redos[i].Harm = "does work that Weir cannot read"
		}
		g.findLookbacks(i, &redos[i])
	}
	return redos
}

// WayToRedo says what would let a step be redone, by the settings that its kind has.
func (a Action) WayToRedo() string {
	var ways []string
	if a.HasSetting("undo") {
		ways = append(ways, "an undo")
	}
	if a.HasSetting("repeatable") {
		ways = append(ways, "repeatable: true if doing it twice is harmless")
	}
	if len(ways) == 0 {
		return "A step of this kind can be done only once in a cycle"
	}
	return "Give it " + strings.Join(ways, ", or ")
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

// repetition counts an append as clearing its cycle's rows, as it does when it is redone.
func (g *redoing) repetition(i int) sqltext.Repetition {
	step := g.group.Steps[i]
	fill := step.Traits().Fills
	switch {
	case !*step.Enabled || fill != nil && fill.Mode.Merges():
		return sqltext.Repetition{}
	case fill != nil:
		whole := fill.Mode == Replace && fill.Where == ""
		return sqltext.Repetition{Clears: []sqltext.Extent{{Table: fill.Table, Whole: whole, OfCycle: fill.Mode != Replace || sqltext.Dated(fill.Where)}}}
	}
	connection, run, _ := step.Script()
	return sqltext.Repeat(run, g.project.EngineOf(connection))
}

// cleared gives the part of a table that a step empties.
func (g *redoing) cleared(i int, table Table) (extent sqltext.Extent, found bool) {
	connection, _, _ := g.group.Steps[i].Script()
	if fill := g.group.Steps[i].Traits().Fills; fill != nil {
		connection = fill.Connection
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
		switch fill := step.Traits().Fills; {
		case clears && before && extent.Whole:
			return []string{step.Name}
		// A load clears only its own rows.
		case clears && before && extent.Covers(doubt) && (fill == nil || !doubt.Inserts):
			names = append(names, step.Name)
		case fill != nil && *step.Enabled && !doubt.Inserts && g.access[other].Writes.Overlap(Tables{table}):
			complete = false
		}
	}
	if !complete {
		return nil
	}
	return names
}
