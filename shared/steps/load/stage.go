package load

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// parallelFrom is the size of source from which a new table, or a held one, is filled through several connections.
	parallelFrom = 8 << 20
	// lanes is the number of those connections.
	lanes = 2
)

// streamer is a source whose rows pass through Weir, and so can pass through a staging table.
type streamer interface {
	convert.Source
	// large tells whether filling in parallel would pay.
	large() bool
	mayPause() bool
	save(*savedLoad)
	restore(savedLoad) error
}

// stream delivers a source's rows, through a staging table where that helps. It calls start unless it goes on with a
// paused load.
func stream(
	ctx context.Context, job jobs.Job, from streamer, rows *conversion, start func() error,
) (jobs.Result, error) {
	stager, canStage := rows.target.Database().(warehouse.Stager)
	s := &stage{job: job, from: from, rows: rows, target: rows.target, stager: stager}
	if canStage {
		if err := s.findPaused(ctx); err != nil {
			return jobs.Result{}, err
		}
	}
	if s.resumed {
		return s.run(ctx)
	}
	if err := start(); err != nil {
		return jobs.Result{}, err
	}
	if err := rows.foresee(); err != nil {
		return jobs.Result{}, err
	}
	if !canStage || !s.helps() {
		return rows.target.Deliver(ctx, streamedRows{rows, from})
	}
	s.name = rows.target.Staging.NewName()
	return s.run(ctx)
}

// stage loads through a staging table of its own: to fill it in parallel, or to be able to pause.
type stage struct {
	job    jobs.Job
	from   streamer
	rows   *conversion
	target *publish.Target
	stager warehouse.Stager
	// name has no schema.
	name string
	// resumed is set if an earlier invocation made the table.
	resumed bool
	staging warehouse.Table
	shape   publish.Shape
}

// helps tells whether a staging table is worth its cost: to be able to pause, or to fill in parallel.
func (s *stage) helps() bool {
	// Filling in parallel pays where the rows would pass through a staging table anyway, or need not leave it.
	parallel := s.target.Database().Dialect().ParallelInserts && s.from.large() &&
		(s.job.HeldBy != nil || s.promotable())
	return len(s.rows.source.Mapping().Wanted) > 0 && (s.from.mayPause() || parallel)
}

// promotable tells whether the staging table can become the table.
func (s *stage) promotable() bool { return s.rows.found.Table == nil && s.target.Staging.Promotes() }

// findPaused takes up the staging table of a paused attempt, if any, and drops those that other attempts left.
func (s *stage) findPaused(ctx context.Context) error {
	var paused checkpoint
	if len(s.job.Checkpoint) > 0 {
		if err := decodeSaved(s.job.Checkpoint, &paused, &paused.Format); err != nil {
			return err
		}
	}
	if err := s.target.Staging.Sweep(ctx, paused.Stage); err != nil || paused.Stage == "" {
		return err
	}
	var staging *warehouse.Table
	err := s.target.Database().Read(ctx, func(reader warehouse.Reader) (err error) {
		staging, err = s.target.Staging.Find(ctx, reader, paused.Stage)
		return err
	})
	if err != nil {
		return err
	}
	if staging == nil {
		logf(s.job, "The staging table is gone, so the load starts again.")
		return nil
	}
	s.name, s.resumed, s.staging = paused.Stage, true, *staging
	return nil
}

func (s *stage) run(ctx context.Context) (result jobs.Result, err error) {
	defer func() {
		if err != nil {
			s.target.Staging.Drop(ctx, s.name)
		}
	}()
	if !s.resumed {
		err := s.target.Database().Transact(ctx, nil, func(tx warehouse.Tx) error { return s.create(ctx, tx) })
		if err != nil {
			return result, err
		}
	}
	paused := false
	if !s.resumed && (s.job.PauseAt.IsZero() || !s.from.mayPause()) {
		err = s.fillInParallel(ctx)
	} else {
		paused, err = s.fillUntilPause(ctx)
	}
	if err != nil {
		return result, err
	}
	if paused {
		logf(s.job, "Paused after %s.", steps.Count(s.rows.account.Tally.Read, "row"))
		result.Checkpoint, err = json.Marshal(checkpoint{Format: savedFormat, Stage: s.name})
		return result, err
	}
	staged := publish.Staged{Table: s.staging.SQL, Promotable: s.promotable(), Shape: s.shape, Tally: s.rows.Tally()}
	if staged.Report, err = s.rows.Report(); err != nil {
		return result, err
	}
	return s.target.DeliverStaged(ctx, staged)
}

func (s *stage) create(ctx context.Context, tx warehouse.Tx) error {
	columns, err := s.rows.columnsIfMissing(s.rows.found.Table)
	if err != nil {
		return err
	}
	if s.staging, err = s.target.Staging.Create(ctx, tx, s.name, s.rows.found.Table, columns, s.rows.Fit); err != nil {
		return err
	}
	// Some engines find their staging tables by their notes, so even an empty one must be saved.
	return s.stager.SaveNote(ctx, tx, s.staging.SQL, "")
}

// fit gives the place for the rows, having made sure that the staging table still suits the table.
func (s *stage) fit() (into warehouse.Insertion, err error) {
	if s.shape, err = s.rows.Fit(publish.Judged(s.rows.found.Table, s.staging)); err != nil {
		return into, err
	}
	into = warehouse.Insertion{Table: s.staging.SQL, Columns: s.shape.Sent(s.target.Database().Dialect())}
	if !s.resumed {
		return into, nil
	}
	if len(into.Columns) != len(s.staging.Columns) {
		return into, fmt.Errorf("the table %s was created or altered during the load, with other columns, "+
			"so nothing was loaded; run the step again", s.target.Name())
	}
	for i, staged := range s.staging.Columns {
		// A column that the table is yet to gain may have its type spelt another way.
		sent := into.Columns[i]
		if sent.Native != staged.Native && (!s.rows.found.Follows || !staged.Type.Holds(sent.Type)) {
			return into, fmt.Errorf("the table %s was created or altered during the load: %s is %s, and was %s. "+
				"Nothing was loaded; run the step again",
				s.target.Name(), sent.Name, sent.Native, staged.Native)
		}
	}
	return into, nil
}

func (s *stage) fillInParallel(ctx context.Context) error {
	into, err := s.fit()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	feed := convert.StartFeed(ctx, s.from, s.rows.plan, s.rows.account, time.Time{})
	defer feed.Stop()
	for range lanes {
		// No lane waits for another while it holds a connection, so a small pool cannot deadlock.
		group.Go(func() error {
			return s.target.Database().Transact(ctx, nil, func(tx warehouse.Tx) error {
				return feed.Insert(ctx, tx, s.target, into)
			})
		})
	}
	return group.Wait()
}

func (s *stage) fillUntilPause(ctx context.Context) (paused bool, err error) {
	err = s.target.Database().Transact(ctx, nil, func(tx warehouse.Tx) (err error) {
		if err := s.restore(ctx, tx); err != nil {
			return err
		}
		into, err := s.fit()
		if err != nil {
			return err
		}
		feed := convert.StartFeed(ctx, s.from, s.rows.plan, s.rows.account, s.job.PauseAt)
		err = feed.Insert(ctx, tx, s.target, into)
		feed.Stop()
		if err != nil {
			return err
		}
		paused = feed.Paused()
		mapping := s.rows.source.Mapping()
		saved := savedLoad{Format: savedFormat, Wanted: mapping.Wanted, Tally: s.rows.account.Tally}
		saved.Tally.Dictionaries = mapping.Dictionaries()
		s.from.save(&saved)
		note, err := json.Marshal(saved)
		if err != nil {
			return err
		}
		return s.stager.SaveNote(ctx, tx, s.staging.SQL, string(note))
	})
	return paused, err
}

func (s *stage) restore(ctx context.Context, tx warehouse.Tx) error {
	if !s.resumed {
		return nil
	}
	if err := tx.Lock(ctx, s.name); err != nil {
		return err
	}
	note, err := s.stager.Note(ctx, tx, s.staging.SQL)
	if err != nil {
		return err
	}
	var saved savedLoad
	if err := decodeSaved([]byte(note), &saved, &saved.Format); err != nil {
		return err
	}
	mapping := s.rows.source.Mapping()
	if saved.Tally.Dictionaries != mapping.Dictionaries() {
		return errors.New("a table that a lookup reads changed during the load, so nothing was loaded; " +
			"run the step again")
	}
	if err := s.from.restore(saved); err != nil {
		return err
	}
	mapping.SetWanted(saved.Wanted)
	s.rows.account.Tally = saved.Tally
	return nil
}
