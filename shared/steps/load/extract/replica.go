package extract

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/steps/snapshots"
	"github.com/weir-etl/weir/shared/warehouse"
)

// TakeSeat comes before all else that a replica's source does, and leave after.
//
// An incremental load has no seat. Its watermark goes by the transactions that are open now, so in an older snapshot it
// would pass rows that it has not read. Nor has a trial, whose source may be on its one connection.
func (s *Source) TakeSeat(ctx context.Context) (leave func()) {
	if s.step.Incremental != nil || s.job.Trial {
		return func() {}
	}
	s.seat = snapshots.Of(ctx).Join(s.job.ID)
	return s.seat.Leave
}

// Dropped tells whether Prepare has failed because the source has no such table.
func (s *Source) Dropped() bool { return s.relation.missing }

// StartReplica is Start for a replica. It waits for the snapshot, and counts the rows in it.
func (s *Source) StartReplica(ctx context.Context, found publish.Found) error {
	if err := s.refuseItself(ctx, found); err != nil {
		return err
	}
	s.warnOfCopy(found)
	if s.seat == nil {
		return s.Start(ctx)
	}
	db, err := s.seat.Read(ctx, s.relation.db)
	if err != nil {
		return s.relation.unreadable(err)
	}
	if securer, ok := db.(warehouse.RowSecurer); ok && NeedsEveryRow(s.step) {
		db = securer.Unfiltered()
	}
	s.relation.db = db
	if err := s.count(ctx); err != nil {
		return err
	}
	whose := "its own snapshot"
	if s.seat.Shared {
		whose = "the shared snapshot"
	} else if s.step.Replica.Shares && snapshots.Of(ctx) != nil {
		s.warnings.Add("%s was read from a later snapshot than the other tables", s.relation.query.Name)
	}
	s.logf("%s has %s in %s, of %s.", s.relation.query.Name, steps.Count(*s.counted, "row"), whose,
		s.seat.Taken.UTC().Format("2006-01-02 15:04:05.000 MST"))
	return s.refuseEmptying(ctx, found)
}

// refuseItself asks the databases, since two URLs may lead to one.
func (s *Source) refuseItself(ctx context.Context, found publish.Found) error {
	if found.Missing || found.Table.SQL != s.relation.described.SQL {
		return nil
	}
	same, err := warehouse.SameDatabase(ctx, s.relation.db, s.target.Database())
	if !same || err != nil {
		return err
	}
	return fmt.Errorf("%s and %s are one database, so %s would be copied onto itself; give to another connection, "+
		"a schema or a prefix", s.step.From.Connection, s.step.To.Connection, s.relation.query.Name)
}

func (s *Source) warnOfCopy(found publish.Found) {
	for _, column := range s.mapping.Wanted[len(s.step.Listed()):] {
		if own := column.Headings()[0]; steps.IsStamp(own) && (found.Missing || !s.mapping.HasPlace(column, found.Table)) {
			s.warnings.Add("the column %s of %s is copied as %s, since Weir fills %[1]s itself", own, s.relation.query.Name, column.Name)
		}
	}
	if found.Missing {
		if s.step.Replica.New {
			s.warnings.Add("%s is a new table in %s", s.relation.query.Name, s.step.From.Connection)
		}
		return
	}
	for _, column := range found.Table.Columns {
		excludes := func(e loadspec.Exclusion) bool { return loadspec.Matches(e.Column, column.Name) }
		if slices.ContainsFunc(s.step.Replica.Exclude, excludes) && !steps.IsStamp(column.Name) {
			s.warnings.Add("the column %s is excluded, and %s still has it from before; drop it there",
				column.Name, s.target.Place())
		}
	}
}

// count asks the source's database how many rows there are.
func (s *Source) count(ctx context.Context) error {
	var text []byte
	err := warehouse.Extract(ctx, s.relation.db, s.relation.selectOf("count(*) as counted"),
		func(batches warehouse.Batches) error {
			_, err := drain(batches, func(batch *rows.Batch) error {
				text = batch.Values[0].AppendText(nil, batches.Columns()[0].Type)
				batch.Release()
				return nil
			})
			return err
		})
	if err != nil {
		return s.relation.unreadable(err)
	}
	count, err := strconv.ParseInt(string(text), 10, 64)
	s.counted = &count
	return err
}

func (s *Source) refuseEmptying(ctx context.Context, found publish.Found) error {
	if *s.counted > 0 || !s.step.Replica.KeepsRows || found.Missing {
		return nil
	}
	return s.target.Database().Read(ctx, func(reader warehouse.Reader) error {
		filled, err := warehouse.Any(ctx, reader, found.Table.SQL, history.EveryRow)
		if !filled || err != nil {
			return err
		}
		return fmt.Errorf("%s now has no rows, and its copy has some, so nothing was loaded; "+
			"if that is expected, give it allow_empty: true under settings", s.relation.query.Name)
	})
}

// ReadReplica is Read for a replica. It lets the next table have the snapshot as soon as this one has been read.
func (s *Source) ReadReplica(
	ctx context.Context, plan *convert.Plan, queue convert.Queue, pauseAt time.Time,
) (paused bool, err error) {
	if s.seat != nil {
		defer s.seat.Done()
	}
	paused, err = s.Read(ctx, plan, queue, pauseAt)
	if s.increment != nil && !paused && err == nil {
		// Since this count comes last, a copy with more rows has some that the source has deleted.
		err = s.count(ctx)
	}
	return paused, err
}

// ExplainKey adds what to do to a load's error, if the copy's primary key is no longer the source's.
func (s *Source) ExplainKey(ctx context.Context, found publish.Found, failure error) error {
	if found.Missing {
		return failure
	}
	var key []string
	err := s.target.Database().Read(ctx, func(reader warehouse.Reader) (err error) {
		key, err = warehouse.PrimaryKey(ctx, reader, *found.Table)
		return err
	})
	key = slices.DeleteFunc(key, func(name string) bool { return steps.IsOwnColumn(s.step.Mode, name) })
	if err != nil || slices.EqualFunc(key, s.step.Key, strings.EqualFold) {
		return failure
	}
	describe := func(key []string) string {
		if len(key) == 0 {
			return "no key"
		}
		return "the key " + strings.Join(key, ", ")
	}
	return fmt.Errorf("%w. %s is now loaded with %s, and its copy has %s. If that is why, alter the primary key of %s to match, "+
		"or drop that table to have it made afresh",
		failure, s.relation.query.Name, describe(s.step.Key), describe(key), s.target.Place())
}
