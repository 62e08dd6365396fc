package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

const everyRow = history.EveryRow

// publication is one transaction's change of a target: first prepare, then apply, and after the commit tidy.
type publication struct {
	*Target
	tx   warehouse.Tx
	rows Rows
	// staged is set if the rows are in a staging table.
	staged *Staged
	// sampled asks a merge for a sample of its changes.
	sampled bool

	// prepare sets these. target has no SQL if the table is missing, and there is nothing to make it from.
	target            warehouse.Table
	created, promoted bool
	shape             Shape
	stamps            []warehouse.Constant
	// divider is the column whose values may yet need partitions.
	divider *warehouse.Column

	// apply sets these. merged is nil unless the load is an upsert or a sync.
	counted    jobs.TableChange
	merged     *jobs.Merged
	sample     jobs.HeldChange
	partsTable string
	warnings   []string
	// superseded is what an upsert took back of its earlier attempts. bare is set if a load created the table, and all
	// that loads put in it has been taken back.
	superseded history.Restored
	bare       bool
	// expired counts the rows that keep has deleted by then, and emptied are the partitions that held only those.
	expired int64
	emptied []warehouse.Partition
}

// Deliver publishes rows, or holds them if an audit covers the table.
func (t *Target) Deliver(ctx context.Context, rows Rows) (jobs.Result, error) {
	if t.job.HeldBy != nil {
		return t.hold(ctx, rows)
	}
	return t.publish(ctx, rows)
}

// publish changes the table and commits the receipt in one transaction.
func (t *Target) publish(ctx context.Context, rows Rows) (result jobs.Result, err error) {
	if err := t.setIndexesAside(ctx); err != nil {
		return result, err
	}
	p := &publication{Target: t, rows: rows}
	err = t.db.Transact(ctx, t.job.Log, func(tx warehouse.Tx) error {
		lock := tx.Lock
		if t.shared {
			lock = tx.Share
		}
		if err := lock(ctx, history.LockName(t.dialect, t.table)); err != nil {
			return err
		}
		if err := p.prepare(ctx, tx); err != nil {
			return err
		}
		result, err = p.apply(ctx)
		return err
	})
	if err == nil {
		p.tidy(ctx, &result)
	}
	return result, err
}

// prepare makes the table and its partitions, and changes no row. The transaction holds the table's lock.
func (p *publication) prepare(ctx context.Context, tx warehouse.Tx) error {
	p.tx = tx
	if staged, ok := p.rows.(*stagedRows); ok && staged.Table != "" {
		p.staged = staged.Staged
	}
	table, err := warehouse.Find(ctx, tx, p.table)
	if err != nil {
		return err
	}
	columns, err := p.rows.Open(ctx, tx, table)
	switch {
	case err != nil || table == nil && len(columns) == 0:
		return err
	case table != nil:
		p.target = *table
	case p.staged != nil && p.staged.Promotable:
		p.created, p.promoted = true, true
		p.target, err = p.promote(ctx)
	default:
		p.created = true
		p.target, err = p.create(ctx, tx, columns)
	}
	if err != nil {
		return err
	}
	if p.shape, err = p.rows.Fit(p.target); err != nil {
		return err
	}
	if p.stamps, err = p.stampsFor(p.target); err != nil || len(p.shape.Columns) == 0 {
		return err
	}
	return p.makeRoom(ctx)
}

// apply changes the rows, and ends with the receipt.
func (p *publication) apply(ctx context.Context) (result jobs.Result, err error) {
	if err := p.takeBack(ctx); err != nil {
		return result, err
	}
	switch {
	case p.target.SQL == "":
	case p.Mode.Merges() && len(p.shape.Columns) == 0:
		p.shape, p.rows = p.keyAlone(), noRows{p.rows}
		fallthrough
	case p.Mode.Merges():
		err = p.merge(ctx)
	default:
		err = p.exchange(ctx)
	}
	if err == nil {
		err = p.mergeSummary(ctx)
	}
	if err == nil && p.staged != nil && !p.promoted {
		err = warehouse.Drop(ctx, p.tx, p.staged.Table)
	}
	if err != nil {
		return result, err
	}
	report, err := p.rows.Report()
	if err != nil {
		return result, err
	}
	if err := p.memory.Remember(ctx, p.tx, report.Memo); err != nil {
		return result, err
	}
	p.expireForAudit(ctx)
	p.analyze(ctx)
	result = p.result(report)
	return result, p.receipt.CommitLoad(ctx, p.tx, p.target.SQL, result)
}

// keyAlone is the shape of a merge whose files lack even a header.
func (p *publication) keyAlone() Shape {
	shape := Shape{Source: p.shape.Source}
	for i, name := range p.Key {
		column, _ := p.target.Column(name)
		shape.Columns, shape.Key = append(shape.Columns, Column{Column: column}), append(shape.Key, i)
	}
	return shape
}

// noRows are those of such files.
type noRows struct{ Rows }

func (noRows) Insert(context.Context, warehouse.Tx, warehouse.Insertion) error { return nil }

func (p *publication) insert(ctx context.Context, into warehouse.Insertion) error {
	if p.promoted || len(p.shape.Columns) == 0 {
		return nil
	}
	return p.rows.Insert(ctx, p.tx, into)
}

func (p *publication) result(report Report) jobs.Result {
	result := report.Result
	result.Target, result.Warnings = p.Place(), slices.Concat(result.Warnings, p.warnings)
	if result.Summary == "" {
		result.Summary = fmt.Sprintf("loaded %s into %s", steps.Count(p.rows.Tally().Loaded, "row"), p.table)
	}
	if p.merged != nil {
		result.Rows.Merged = p.merged
		result.Summary += " (" + describeMerge(*p.merged) + ")"
	}
	result.Summary += p.describeSuperseded() + report.Remarks
	if p.expired > 0 {
		result.Summary += fmt.Sprintf("; keep dropped %s of %s", steps.Count(p.expired, "row"), p.dialect.Bare(p.target.SQL))
	}
	if p.job.HeldBy != nil {
		result.Held = steps.Published(p.job, p.counted)
	}
	return result
}

func (p *publication) warn(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

// analyze tells the planner of the new cycle, which it would otherwise take to have no rows.
func (p *publication) analyze(ctx context.Context) {
	analyzer, ok := p.tx.(warehouse.Analyzer)
	if !ok || len(p.stamps) == 0 {
		return
	}
	if err := analyzer.Analyze(ctx, p.target.SQL, p.dialect.Names(nil, p.stamps)); err != nil {
		p.logf("The statistics of %s were not renewed: %v", p.table, err)
	}
}

// tidy does what can wait until the rows are in, and so never fails the load.
func (p *publication) tidy(ctx context.Context, result *jobs.Result) {
	// Where DDL commits, even a staging table that has been published leaves its note.
	if p.staged != nil && p.dialect.DDLCommits {
		p.DropStaging(ctx, p.dialect.Bare(p.staged.Table))
	}
	if p.target.SQL == "" {
		return
	}
	if err := p.dropEmptied(ctx); err != nil {
		result.Warnings = append(result.Warnings, "keep left empty partitions in place: "+err.Error())
	}
	p.expire(ctx, p.target, result)
	err := p.history.Prune(ctx, p.db, p.target.SQL)
	if err == nil && p.partsTable != "" {
		err = p.history.Prune(ctx, p.db, p.partsTable)
	}
	if err != nil {
		result.Warnings = append(result.Warnings, "expired rollback copies are left for the next load to drop: "+err.Error())
	}
}
