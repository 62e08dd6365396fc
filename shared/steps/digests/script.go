package digests

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// smallTable is the size up to which a table is simply read whole, whatever a step's SQL seems to be confined to.
const smallTable = 100_000

// Locks names those that a transaction must take before Script, so that no load of the same tables is under way.
func Locks(ctx context.Context, reader warehouse.Reader, job jobs.Job) (names []string, err error) {
	if job.Trial {
		return nil, nil
	}
	places, err := reached(ctx, reader, job)
	if err != nil {
		return nil, err
	}
	for _, p := range places {
		t, err := findTable(ctx, reader, p.table)
		if err != nil {
			return nil, err
		}
		watched, err := t.hasEntries(ctx, reader)
		if err != nil {
			return nil, err
		}
		if watched {
			names = append(names, steps.LockName(reader.Dialect(), p.table))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Script does work, which runs the SQL of one job within a transaction of another, or of its own. It records what that
// does to the slices of the tables that the SQL names, and returns those that by's run answers for.
func Script(
	ctx context.Context, tx warehouse.Tx, script, by jobs.Job, work func() error,
) (own []jobs.Slice, err error) {
	if by.Trial {
		return nil, work()
	}
	places, err := reached(ctx, tx, script)
	if err != nil {
		return nil, err
	}
	var watches []*watch
	for _, p := range places {
		w, err := beginWatch(ctx, tx, script, by, p)
		if err != nil {
			return nil, err
		}
		// Two names may stand for one table.
		if w != nil && !slices.ContainsFunc(watches, func(other *watch) bool { return other.target == w.target }) {
			watches = append(watches, w)
		}
	}
	for _, w := range watches {
		if err := w.measureBefore(ctx); err != nil {
			return nil, err
		}
	}
	if err := work(); err != nil {
		return nil, err
	}
	for _, w := range watches {
		found, err := w.end(ctx)
		if err != nil {
			return nil, err
		}
		own = append(own, On(w.connection, found)...)
	}
	for _, p := range named(script) {
		t, err := findTable(ctx, tx, p.table)
		if err != nil {
			return nil, err
		}
		if len(t.described.Columns) > 0 {
			own = append(own, onlyWritten(by, p.connection, t.target))
		}
	}
	return own, nil
}

// onlyWritten names a table that a job has written. The run leaves it out if any other slice is of that table.
func onlyWritten(job jobs.Job, connection, table string) jobs.Slice {
	return jobs.Slice{
		Run: job.ID.RunID.String(), Step: job.ID.Name, Connection: connection, Table: table,
		Uncovered: jobs.OnlyWritten,
	}
}

// watch measures one table around work that may change any of its rows, or the table itself.
type watch struct {
	*Book
	connection string
	// scope is the condition for the rows that are read. unmeasured has the slices that may change outside it.
	scope      string
	unmeasured []*entry
	m          *measurement
}

// beginWatch returns nil for a table that has no slices.
func beginWatch(ctx context.Context, tx warehouse.Tx, script, by jobs.Job, p place) (*watch, error) {
	t, err := findTable(ctx, tx, p.table)
	if err != nil {
		return nil, err
	}
	if watched, err := t.hasEntries(ctx, tx); !watched || err != nil {
		return nil, err
	}
	w := &watch{Book: &Book{table: t, job: by, tx: tx, Read: tx.Inspect}, connection: p.connection}
	within, confined := confinement(script, p.table)
	return w, w.chooseScope(ctx, within, confined)
}

// Anywhere does work that may change any row of the table, as an append does where its rows have no stamp.
func (b *Book) Anywhere(ctx context.Context, work func() error) error {
	if watched, err := b.hasEntries(ctx, b.tx); err != nil {
		return err
	} else if !watched {
		return work()
	}
	w := &watch{Book: b}
	if err := w.chooseScope(ctx, periodOf(b.job.Macros.Cycle), false); err != nil {
		return err
	}
	if err := w.measureBefore(ctx); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	_, err := w.end(ctx)
	return err
}

// chooseScope has a small table read whole. So is a larger one, up to maxWholeRows, unless the work is confined to a
// period. Past that, only the period's slices and the sealed ones are read, and the others are marked as unmeasured.
func (w *watch) chooseScope(ctx context.Context, within period, confined bool) error {
	if err := w.lock(ctx, w.tx); err != nil {
		return err
	}
	w.scope = everyRow
	if large, err := w.isLargerThan(ctx, smallTable); !large || err != nil {
		return err
	}
	all, err := w.read(ctx, w.tx, everyRow)
	if err != nil {
		return err
	}
	_, stamped := w.stampColumn()
	isWhole := func(e *entry) bool { return e.Pick == Pick{} }
	chosen := near(all, within)
	// Without stamps, only a condition can tell the period's rows from the rest of a whole table.
	if confined && (stamped || !slices.ContainsFunc(chosen, isWhole)) {
		w.scope = w.scopeOf(slices.DeleteFunc(chosen, isWhole), all)
		return nil
	}
	if huge, err := w.isLargerThan(ctx, maxWholeRows); !huge || err != nil {
		return err
	}
	chosen = slices.DeleteFunc(chosen, isWhole)
	for _, e := range all {
		switch {
		case slices.Contains(chosen, e):
		case len(e.Seals) > 0:
			chosen = append(chosen, e)
		case !confined || isWhole(e):
			w.unmeasured = append(w.unmeasured, e)
		}
	}
	w.scope = w.scopeOf(chosen, all)
	if w.scope == everyRow {
		w.unmeasured = nil
	}
	return nil
}

// scopeOf is the condition for the rows of some slices, among all those of the table.
func (w *watch) scopeOf(chosen, all []*entry) string {
	scope := w.anyOf(chosen)
	if scope == everyRow || !slices.ContainsFunc(chosen, isOfNoRun) {
		return scope
	}
	var stamps []string
	for stamp := range stampsOf(all) {
		stamps = append(stamps, stamp)
	}
	return anyOf([]string{scope, warehouse.Unless(w.stamped(stamps))})
}

// isLargerThan takes a table that cannot be read to be small. Measuring it then finds the fault.
func (w *watch) isLargerThan(ctx context.Context, limit int) (larger bool, err error) {
	err = w.Read(ctx, func(reader warehouse.Reader) (err error) {
		larger, err = w.hasMoreThan(ctx, reader, w.where(everyRow), limit)
		if !isFatal(ctx, err) {
			return nil
		}
		return err
	})
	return larger, err
}

func (w *watch) measureBefore(ctx context.Context) error {
	w.m = &measurement{entries: map[string]*entry{}}
	w.m.before, w.m.err = w.measure(ctx, w.m, w.where(w.scope), nil)
	if isFatal(ctx, w.m.err) {
		return w.m.err
	}
	return nil
}

// end records the change, and returns the slices that the job's run answers for.
func (w *watch) end(ctx context.Context) ([]jobs.Slice, error) {
	// The work may have dropped the table, made it afresh, or changed its columns.
	found, err := warehouse.Find(ctx, w.tx, w.described.SQL)
	if err != nil {
		return nil, err
	}
	w.described.Columns = nil
	if found != nil {
		w.described = *found
	}
	if w.m.err == nil {
		w.m.after, w.m.err = w.measure(ctx, w.m, w.where(w.scope), nil)
	}
	if err := w.settle(ctx, w.m); err != nil {
		return nil, err
	}
	all, err := w.read(ctx, w.tx, everyRow)
	if err != nil {
		return nil, err
	}
	unmeasured := slices.DeleteFunc(slices.Clone(all), func(e *entry) bool {
		return !slices.ContainsFunc(w.unmeasured, func(other *entry) bool { return other.Pick == e.Pick })
	})
	return w.ofOwnRun(all), w.noteUnmeasured(ctx, unmeasured)
}
