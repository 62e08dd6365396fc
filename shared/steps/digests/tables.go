package digests

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

// A step's SQL, procedure or command does not say which rows it changes, so the slices of its tables are read before
// and after. This file decides which tables and, in a large one, which slices.

// place is a table as a step names it.
type place struct{ connection, table string }

// written lists the tables that a job may change. One that cannot tell, as a procedure cannot, is taken to change any
// that its group fills or audits. A command that reads no table is taken to change none.
func written(job jobs.Job) (places []place) {
	places = named(job)
	for _, use := range job.Project.Uses(job.Step, job.Macros) {
		unknown := use.Table == "" && use.SQL == "" && !use.Writes
		if unknown || use.Script && callsRoutine(use.SQL, job.Project.EngineOf(use.Connection)) {
			places = append(places, groupTables(job, use.Connection)...)
		}
	}
	return distinct(places)
}

// Named lists the tables that a job changes by name, each as its connection and its name.
func Named(job jobs.Job) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, p := range named(job) {
			if !yield(p.connection, p.table) {
				return
			}
		}
	}
}

// named lists the tables that a job changes by name.
func named(job jobs.Job) (places []place) {
	for _, use := range job.Project.Uses(job.Step, job.Macros) {
		places = append(places, writtenBy(job.Project, use)...)
	}
	return distinct(places)
}

func distinct(places []place) []place {
	slices.SortFunc(places, func(a, b place) int {
		return slices.Compare([]string{a.connection, a.table}, []string{b.connection, b.table})
	})
	return slices.Compact(places)
}

func writtenBy(project *spec.Project, use spec.Use) (places []place) {
	// A view has no rows of its own to change.
	if use.Writes && use.Table != "" && !use.View {
		return []place{{use.Connection, use.Table}}
	}
	if !use.Script {
		return nil
	}
	for _, mention := range sqltext.Mentions(use.SQL, project.EngineOf(use.Connection)) {
		if mention.Verb != "" {
			places = append(places, place{use.Connection, mention.Table})
		}
	}
	for _, table := range sqltext.Redefined(use.SQL, project.EngineOf(use.Connection)) {
		places = append(places, place{use.Connection, table})
	}
	return places
}

// reached is written, with the tables that a job's SQL changes through the views and routines of its database.
func reached(ctx context.Context, reader warehouse.Reader, job jobs.Job) ([]place, error) {
	connection, run, undo := job.Step.Script()
	var views []string
	for _, p := range named(job) {
		views = append(views, p.table)
	}
	behind, err := warehouse.WrittenThrough(ctx, reader, views, sqltext.Names(run+"\n;"+undo, reader.Dialect().Engine))
	places := written(job)
	for _, table := range behind {
		places = append(places, place{connection, table})
	}
	return distinct(places), err
}

func callsRoutine(script, engine string) bool {
	return len(sqltext.Mentions(script, engine)) == 0 ||
		slices.ContainsFunc(sqltext.Repeat(script, engine).Doubts, func(d sqltext.Doubt) bool { return d.Table == "" })
}

// groupTables lists the tables that the job's group fills or audits from the same host, in one connection's database
// or, with no name, in any.
func groupTables(job jobs.Job, connection string) (places []place) {
	for _, use := range groupUses(job) {
		if connection != "" && job.Project.Connections[use.Connection] != job.Project.Connections[connection] {
			continue
		}
		found := writtenBy(job.Project, use)
		if use.Audited && use.Table != "" {
			found = append(found, place{use.Connection, use.Table})
		}
		for _, one := range found {
			if connection != "" {
				one.connection = connection
			}
			places = append(places, one)
		}
	}
	return places
}

// groupUses gives the uses, in the job's cycle, of the steps of its group that run where it does.
func groupUses(job jobs.Job) (uses []spec.Use) {
	group := job.Project.Groups[job.ID.Group]
	params := map[string]string{}
	for name := range group.Params {
		params[name] = job.Macros.Params[name].Text
	}
	for _, step := range group.Steps {
		macros, err := job.Project.Macros(job.ID.Group, step.Name, job.ID.Cycle, params)
		if err == nil && step.Host == job.Step.Host {
			macros.Env = job.Macros.Env
			uses = append(uses, job.Project.Uses(step, macros)...)
		}
	}
	return uses
}

// groupWrites tells whether any step of an audit's group writes a table of its database by name.
func groupWrites(job jobs.Job, table string) bool {
	database := job.Project.Connections[job.Step.Audit.Connection]
	return slices.ContainsFunc(groupUses(job), func(use spec.Use) bool {
		return slices.ContainsFunc(writtenBy(job.Project, use), func(p place) bool {
			return job.Project.Connections[p.connection] == database &&
				sqltext.FoldedBare(p.table) == sqltext.FoldedBare(table)
		})
	})
}

// groupClears tells whether the SQL of a job's group empties a table, as it would one that holds only the last cycle.
func groupClears(job jobs.Job, table string) bool {
	group := job.Project.Groups[job.ID.Group]
	return group != nil && slices.ContainsFunc(group.Steps, func(step *spec.Step) bool {
		connection, run, _ := step.Script()
		isTable := func(name string) bool { return sqltext.FoldedBare(name) == sqltext.FoldedBare(table) }
		return run != "" && slices.ContainsFunc(sqltext.Repeat(run, job.Project.EngineOf(connection)).Clears,
			func(cleared sqltext.Extent) bool { return cleared.Whole && isTable(cleared.Table) })
	})
}

// groupWritesUnseen tells whether a step of an audit's group may write tables of its database that it does not name.
// certainly is set if that step works on this very database, as a procedure does and a command may not.
func groupWritesUnseen(job jobs.Job) (perhaps, certainly bool) {
	database := job.Project.Connections[job.Step.Audit.Connection]
	for _, step := range job.Project.Groups[job.ID.Group].Steps {
		connection, run, _ := step.Script()
		if connection != "" && job.Project.Connections[connection] == database {
			certainly = certainly || step.MayWriteAnyTable() || callsRoutine(run, job.Project.EngineOf(connection))
		}
		perhaps = perhaps || connection == "" && step.MayWriteAnyTable()
	}
	return perhaps || certainly, certainly
}

// period is the time that some cycles cover.
type period struct{ begins, ends time.Time }

func periodOf(cycle calendar.Cycle) period { return period{cycle.Begin, cycle.End} }

// confinement gives the cycles whose rows a job's SQL can change in a table, as far as its conditions show. confined
// is false if it may change any.
func confinement(job jobs.Job, table string) (within period, confined bool) {
	connection, run, undo := job.Step.Script()
	cycle := job.Macros.Cycle
	within = periodOf(cycle)
	if !sqltext.Dated(run) {
		return within, false
	}
	for _, reach := range sqltext.Reaches(run+"\n;"+undo, job.Project.EngineOf(connection)) {
		touches := slices.ContainsFunc(reach.Tables, func(name string) bool {
			return sqltext.FoldedBare(name) == sqltext.FoldedBare(table) || sqltext.HasMacro(name)
		})
		if !touches {
			continue
		}
		if reach.Pins == 0 {
			return within, false
		}
		year, month, zone := cycle.Begin.Year(), cycle.Begin.Month(), cycle.Begin.Location()
		for _, span := range reach.Spans {
			switch span {
			case sqltext.Previous:
				within = within.with(periodOf(job.Macros.Calendar.Previous(cycle)))
			case sqltext.SameMonth:
				first := time.Date(year, month, 1, 0, 0, 0, 0, zone)
				within = within.with(period{first, first.AddDate(0, 1, 0)})
			case sqltext.SameYear:
				first := time.Date(year, time.January, 1, 0, 0, 0, 0, zone)
				within = within.with(period{first, first.AddDate(1, 0, 0)})
			default:
				return within, false
			}
		}
	}
	return within, true
}

// with gives the period that covers both.
func (p period) with(other period) period {
	if other.begins.Before(p.begins) {
		p.begins = other.begins
	}
	if other.ends.After(p.ends) {
		p.ends = other.ends
	}
	return p
}

// near picks the slices that work on a period's rows may reach: those of runs that overlap it, and those that the last
// run before it picked by a condition, since that may be of a longer period, such as the month.
func near(all []*entry, within period) []*entry {
	var lastBefore time.Time
	for _, e := range all {
		if e.Stamp == "" && !e.Ends.After(within.begins) && e.Ends.After(lastBefore) {
			lastBefore = e.Ends
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(e *entry) bool {
		overlaps := e.Begins.Before(within.ends) && e.Ends.After(within.begins)
		undated := e.Pick == Pick{} || e.Stamp == jobs.NoRun
		return !overlaps && !undated && (e.Stamp != "" || !e.Ends.Equal(lastBefore))
	})
}
