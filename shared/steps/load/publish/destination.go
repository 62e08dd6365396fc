package publish

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// destination is the table that an attempt loads, which may not exist yet. It never changes, and every part of this
// package starts from it.
type destination struct {
	job     jobs.Job
	db      warehouse.Database
	dialect warehouse.Dialect
	// table is the name as the step has it, and where is to.where as SQL. Both have their macros expanded.
	table, where string
}

func newDestination(ctx context.Context, site steps.Site, job jobs.Job, to loadspec.Target) (destination, error) {
	db, err := site.Database(ctx, to.Connection)
	if err != nil {
		return destination{}, err
	}
	d := destination{job: job, db: db, dialect: db.Dialect()}
	if d.table, err = d.expandName(to.Table); err != nil {
		return d, fmt.Errorf("to.table: %w", err)
	}
	if d.where, err = steps.Bracketed(job.Macros, d.dialect, to.Where); err != nil {
		return d, fmt.Errorf("to.where: %w", err)
	}
	return d, nil
}

// lockName is the lock that a transaction takes before it changes the table.
func (d *destination) lockName() string { return steps.LockName(d.dialect, d.table) }

// slice is the condition for the rows that a replace or a sync answers for.
func (d *destination) slice() string { return cmp.Or(d.where, everyRow) }

func (d *destination) expandName(template string) (string, error) {
	name, err := d.job.Macros.Name(template)
	for _, part := range warehouse.SplitName(name) {
		if err == nil {
			err = d.dialect.CheckName(part)
		}
	}
	return name, err
}

// Database is the one that the table is in.
func (d *destination) Database() warehouse.Database { return d.db }

// Name is the table as the step names it.
func (d *destination) Name() string { return d.table }

func (d *destination) logf(format string, args ...any) {
	if d.job.Log != nil {
		fmt.Fprintf(d.job.Log, format+"\n", args...)
	}
}

// alter changes a table's structure. Where that would commit, it uses another connection, so tx must not yet have read
// or written the table.
func (d *destination) alter(ctx context.Context, tx warehouse.Tx, statements ...string) error {
	if !d.dialect.DDLCommits {
		return warehouse.ExecAll(ctx, tx, statements...)
	}
	if patience := d.dialect.Layout.AlterLockWait; patience != "" {
		statements = append([]string{patience}, statements...)
	}
	return d.db.Session(ctx, nil, func(side warehouse.Writer) error {
		return warehouse.ExecAll(ctx, side, statements...)
	})
}

// peek reads a table that tx may yet alter.
func (d *destination) peek(ctx context.Context, tx warehouse.Tx, work func(warehouse.Reader) error) error {
	if d.dialect.DDLCommits {
		return d.db.Read(ctx, work)
	}
	return work(tx)
}

// CheckTaken fails if a table did not take every row that it was sent.
func (d *destination) CheckTaken(taken, sent int64) error {
	if taken != sent {
		return Mismatch{
			fmt.Sprintf("the table %s took %d of %s, perhaps because of a trigger or a rule",
				d.table, taken, steps.Count(sent, "row")),
		}
	}
	return nil
}

// InsertFrom inserts count rows that are already in the database. selected and from are those parts of a query, and
// source names the rows in an error.
func (d *destination) InsertFrom(
	ctx context.Context, tx warehouse.Tx, into warehouse.Insertion, source, selected, from string, count int64,
) error {
	query := "select " + selected + d.dialect.Constants(into.Constants) + " from " + from
	taken, err := tx.Exec(ctx, d.dialect.InsertFrom(into.Table, d.dialect.Names(into.Columns, into.Constants), query))
	if err != nil {
		return fmt.Errorf("the table %s refused a row of %s, so nothing was loaded: %w", d.table, source, err)
	}
	return d.CheckTaken(taken, count)
}
