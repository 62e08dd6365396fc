package spec

import (
	"slices"

	"github.com/weir-etl/weir/shared/sqltext"
)

// checkReaders refuses a step that reads a table without waiting for the step of its group that writes it.
func checkReaders(project *Project, group string, steps []flatStep) {
	if len(steps) < 2 {
		return
	}
	f := newDataflow(project, group, steps)
	for i, step := range steps {
		if !*step.Enabled {
			continue
		}
		for _, table := range f.reads(i) {
			if writer := f.missedWriter(i, table); writer >= 0 && !readsOtherCycles(project, step.Step, table) {
				f.refuseReader(i, writer, table)
				break
			}
		}
	}
}

// missedWriter finds a step that writes a table, and that its reader should wait for and does not. Otherwise it is -1.
func (f *dataflow) missedWriter(reader int, table Table) int {
	writers, _ := f.writersOf(table)
	awaited := slices.DeleteFunc(slices.Clone(writers), func(writer int) bool { return !f.follows(reader, writer) })
	for _, writer := range writers {
		isCopy := func(other int) bool { return f.steps[other].place == f.steps[writer].place }
		switch {
		case !*f.steps[writer].Enabled, f.follows(reader, writer):
		// The reader is meant to find the table as it was before the writer.
		case f.follows(writer, reader) && (len(awaited) > 0 || f.steps[writer].place.Has("needs")):
		// Writers that run side by side each have their own rows, and their own readers.
		case slices.ContainsFunc(awaited, isCopy), len(awaited) > 0 && f.steps[reader].Audit != nil:
		default:
			return writer
		}
	}
	return -1
}

// readsOtherCycles tells whether a step asks for earlier cycles' rows of a table, as for an opening balance.
func readsOtherCycles(project *Project, step *Step, table Table) bool {
	return slices.ContainsFunc(step.Uses().Tables, func(use TableUse) bool {
		sql := use.SQL
		if use.Table != "" && use.Where != "" {
			sql = "select 1 from " + sqltext.AsSQL(use.Table, project.EngineOf(use.Connection)) + " where " + use.Where
		}
		return slices.ContainsFunc(sqltext.Reaches(sql, project.EngineOf(use.Connection)), func(r sqltext.Reach) bool {
			named := func(name string) bool { return sqltext.FoldedBare(name) == table.bare().Name }
			return len(r.Spans) > 0 && slices.ContainsFunc(r.Tables, named) && !r.OfCycle &&
				!slices.Contains(r.Spans, sqltext.SameMonth) && !slices.Contains(r.Spans, sqltext.SameYear)
		})
	})
}

func (f *dataflow) refuseReader(reader, writer int, table Table) {
	step, other := f.steps[reader], f.steps[writer]
	way := "Add " + other.Name + " to its needs"
	if f.follows(writer, reader) {
		way = "Move it below " + other.Name
	}
	step.place.Fault("the step %s reads %s, and does not wait for %s, which writes it. %s; "+
		"or, if it is to read the table as it was before, add %[1]s to the needs of %[3]s",
		step.Name, table.Name, other.Name, way)
}
