package trial

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/audit"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// watched is a table that the trial writes, with its rows as they were.
type watched struct {
	project           *spec.Project
	connection, table string
	writers           []jobs.Job
	// key is the columns that the definitions say tell its rows apart.
	key    []string
	before snapshot
}

type watchedTables []*watched

func (all watchedTables) close() {
	for _, w := range all {
		w.before.close()
	}
}

// watchTables reads each table that a step which can be tried names as one that it writes.
func (p *Plan) watchTables(ctx context.Context, runner *kinds.Runner) (all watchedTables, err error) {
	byName := map[spec.Table]*watched{}
	named := func(connection, table string) spec.Table {
		return spec.Table{Database: p.project.Connections[connection], Name: sqltext.Folded(table)}
	}
	for _, job := range p.Jobs {
		watch := func(connection, table string) {
			name := named(connection, table)
			if byName[name] == nil {
				byName[name] = &watched{project: p.project, connection: connection, table: table}
				all = append(all, byName[name])
			}
			byName[name].writers = append(byName[name].writers, job)
			if load, ok := job.Step.Definition.(*loadspec.Load); ok && load.Mode.Merges() {
				byName[name].key = keyOf(load)
			}
		}
		if whyNotTried(job.Step) != "" {
			continue
		}
		for connection, table := range digests.Named(job) {
			watch(connection, table)
		}
		for _, use := range p.project.Uses(job.Step, job.Macros) {
			if use.View {
				watch(use.Connection, use.Table)
			}
		}
		for table, key := range uniqueKeys(job) {
			if w := byName[named(job.Step.Audit.Connection, table)]; w != nil && w.key == nil {
				w.key = key
			}
		}
	}
	for _, w := range all {
		// A view that no longer works has no rows to compare with.
		view, _ := w.writers[0].Step.MadeView()
		if err := w.read(ctx, runner, &w.before); err != nil && view == "" {
			return all, err
		}
	}
	return all, nil
}

func keyOf(load *loadspec.Load) []string {
	if load.Mode == spec.SCD2 {
		return append(slices.Clone(load.Key), steps.ValidFrom)
	}
	return load.Key
}

// uniqueKeys gives, by table, the columns of an audit's first unique check.
func uniqueKeys(job jobs.Job) map[string][]string {
	keys := map[string][]string{}
	if job.Step.Audit == nil {
		return keys
	}
	for _, check := range slices.Backward(job.Step.Audit.Checks) {
		table, err := job.Macros.Name(cmp.Or(check.Table, job.Step.Audit.Table))
		if err == nil && check.Kind() == (audit.Unique{}).Kind() {
			keys[table] = check.Columns()
		}
	}
	return keys
}

// read takes a snapshot of the rows that the table's writers could change.
func (w *watched) read(ctx context.Context, runner *kinds.Runner, into *snapshot) error {
	err := runner.Read(ctx, w.project, w.connection, func(reader warehouse.Reader) error {
		table, err := warehouse.Find(ctx, reader, w.table)
		if table == nil || err != nil {
			return err
		}
		if w.key == nil {
			if w.key, err = warehouse.PrimaryKey(ctx, reader, *table); err != nil {
				return err
			}
		}
		return into.take(ctx, reader, *table, w.scope(reader.Dialect(), *table))
	})
	if err != nil {
		return fmt.Errorf("cannot read %s: %s", w.table, sight.HiddenIn(w.project).Error(err))
	}
	return nil
}

// scope is the condition for the rows that are compared. It is empty if that is all of them. A table that loads only
// append to may hold years of other cycles, which they leave alone.
func (w *watched) scope(d warehouse.Dialect, table warehouse.Table) string {
	var parts []string
	for _, job := range w.writers {
		fill := job.Step.Traits().Fills
		stamp, stamped := table.Column(steps.CycleStamp)
		switch {
		case fill == nil || fill.Table != w.table && !sqltext.HasMacro(fill.Table):
			return ""
		case fill.Mode == spec.Append && stamped:
			parts = append(parts, d.Quote(stamp.Name)+" = "+d.Text(job.ID.Cycle))
		case fill.Mode == spec.Replace && fill.Where != "":
			where, _ := steps.Bracketed(job.Macros, d, fill.Where) // the load reports a fault in it
			parts = append(parts, where)
		default:
			return ""
		}
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), " or ")
}

// compare gives the difference of each table that a step has written.
func (all watchedTables) compare(
	ctx context.Context, runner *kinds.Runner, statuses map[string]Status,
) (differences []Difference, err error) {
	differences = []Difference{}
	for _, w := range all {
		if !slices.ContainsFunc(w.writers, func(job jobs.Job) bool { return statuses[job.ID.Name] == Succeeded }) {
			continue
		}
		difference, err := w.compare(ctx, runner)
		if err != nil {
			return nil, err
		}
		// A table that is there neither before nor after was a script's own scratch table.
		if !difference.Created || !difference.Dropped {
			differences = append(differences, difference)
		}
	}
	return differences, nil
}

func (w *watched) compare(ctx context.Context, runner *kinds.Runner) (Difference, error) {
	var after snapshot
	defer after.close()
	if err := w.read(ctx, runner, &after); err != nil {
		return Difference{}, err
	}
	difference, err := compare(&w.before, &after, w.key, w.project.Hidden(w.connection))
	difference.Connection, difference.Table = w.connection, w.table
	return difference, err
}
