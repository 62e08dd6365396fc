package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Deliver publishes rows, or holds them if an audit covers the table.
func (t *Target) Deliver(ctx context.Context, rows Rows) (jobs.Result, error) {
	if t.job.HeldBy != nil {
		return t.hold(ctx, rows)
	}
	return t.publish(ctx, rows)
}

// publish changes the table and commits the receipt in one transaction.
func (t *Target) publish(ctx context.Context, rows Rows) (jobs.Result, error) {
	if err := t.Indexes.setAside(ctx); err != nil {
		return jobs.Result{}, err
	}
	var p *publication
	var applied steps.Applied
	err := t.db.Transact(ctx, t.job.Log, func(tx warehouse.Tx) (err error) {
		lock := tx.Lock
		if t.shared && !t.mayAlter {
			lock = tx.Share
		}
		if err := lock(ctx, t.lockName()); err != nil {
			return err
		}
		if p, err = t.prepare(ctx, tx, rows); err != nil {
			return err
		}
		applied, err = p.apply(ctx, false)
		return err
	})
	if err == nil {
		p.tidy(ctx, &applied.Result)
	}
	return applied.Result, err
}

// publication is one transaction's change of a target: first prepare, then apply, and after the commit tidy. It does
// what all modes have in common, and leaves the rows to a publisher.
type publication struct {
	target *Target
	to     *openTable
	from   incoming

	// apply leaves these for tidy: the table of a summary's parts, if any, and the partitions that keep has emptied.
	partsTable string
	emptied    []warehouse.Partition
}

// prepare makes the table and its partitions, and changes no row. The transaction holds the table's lock.
func (t *Target) prepare(ctx context.Context, tx warehouse.Tx, rows Rows) (*publication, error) {
	to := &openTable{
		destination: t.destination, tx: tx, history: t.history, now: time.Now(),
		redone: t.receipt.Redo || t.receipt.Undone,
	}
	if err := digests.Ensure(ctx, tx); err != nil {
		return nil, err
	}
	p := &publication{target: t, to: to, from: incoming{rows: rows}}
	promotable := false
	if staged, ok := rows.(*stagedRows); ok && staged.Table != "" {
		p.from.staging = staged.Table
		promotable = staged.Promotable
	}
	table, err := warehouse.Find(ctx, tx, t.table)
	if err != nil {
		return nil, err
	}
	columns, err := rows.Open(ctx, tx, table)
	switch {
	case err != nil || table == nil && len(columns) == 0:
		return p, err
	case table != nil:
		to.target = *table
	case promotable:
		to.target, err = t.Staging.promote(ctx, tx, p.from.staging, to.now)
		p.from = incoming{rows: rows, nothingToSend: true}
	default:
		to.target, err = t.creator.create(ctx, tx, columns)
	}
	if err != nil {
		return nil, err
	}
	to.created = table == nil
	if to.book, err = digests.Open(ctx, tx, t.job, to.target); err != nil {
		return nil, err
	}
	if err := p.fit(ctx); err != nil {
		return nil, err
	}
	to.filled = steps.ColumnNames(p.from.shape.stored())
	if to.stamps, err = t.stampsFor(to.target, to.now); err != nil {
		return nil, err
	}
	if len(p.from.shape.Columns) == 0 {
		p.from.nothingToSend = true
		return p, nil
	}
	to.partitions, err = preparePartitions(ctx, to, p.from, t.step.To.Layout)
	return p, err
}

// fit finds the shape of the rows, and has the table follow it if it may: now, or once a replace has emptied it.
func (p *publication) fit(ctx context.Context) (err error) {
	t, to := p.target, p.to
	// A new table has the rows' columns, unless it has a template's.
	follows := t.step.To.Template != "" && t.job.Step.Traits().Fills.FollowsColumns
	if !to.created {
		if follows, err = t.follows(ctx, to.tx, to.target); err != nil {
			return err
		}
	}
	table := to.target
	if staged, ok := p.from.rows.(*stagedRows); ok && follows {
		if table, err = t.Following(table, staged.Shape.stored()); err != nil {
			return err
		}
		staged.suits = t.suits
	}
	if p.from.shape, err = p.from.rows.Fit(table); !follows || err != nil {
		return err
	}
	follow := func() error { return t.follow(ctx, to, p.from.shape) }
	if t.step.Model && t.emptiesTable() {
		to.whileEmpty = follow
		return nil
	}
	if err := follow(); err != nil || to.altered == nil {
		return err
	}
	// Only the database can say what limits the new columns have.
	p.from.shape, err = p.from.rows.Fit(to.target)
	return err
}

// apply changes the rows, and ends with the receipt. sampled asks a merge for a sample of its changes.
func (p *publication) apply(ctx context.Context, sampled bool) (applied steps.Applied, err error) {
	t, to := p.target, p.to
	if err := takeBack(ctx, to, p.from.unfilled(to.target, t.step.Mode), t.step.Mode); err != nil {
		return applied, err
	}
	var did outcome
	if to.exists() {
		if t.step.Mode.Merges() && len(p.from.shape.Columns) == 0 {
			p.from.shape = keyAlone(p.from.shape.Source, to.target, t.step.Key)
		}
		if did, err = t.publisher(sampled).publish(ctx, to, p.from); err != nil {
			return applied, err
		}
	}
	if p.partsTable, err = mergeSummary(ctx, to, p.from, t.step, t.summaryTable); err != nil {
		return applied, err
	}
	if p.from.staging != "" {
		if err := warehouse.Drop(ctx, to.tx, p.from.staging); err != nil {
			return applied, err
		}
	}
	report, err := p.from.rows.Report()
	if err != nil {
		return applied, err
	}
	if err := to.checkCount(ctx, t.step, report.Result); err != nil {
		return applied, err
	}
	if err := t.memory.Remember(ctx, to.tx, report.Memo); err != nil {
		return applied, err
	}
	var expired int64
	if t.step.Keep != nil && t.job.HeldBy != nil && to.exists() {
		expired, p.emptied = t.expiry().beforeAudit(ctx, to.tx, to.target)
	}
	if to.exists() {
		if err := to.claimRest(ctx, t.step.Mode); err != nil {
			return applied, err
		}
	}
	unmoved, err := warehouse.AdvanceSequences(ctx, to.tx, to.target, p.from.shape.Sent(to.dialect))
	if err != nil {
		return applied, err
	}
	to.warnings = append(to.warnings, unmoved...)
	to.analyze(ctx)
	applied = steps.Applied{
		Result: p.result(report, did, expired), Sample: did.sample.Sample, Columns: did.sample.Columns,
		Unfilled: p.from.unfilled(to.target, t.step.Mode), Altered: to.altered,
	}
	return applied, t.receipt.CommitLoad(ctx, to.tx, to.target.SQL, applied.Result)
}

// result joins what the source reports to what the publisher did. expired counts the rows that keep has deleted.
func (p *publication) result(report Report, did outcome, expired int64) jobs.Result {
	to, result := p.to, report.Result
	result.Target = p.target.Place()
	result.Warnings = slices.Concat(result.Warnings, to.warnings)
	result.NoteLayout(to.altered...)
	result.Slices = digests.On(p.target.step.To.Connection, to.slices)
	result.Digested = true
	if result.Summary == "" {
		result.Summary = fmt.Sprintf("loaded %s into %s", steps.Count(p.from.loaded(), "row"), to.table)
	}
	if did.merged != nil {
		result.Rows.Merged = did.merged
	}
	result.Summary += did.remarks + report.Remarks
	if expired > 0 {
		result.Summary += fmt.Sprintf("; keep dropped %s of %s",
			steps.Count(expired, "row"), to.dialect.Bare(to.target.SQL))
		did.changed.Deleted += expired
	}
	if to.job.HeldBy != nil {
		result.Held = steps.Published(to.job, did.changed)
	}
	return result
}

// tidy does what can wait until the rows are in, and so never fails the load.
func (p *publication) tidy(ctx context.Context, result *jobs.Result) {
	t, table := p.target, p.to.target
	warn := func(what string, err error) {
		if err != nil {
			result.Warnings = append(result.Warnings, what+": "+err.Error())
		}
	}
	// Where DDL commits, even a staging table that has been published leaves its note.
	if p.from.staging != "" && t.dialect.DDLCommits {
		t.Staging.Drop(ctx, t.dialect.Bare(p.from.staging))
	}
	if !p.to.exists() {
		return
	}
	if t.step.Keep != nil {
		e := t.expiry()
		warn("keep left empty partitions in place", e.dropEmptied(ctx, table, p.emptied))
		warn("keep left expired rows in place", e.run(ctx, table))
		result.Warnings = append(result.Warnings, e.spared...)
		if len(e.done) > 0 {
			result.Summary += "; keep " + steps.Shorten(strings.Join(e.done, ", "))
		}
	}
	err := t.history.Prune(ctx, t.db, table.SQL)
	if err == nil && p.partsTable != "" {
		err = t.history.Prune(ctx, t.db, p.partsTable)
	}
	warn("expired rollback copies are left for the next load to drop", err)
}
