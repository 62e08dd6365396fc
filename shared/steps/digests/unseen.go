package digests

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Around does the work of a step that commits by itself, such as a procedure or a command. It looks at the slices of
// the step's tables before and after, and puts down to the step whatever has changed in between that no other step has
// recorded. It cannot keep such a step from changing sealed rows, but then fails it, and records nothing.
func Around(
	ctx context.Context, site steps.Site, job jobs.Job, work func() (jobs.Result, error),
) (jobs.Result, error) {
	var lookouts []*lookout
	for _, p := range watchedAround(ctx, site, job) {
		l, err := beginLookout(ctx, site, job, p)
		if err != nil {
			fmt.Fprintf(job.Log, "Any change that this step makes to %s will not be recorded: %v\n", p.table, err)
		} else if l != nil {
			lookouts = append(lookouts, l)
		}
	}
	result, err := work()
	for _, l := range lookouts {
		// A step that has failed, or has been stopped, may have done part of its work.
		lasting, cancel := contextAfter(ctx)
		own, fault := l.end(lasting)
		cancel()
		result.Slices = append(result.Slices, On(l.connection, own)...)
		if _, sealed := errors.AsType[*SealedError](fault); sealed {
			err = errors.Join(err, fmt.Errorf("it has changed sealed rows, which will now fail to verify: %w", fault))
		} else if fault != nil {
			result.Warnings = append(result.Warnings,
				fmt.Sprintf("any change that this step made to %s was not recorded: %v", l.table, fault))
		}
	}
	return result, err
}

// watchedAround lists the tables that a job may change. If its database cannot be asked, the job will say why.
func watchedAround(ctx context.Context, site steps.Site, job jobs.Job) []place {
	places := written(job)
	connection, _, _ := job.Step.Script()
	if connection == "" {
		return places
	}
	if db, err := site.Database(ctx, connection); err == nil {
		_ = db.Read(ctx, func(reader warehouse.Reader) (err error) {
			places, err = reached(ctx, reader, job)
			return err
		})
	}
	return places
}

// contextAfter is ctx or, once that has ended, a short time more.
func contextAfter(ctx context.Context) (context.Context, context.CancelFunc) {
	if ctx.Err() != nil {
		return warehouse.CleanupContext(ctx)
	}
	return context.WithCancel(ctx)
}

// lookout watches one table from outside any transaction of the step's.
type lookout struct {
	place
	job jobs.Job
	db  warehouse.Database
	// altered has the ids of the slices that something else had changed before the step began. They stay so.
	altered map[string]bool
}

// beginLookout returns nil for a table that has no slices.
func beginLookout(ctx context.Context, site steps.Site, job jobs.Job, p place) (*lookout, error) {
	db, err := site.Database(ctx, p.connection)
	if err != nil {
		return nil, err
	}
	l := &lookout{place: p, job: job, db: db, altered: map[string]bool{}}
	watched := false
	err = db.Read(ctx, func(reader warehouse.Reader) error {
		seen, err := l.look(ctx, reader, false)
		watched = len(seen.entries) > 0
		for _, e := range seen.entries {
			// An attempt that was cut short has recorded nothing of what it did to its own run's rows.
			interrupted := job.Attempt > job.FirstAttempt && e.Run == job.ID.RunID.String()
			l.altered[e.id()] = !interrupted && seen.differences[e.id()] != (Sum{})
		}
		return err
	})
	if !watched || err != nil {
		return nil, err
	}
	return l, nil
}

// sighting is how far the rows of some slices are from what their entries expect.
type sighting struct {
	table
	entries     []*entry
	differences sums
}

// look reads the slices that the step is likely to reach: all those of a small table, and otherwise those of its own
// cycle and the one before. The whole of a large table that has stamps is read only if thorough is set.
func (l *lookout) look(ctx context.Context, reader warehouse.Reader, thorough bool) (seen sighting, err error) {
	if seen.table, err = findTable(ctx, reader, l.table); err != nil {
		return seen, err
	}
	if seen.entries, err = seen.read(ctx, reader, everyRow); len(seen.entries) == 0 || err != nil {
		return seen, err
	}
	large, err := seen.hasMoreThan(ctx, reader, seen.where(everyRow), smallTable)
	if err != nil {
		return seen, err
	}
	if large {
		_, stamped := seen.stampColumn()
		macros := l.job.Macros
		recent := periodOf(macros.Cycle).with(periodOf(macros.Calendar.Previous(macros.Cycle)))
		seen.entries = slices.DeleteFunc(near(seen.entries, recent), func(e *entry) bool {
			return e.Pick == Pick{} && stamped && !thorough
		})
	}
	found, unpicked, err := seen.sumAll(ctx, reader, seen.entries)
	seen.differences = sums{}
	for _, e := range seen.entries {
		if id := e.id(); !e.Blind && !l.altered[id] && unpicked[id] == nil && found[id] != e.expected() {
			seen.differences[id] = found[id].minus(e.expected())
		}
	}
	return seen, err
}

// end records what the step has changed, and returns the slices that its run answers for.
func (l *lookout) end(ctx context.Context) (own []jobs.Slice, err error) {
	changed := false
	err = l.db.Read(ctx, func(reader warehouse.Reader) error {
		seen, err := l.look(ctx, reader, false)
		changed = len(seen.differences) > 0
		own = (&Book{table: seen.table, job: l.job}).ofOwnRun(seen.entries)
		return err
	})
	if !changed || err != nil {
		return own, err
	}
	var refusal error
	err = l.db.Transact(ctx, l.job.Log, func(tx warehouse.Tx) error {
		own, refusal, err = l.record(ctx, tx)
		return err
	})
	return own, errors.Join(err, refusal)
}

// record looks again under the table's lock, since another such step may have recorded the same change meanwhile.
func (l *lookout) record(ctx context.Context, tx warehouse.Tx) (own []jobs.Slice, refusal, err error) {
	if err := tx.Lock(ctx, steps.LockName(tx.Dialect(), l.table)); err != nil {
		return nil, nil, err
	}
	t, err := findTable(ctx, tx, l.table)
	if err != nil {
		return nil, nil, err
	}
	if err := t.lock(ctx, tx); err != nil {
		return nil, nil, err
	}
	var seen sighting
	err = tx.Inspect(ctx, func(reader warehouse.Reader) (err error) {
		seen, err = l.look(ctx, reader, true)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	b := &Book{table: seen.table, job: l.job, tx: tx}
	for _, e := range seen.entries {
		err := b.move(ctx, e, seen.differences[e.id()])
		if _, sealed := errors.AsType[*SealedError](err); sealed {
			refusal = err
		} else if err != nil {
			return nil, nil, err
		}
	}
	return b.ofOwnRun(seen.entries), refusal, nil
}
