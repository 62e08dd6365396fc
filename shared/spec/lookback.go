package spec

import (
	"slices"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/sqltext"
)

// Lookback is a table of which a step reads the rows of earlier cycles. With no Span, Weir cannot tell whether it does.
type Lookback struct {
	Table Table
	Span  sqltext.Span
}

// In tells whether the table is one of some others, whatever their schemas.
func (l Lookback) In(tables Tables) bool {
	return slices.ContainsFunc(tables, func(table Table) bool { return table.bare().overlaps(l.Table.bare()) })
}

// Reaches tells whether a step of one cycle reads, or may read, the rows of an earlier one.
func (l Lookback) Reaches(cycles calendar.Calendar, own, earlier calendar.Cycle) bool {
	sameYear := own.Begin.Year() == earlier.Begin.Year()
	switch l.Span {
	case sqltext.Previous:
		return cycles.Previous(own).Name == earlier.Name
	case sqltext.LastYear:
		return cycles.LastYear(own).Name == earlier.Name
	case sqltext.SameMonth:
		return sameYear && own.Begin.Month() == earlier.Begin.Month()
	case sqltext.SameYear:
		return sameYear
	}
	return true
}

// query is SQL, with its macros, by which a step reads.
type query struct{ connection, sql string }

func (p *Project) selection(use TableUse) query {
	if use.Table != "" {
		use.SQL = "select * from " + sqltext.AsSQL(use.Table, p.EngineOf(use.Connection))
	}
	return query{use.Connection, use.SQL + "\n where " + use.Where}
}

// queries gives the SQL by which a step reads what it then writes somewhere.
func (p *Project) queries(s *Step) (all []query) {
	// A view keeps no rows. What reads it is taken to read any table.
	if view, _ := s.MadeView(); !s.ChangesData() || view != "" {
		return nil
	}
	if s.IsScripted() {
		connection, run, _ := s.Script()
		return []query{{connection, run}}
	}
	for _, use := range s.Uses().Tables {
		if !use.Writes && !use.isUnknown() {
			all = append(all, p.selection(use))
		}
	}
	return all
}

func (r *Redo) looksBack(table Table, spans ...sqltext.Span) {
	for _, span := range spans {
		if found := (Lookback{table, span}); !slices.Contains(r.Lookbacks, found) {
			r.Lookbacks = append(r.Lookbacks, found)
		}
	}
}

func (g *redoing) findLookbacks(i int, r *Redo) {
	step := g.group.Steps[i]
	if table, texts, opaque := g.opaque(i); opaque {
		for _, text := range texts {
			r.looksBack(table, sqltext.SpansIn(text)...)
		}
		r.looksBack(table, "")
	}
	if file := step.LoadedFile(); file != "" && !sqltext.Dated(file) && g.group.Watch() == nil {
		r.Live = append(r.Live, file)
	}
	for _, q := range g.project.queries(step) {
		for _, reach := range sqltext.Reaches(q.sql, g.project.EngineOf(q.connection)) {
			g.noteReach(i, q.connection, reach, r)
		}
	}
	r.Live = slices.Compact(slices.Sorted(slices.Values(r.Live)))
}

// noteReach adds what one statement reads. Weir does not know which of its tables a condition is about, so each
// growing one is taken to be unconfined unless there are conditions enough for all.
func (g *redoing) noteReach(i int, connection string, reach sqltext.Reach, r *Redo) {
	growing := slices.DeleteFunc(slices.Clone(reach.Tables), func(name string) bool { return !g.grows(i, g.table(i, connection, name)) })
	dated := !g.timeless(i)
	for _, name := range reach.Tables {
		table := g.table(i, connection, name)
		writtenBy := func(a Access) bool { return Lookback{Table: table}.In(a.Writes.Named()) }
		foreign := !slices.ContainsFunc(g.access, writtenBy) || slices.Contains(g.views, table)
		own := writtenBy(g.access[i]) && !foreign
		if foreign {
			// It may be a view of any table.
			table.Name = ""
		}
		r.looksBack(table, reach.Spans...)
		unconfined := slices.Contains(growing, name) && reach.Pins < len(growing) || foreign && reach.Pins == 0
		if reach.Ahead && !own && slices.Contains(growing, name) && g.writesByCycle(i) && g.group.Cycle != "month" && g.group.Cycle != "year" {
			r.Whole = append(r.Whole, table)
		}
		switch {
		case unconfined && own && dated:
			r.looksBack(table, sqltext.AllEarlier)
		case !unconfined || own || len(reach.Spans) > 0:
		case !dated:
			r.Live = append(r.Live, name)
		case !foreign && !reach.Dated && reach.Pins == 0 && len(g.access[i].Writes) > 0:
			r.Whole = append(r.Whole, table)
			r.looksBack(table, "")
		case reach.Dated:
			r.looksBack(table, "")
		default:
			r.Live = append(r.Live, name)
			r.looksBack(table, "")
		}
	}
}

// opaque gives, for a step whose work Weir cannot read, the tables that it may read and the texts that it is given.
func (g *redoing) opaque(i int) (table Table, texts []string, is bool) {
	step := g.group.Steps[i]
	uses := step.Uses()
	if !step.IsScripted() {
		use, found := uses.readsUnknown()
		return Table{Database: g.project.Connections[use.Connection]}, uses.Arguments, found && step.ChangesData()
	}
	connection, run, _ := step.Script()
	callsRoutine := slices.ContainsFunc(g.repetitions[i].Doubts, func(d sqltext.Doubt) bool { return d.Table == "" })
	return Table{Database: g.project.Connections[connection]}, append(uses.Arguments, run), callsRoutine
}

// writesByCycle tells whether each cycle of a step has rows of its own, which no later one replaces.
func (g *redoing) writesByCycle(i int) bool {
	step := g.group.Steps[i]
	if fill := step.Traits().Fills; fill != nil {
		return fill.Mode == Append || slices.ContainsFunc(sqltext.Reaches("where "+fill.Where, ""), func(r sqltext.Reach) bool { return r.OfCycle })
	}
	connection, run, undo := step.Script()
	return slices.ContainsFunc(sqltext.Reaches(run+"\n;"+undo, g.project.EngineOf(connection)), func(r sqltext.Reach) bool { return r.OfCycle })
}

// timeless is true of a step that leaves the same rows whichever cycle runs it, so that one redo mends them all.
func (g *redoing) timeless(i int) bool {
	step := g.group.Steps[i]
	if slices.ContainsFunc(g.project.queries(step), func(q query) bool { return sqltext.Dated(q.sql) }) {
		return false
	}
	if fill := step.Traits().Fills; fill != nil {
		return fill.Mode != Append && !sqltext.Dated(fill.Table+fill.Where)
	}
	if !step.IsScripted() {
		return false
	}
	_, _, undo := step.Script()
	return undo == "" && len(g.repetitions[i].Doubts) == 0 || step.Traits().Repeatable
}

// grows tells whether a step finds the rows of several cycles in a table. It does not where a step before it has just
// replaced them all. Nor does it after a merge, since that is never redone without the later cycles.
func (g *redoing) grows(i int, table Table) bool {
	if slices.Contains(g.views, table) {
		return false
	}
	written := false
	for other, step := range g.group.Steps {
		if !(Lookback{Table: table}).In(g.access[other].Writes.Named()) {
			continue
		}
		extent, _ := g.cleared(other, table)
		if fill := step.Traits().Fills; g.waitsFor[i].Bit(other) == 1 && (extent.Whole || fill != nil && fill.Mode.Merges()) {
			return false
		}
		written = true
	}
	return written
}
