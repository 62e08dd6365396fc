package digests

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// Subject is a table, or a slice of one, that an audit has read.
type Subject struct {
	// Table has its macros expanded, and so has Where, which is in parentheses unless it is empty.
	Table, Where string
	// Dated is set if either of them, as it is written, depends on the cycle.
	Dated bool
	// Final is as in Claim.
	Final bool
}

// Audited takes the digests of what an audit has read, once any rows that it held are published. In a database that
// steps write to, it also makes their entries. Any other it only reads.
func Audited(ctx context.Context, db warehouse.Database, job jobs.Job, subjects []Subject) (all []jobs.Slice, err error) {
	var written bool
	err = db.Read(ctx, func(reader warehouse.Reader) (err error) {
		written, err = receipts.Exist(ctx, reader)
		return err
	})
	if err != nil {
		return nil, err
	}
	_, called := groupWritesUnseen(job)
	for _, subject := range subjects {
		var found []jobs.Slice
		if written || called {
			found, err = enter(ctx, db, job, subject)
		}
		if isFatal(ctx, err) {
			return nil, err
		}
		if err != nil {
			fmt.Fprintf(job.Log, "Later changes to %s will not be recorded, since %s cannot be written: %v\n",
				subject.Table, tableName, err)
		}
		if found == nil {
			if found, err = onlyRead(ctx, db, job, subject); err != nil {
				return nil, err
			}
		}
		all = append(all, found...)
	}
	return On(job.Step.Audit.Connection, all), nil
}

func enter(ctx context.Context, db warehouse.Database, job jobs.Job, subject Subject) (found []jobs.Slice, err error) {
	err = db.Transact(ctx, job.Log, func(tx warehouse.Tx) error {
		if err := tx.Lock(ctx, steps.LockName(tx.Dialect(), subject.Table)); err != nil {
			return err
		}
		if err := Ensure(ctx, tx); err != nil {
			return err
		}
		t, err := findTable(ctx, tx, subject.Table)
		if err != nil {
			return err
		}
		b := &Book{table: t, job: job, tx: tx, Read: tx.Inspect}
		claim, err := b.claimOf(ctx, subject)
		if err != nil {
			return err
		}
		if found, err = b.Take(ctx, claim); found != nil || err != nil {
			return err
		}
		e, err := b.find(ctx, tx, &entry{Pick: claim.Pick, Columns: steps.ColumnNames(t.described.Columns)})
		if err != nil {
			return err
		}
		found = []jobs.Slice{sliceOf(job, b.target, e)}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

// claimOf works out whose the audited rows are. Unless the audit keeps to its cycle they include other cycles' rows,
// and are the run's own only where its group's SQL fills the table, which then has no other slice.
func (b *Book) claimOf(ctx context.Context, subject Subject) (Claim, error) {
	view, err := b.isView(ctx, b.tx)
	claim := Claim{Pick: Pick{Where: subject.Where}, Audited: true, Final: subject.Final, View: view}
	if subject.Dated || err != nil {
		return claim, err
	}
	byName := groupWrites(b.job, subject.Table)
	unseen, _ := groupWritesUnseen(b.job)
	entries, err := b.read(ctx, b.tx, "stamp <> "+b.dialect.Text(noStamp))
	loaded := len(entries) > 0
	claim.Shared = loaded || !byName
	claim.Foreign = !loaded && !byName && !unseen
	return claim, err
}

func onlyRead(ctx context.Context, db warehouse.Database, job jobs.Job, subject Subject) (found []jobs.Slice, err error) {
	err = db.Read(ctx, func(reader warehouse.Reader) error {
		t, err := findTable(ctx, reader, subject.Table)
		if err != nil {
			return err
		}
		e := &entry{
			Pick: Pick{Where: subject.Where}, Columns: steps.ColumnNames(t.described.Columns), Step: job.ID.Name,
			Audited: true, Shared: true, Foreign: !subject.Dated,
		}
		if e.View, err = t.isView(ctx, reader); err != nil {
			return err
		}
		why := Unsteady(subject.Where, t.dialect.Engine)
		if why == "" {
			sums, _, err := t.sumAll(ctx, reader, []*entry{e})
			if isFatal(ctx, err) {
				return err
			} else if err != nil {
				why = "its rows could not be read"
			}
			e.Sum = sums[e.id()]
		}
		// No entry says where the table is, so it keeps the name by which the audit found it.
		slice := sliceOf(job, subject.Table, e)
		unseen, _ := groupWritesUnseen(job)
		slice.Unrecorded = !subject.Dated && (unseen || groupWrites(job, subject.Table))
		found = []jobs.Slice{uncoveredIf(why, slice)}
		return nil
	})
	return found, err
}
