package load

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// parallelFrom is the size of source from which a new table, or a held one, is filled through several connections.
	parallelFrom = 8 << 20
	lanes        = 2
	// savedFormat is the version of checkpoint and savedLoad.
	savedFormat = 1
)

// checkpoint only names the staging table. The place is saved there, in the transaction that adds the rows, so the
// two agree however often an invocation is repeated or killed.
type checkpoint struct {
	Format int    `json:"format"`
	Stage  string `json:"stage"`
}

type savedLoad struct {
	Format int      `json:"format"`
	Wanted []wanted `json:"columns"`
	Place  place    `json:"place"`
	Tally  tally    `json:"tally"`
	// Progress takes the place of Place for an extraction.
	Progress *progress `json:"progress,omitempty"`
}

// stage loads through a staging table of its own: to fill it in parallel, or to be able to pause.
type stage struct {
	fitted
	stager warehouse.Stager
	// name has no schema.
	name string
	// resumed is set if an earlier invocation made the table.
	resumed bool
	staging warehouse.Table
	shape   publish.Shape
}

// findStage returns the staging table of a paused attempt, if any, and drops those that other attempts left.
func (l *load) findStage(ctx context.Context) (*stage, error) {
	stager, ok := l.db.(warehouse.Stager)
	if !ok {
		return nil, nil
	}
	var paused checkpoint
	if len(l.job.Checkpoint) > 0 {
		if err := decodeSaved(l.job.Checkpoint, &paused, &paused.Format); err != nil {
			return nil, err
		}
	}
	if err := l.target.Sweep(ctx, paused.Stage); err != nil || paused.Stage == "" {
		return nil, err
	}
	var staging *warehouse.Table
	err := l.db.Read(ctx, func(reader warehouse.Reader) (err error) {
		staging, err = l.target.FindStaging(ctx, reader, paused.Stage)
		return err
	})
	if err != nil {
		return nil, err
	}
	if staging == nil {
		l.logf("The staging table is gone, so the load starts again.")
		return nil, nil
	}
	return &stage{fitted: fitted{load: l}, stager: stager, name: paused.Stage, resumed: true, staging: *staging}, nil
}

func decodeSaved(data []byte, into any, format *int) error {
	err := json.Unmarshal(data, into)
	if *format > savedFormat {
		return fmt.Errorf("the paused load was saved in format %d, and this Weir reads only up to %d; upgrade Weir", *format, savedFormat)
	}
	if err != nil {
		return fmt.Errorf("the place of the paused load is damaged: %w", err)
	}
	return nil
}

// newStage returns nil if the load is better off without one.
func (l *load) newStage() *stage {
	stager, ok := l.db.(warehouse.Stager)
	size := sizeOf(l.source.Files)
	mayPause := !l.job.PauseAt.IsZero() && (size > formats.BlockSize || len(l.source.Files) > 1)
	if l.extraction != nil {
		// Nobody knows how many rows there will be.
		size, mayPause = parallelFrom, l.extraction.paging != nil
	}
	// Filling in parallel pays where the rows would pass through a staging table anyway, or need not leave it.
	parallel := l.dialect.ParallelInserts && size >= parallelFrom && (l.job.HeldBy != nil || l.found.Table == nil && l.target.Promotes())
	if !ok || len(l.wanted) == 0 || !mayPause && !parallel {
		return nil
	}
	return &stage{fitted: fitted{load: l}, stager: stager, name: l.target.NewStagingName()}
}

func (s *stage) run(ctx context.Context) (result engine.Result, err error) {
	defer func() {
		if err != nil {
			s.target.DropStaging(ctx, s.name)
		}
	}()
	if !s.resumed {
		if err := s.db.Transact(ctx, nil, func(tx warehouse.Tx) error { return s.create(ctx, tx) }); err != nil {
			return result, err
		}
	}
	paused := false
	if !s.resumed && (s.job.PauseAt.IsZero() || s.extraction != nil && s.extraction.paging == nil) {
		err = s.fillInParallel(ctx)
	} else {
		paused, err = s.fillUntilPause(ctx)
	}
	if err != nil {
		return result, err
	}
	if paused {
		s.logf("Paused after %s.", steps.Count(s.tally.Read, "row"))
		result.Checkpoint, err = json.Marshal(checkpoint{Format: savedFormat, Stage: s.name})
		return result, err
	}
	staged := publish.Staged{Table: s.staging.SQL, Promotable: s.found.Table == nil && s.target.Promotes(), Shape: s.shape, Tally: s.Tally()}
	if staged.Report, err = s.Report(); err != nil {
		return result, err
	}
	return s.target.DeliverStaged(ctx, staged)
}

func (s *stage) create(ctx context.Context, tx warehouse.Tx) error {
	columns, err := s.columnsIfMissing(s.found.Table)
	if err != nil {
		return err
	}
	if s.staging, err = s.target.CreateStaging(ctx, tx, s.name, s.found.Table, columns, s.Fit); err != nil {
		return err
	}
	// The note is how some engines know of the table.
	return s.stager.SaveNote(ctx, tx, s.staging.SQL, "")
}

// fit gives the place for the rows, having made sure that the staging table still suits the table.
func (s *stage) fit() (into warehouse.Insertion, err error) {
	if s.shape, err = s.Fit(publish.Judged(s.found.Table, s.staging)); err != nil {
		return into, err
	}
	into = warehouse.Insertion{Table: s.staging.SQL, Columns: s.shape.Sent(s.dialect)}
	if !s.resumed {
		return into, nil
	}
	if len(into.Columns) != len(s.staging.Columns) {
		return into, fmt.Errorf("the table %s was created or altered during the load, with other columns, so nothing was loaded; run the step again", s.table)
	}
	for i, staged := range s.staging.Columns {
		if sent := into.Columns[i]; sent.Native != staged.Native {
			return into, fmt.Errorf("the table %s was created or altered during the load: %s is %s, and was %s. Nothing was loaded; run the step again",
				s.table, sent.Name, sent.Native, staged.Native)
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
	f := s.startFeed(ctx, s.plan, time.Time{})
	defer f.stop()
	for range lanes {
		// No lane waits for another while it holds a connection, so a small pool cannot deadlock.
		group.Go(func() error {
			return s.db.Transact(ctx, nil, func(tx warehouse.Tx) error { return f.insert(ctx, tx, into) })
		})
	}
	return group.Wait()
}

func (s *stage) fillUntilPause(ctx context.Context) (paused bool, err error) {
	err = s.db.Transact(ctx, nil, func(tx warehouse.Tx) (err error) {
		if err := s.restore(ctx, tx); err != nil {
			return err
		}
		into, err := s.fit()
		if err != nil {
			return err
		}
		f := s.startFeed(ctx, s.plan, s.job.PauseAt)
		err = f.insert(ctx, tx, into)
		if f.stop(); err != nil {
			return err
		}
		paused = f.paused
		saved := savedLoad{Format: savedFormat, Wanted: s.wanted, Place: s.source.place, Tally: s.tally}
		if s.extraction != nil {
			saved.Progress = &s.extraction.progress
		}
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
	if saved.Tally.Dictionaries != s.tally.Dictionaries {
		return errors.New("a table that a lookup reads changed during the load, so nothing was loaded; run the step again")
	}
	if e := s.extraction; e != nil {
		if e.paging == nil || saved.Progress.Span.Basis != e.progress.Span.Basis {
			return fmt.Errorf("the columns of %s changed during the load, so nothing was loaded; run the step again", s.from)
		}
		e.progress = *saved.Progress
	}
	s.wanted, s.tally = saved.Wanted, saved.Tally
	s.source.resume(saved.Place)
	return nil
}
