package digests

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Book keeps the entries of one table in step with what one transaction does to its rows.
type Book struct {
	table
	job jobs.Job
	tx  warehouse.Tx
	// Read lends the reader by which the rows are measured. It is the transaction's own, unless a caller sets another.
	Read func(context.Context, func(warehouse.Reader) error) error
}

// Open returns the book of a table. It changes nothing.
func Open(ctx context.Context, tx warehouse.Tx, job jobs.Job, described warehouse.Table) (*Book, error) {
	b := &Book{table: table{described: described}, job: job, tx: tx, Read: tx.Inspect}
	b.dialect = tx.Dialect()
	// Weir's own tables have no slices.
	if job.Trial || strings.HasPrefix(strings.ToLower(b.dialect.Bare(described.SQL)), "weir_") {
		return b, nil
	}
	var err error
	b.register, err = findRegister(ctx, tx, described.SQL)
	return b, err
}

// Where gives the rows of the table that meet a condition.
func (b *Book) Where(condition string) Rows { return b.where(condition) }

// Query gives the rows that a query returns, which must have all the table's columns.
func (b *Book) Query(sql string) Rows { return b.query(sql) }

// Paired gives the rows of the table that have a pair. A * would leave out invisible columns.
func (b *Book) Paired(pairs warehouse.Pairing) Rows {
	return b.query("select " + b.dialect.NamesOf("t", b.described.Columns) + " from " + pairs.From())
}

// Change does work, and records what it did to the slices. within must take in each row that the work changes, both as
// it was and as it will be. It fails if that changes a sealed slice, and the transaction must then be rolled back.
func (b *Book) Change(ctx context.Context, within Rows, work func() error) error {
	return b.record(ctx, within, work, within)
}

// Remove is Change for work that deletes all the rows.
func (b *Book) Remove(ctx context.Context, rows Rows, work func() error) error {
	return b.record(ctx, rows, work, "")
}

// Move is Change for rows that are picked in one way before the work, and in another after it.
func (b *Book) Move(ctx context.Context, before, after Rows, work func() error) error {
	return b.record(ctx, before, work, after)
}

// measurement is the sums of some rows, before a change and after it.
type measurement struct {
	// entries has those of the slices that the rows were in at either time, by id.
	entries       map[string]*entry
	before, after sums
	// err is set if the rows could not be read.
	err error
}

func (b *Book) record(ctx context.Context, before Rows, work func() error, after Rows) error {
	if b.sql == "" {
		return work()
	}
	if err := b.lock(ctx, b.tx); err != nil {
		return err
	}
	m := &measurement{entries: map[string]*entry{}}
	m.before, m.err = b.measure(ctx, m, before, nil)
	if isFatal(ctx, m.err) {
		return m.err
	}
	if err := work(); err != nil {
		return err
	}
	if after != "" && m.err == nil {
		m.after, m.err = b.measure(ctx, m, after, nil)
	}
	return b.settle(ctx, m)
}

// measure gives the sum, among some rows, of each slice that has any of them, and adds those slices to m.
func (b *Book) measure(ctx context.Context, m *measurement, within Rows, stamps []string) (found sums, err error) {
	if len(b.described.Columns) == 0 {
		return nil, nil
	}
	if stamps == nil {
		err = b.Read(ctx, func(reader warehouse.Reader) (err error) {
			stamps, err = b.stampsIn(ctx, reader, within)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	entries, err := b.withStamps(ctx, b.tx, append(slices.Clip(stamps), noStamp, jobs.NoRun)...)
	if len(entries) == 0 || err != nil {
		return nil, err
	}
	entries, err = b.readable(ctx, within, entries)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		m.entries[e.id()] = e
	}
	err = b.Read(ctx, func(reader warehouse.Reader) (err error) {
		found, err = b.sum(ctx, reader, within, entries, stampsOf(entries))
		return err
	})
	return found, err
}

// readable leaves out the entries that none of some rows can be in. It also leaves out any whose condition no longer
// runs, so that an old slice cannot stop every later load. Verifying that slice says why.
func (b *Book) readable(ctx context.Context, within Rows, all []*entry) (kept []*entry, err error) {
	err = b.Read(ctx, func(reader warehouse.Reader) (err error) {
		kept, err = b.reached(ctx, reader, within, all)
		if err != nil && !isFatal(ctx, err) {
			kept, _, err = b.runnable(ctx, reader, all)
		}
		return err
	})
	return kept, err
}

// isFatal tells an error that has ended the transaction from one that only says that some rows cannot be read.
func isFatal(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, warehouse.ErrLost))
}

// settle moves the sum of each slice by what the rows have gained and lost.
func (b *Book) settle(ctx context.Context, m *measurement) error {
	if m.err != nil {
		return b.giveUp(ctx, m.err)
	}
	for _, id := range slices.Sorted(maps.Keys(m.entries)) {
		if err := b.move(ctx, m.entries[id], m.after[id].minus(m.before[id])); err != nil {
			return err
		}
	}
	return nil
}

func (b *Book) move(ctx context.Context, e *entry, by Sum) error {
	if by == (Sum{}) {
		return nil
	}
	if err := b.checkSeals(e); err != nil {
		return err
	}
	e.Sum = e.Sum.plus(by)
	e.noteChange(b.job.ID.RunID.String())
	return b.save(ctx, b.tx, e)
}

// giveUp lets a step go on although it cannot read the rows that it changes, unless some of the table's are sealed.
func (b *Book) giveUp(ctx context.Context, cause error) error {
	if isFatal(ctx, cause) {
		return cause
	}
	all, err := b.read(ctx, b.tx, everyRow)
	if err != nil {
		return errors.Join(cause, err)
	}
	if slices.ContainsFunc(all, func(e *entry) bool { return b.checkSeals(e) != nil }) {
		return fmt.Errorf("%s has sealed rows, and cannot be read to tell whether they have changed: %w", b.target, cause)
	}
	b.logf("No digest is kept of this change to %s, since its rows cannot be read: %v", b.target, cause)
	return b.noteUnmeasured(ctx, all)
}

// noteUnmeasured records that the job may have changed some slices, by an amount that is not known.
func (b *Book) noteUnmeasured(ctx context.Context, entries []*entry) error {
	for _, e := range entries {
		if e.Blind {
			continue
		}
		e.Changes++
		e.Unmeasured = change{Number: e.Changes, Run: b.job.ID.RunID.String()}
		e.Blind = true
		if err := b.save(ctx, b.tx, e); err != nil {
			return err
		}
	}
	return nil
}

func (b *Book) logf(format string, args ...any) {
	if b.job.Log != nil {
		fmt.Fprintf(b.job.Log, format+"\n", args...)
	}
}
