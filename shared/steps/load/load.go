// Package load is the step that copies a file, a table or a query into a table.
//
// A source cuts files into blocks, a plan turns each block into a typed batch and its rejects, and a feed does that
// in parallel while it keeps the tally. An extraction does the same with the rows of a table or query, unless they
// need never leave their database. The package publish takes the rows from there.
package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/formats/control"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// load is one attempt.
type load struct {
	*spec.Load
	job     engine.Job
	site    steps.Site
	target  *publish.Target
	db      warehouse.Database
	dialect warehouse.Dialect
	receipt *receipts.Receipt
	// found is the table as it was when the attempt began.
	found publish.Found

	// from and table have their macros expanded. from names the source.
	from, table string
	// pattern is from.file, even where from names a corrected file.
	pattern string
	// query is set if the source is in the database.
	query string
	limit limit

	// layout is that of from.control, if it has one.
	layout *control.Layout
	// sumDiffers is set once a sum is not what the sender states.
	sumDiffers bool

	source *source
	// wanted are the columns to load: those declared, or else those of the first file.
	wanted []wanted
	// sources, for a source in a database, has its column for each wanted one.
	sources []warehouse.Column
	tally   tally
	// extraction is set if such a source's rows pass through Weir.
	extraction *extraction
	// producer is set if the rows are another kind of step's.
	producer Producer
	// shape is set if the source's columns are not those that are remembered.
	shape *extracts.Shape

	// cleansing and groups are nil for a load that has no use for them.
	cleansing *cleansing
	groups    *publish.Groups
}

// Run does a load step. It is a steps.Kind.
func Run(ctx context.Context, site steps.Site, job engine.Job) (engine.Result, error) {
	return newLoad(site, job).attempt(ctx, extracts.Memory{Job: job})
}

// Held opens what a load has left for its audit.
func Held(ctx context.Context, site steps.Site, job engine.Job) (steps.Held, error) {
	target, err := publish.Open(ctx, site, job, extracts.Memory{Job: job})
	if err != nil {
		return nil, err
	}
	return target.Held(), nil
}

func newLoad(site steps.Site, job engine.Job) *load {
	return &load{Load: job.Step.AsLoad(), job: job, site: site, source: &source{}}
}

func (l *load) attempt(ctx context.Context, memory publish.Memory) (_ engine.Result, err error) {
	if err := l.openTarget(ctx, memory); err != nil {
		return engine.Result{}, err
	}
	if l.job.Discard {
		return engine.Result{}, l.target.Discard(ctx)
	}
	if err := l.readSource(ctx); err != nil {
		return engine.Result{}, err
	}
	if l.receipt, err = l.target.Claim(ctx); err != nil {
		return engine.Result{}, err
	}
	result, err := l.work(ctx, l.site)
	if unrestored := l.target.RestoreIndexes(ctx); unrestored != nil {
		err = errors.Join(err, fmt.Errorf("%w; the next attempt will try again", unrestored))
	}
	return result, err
}

func (l *load) work(ctx context.Context, site steps.Site) (engine.Result, error) {
	if l.receipt.Done != nil {
		l.logf("An earlier attempt had already committed this.")
		return *l.receipt.Done, nil
	}
	if l.job.Rollback {
		return l.target.RollBack(ctx)
	}
	if paused, err := l.await(ctx, site); paused != nil {
		return *paused, err
	} else if err != nil {
		return l.failure(), err
	}
	defer l.source.close()
	result, err := l.run(ctx, site)
	if err != nil {
		result = l.failure()
		result.Alerts, _ = errors.AsType[publish.Mismatch](err)
	}
	return result, err
}

func (l *load) openTarget(ctx context.Context, memory publish.Memory) (err error) {
	if l.target, err = publish.Open(ctx, l.site, l.job, memory); err != nil {
		return err
	}
	l.db, l.table = l.target.Database(), l.target.Name()
	l.dialect = l.db.Dialect()
	l.prepareSummary()
	l.limit.Limit, err = steps.ParseLimit("max_rejects", cmp.Or(string(l.MaxRejects), "0"))
	return err
}

// prepareSummary makes each summed column a total, which proves that the table holds what was summed.
func (l *load) prepareSummary() {
	if l.Summary == nil {
		return
	}
	l.Load = new(*l.Load)
	groups := publish.NewGroups(l.Load)
	for _, name := range groups.Summed(l.Load) {
		if !slices.ContainsFunc(l.Totals, func(total string) bool { return l.ColumnNamed(total) == l.ColumnNamed(name) }) {
			l.Totals = append(slices.Clip(l.Totals), name)
		}
	}
	// Held rows are grouped when they are published.
	if l.job.HeldBy == nil {
		l.groups = groups
	}
}

func (l *load) readSource(ctx context.Context) (err error) {
	d := l.dialect
	if l.extracts() {
		if l.job.Rollback {
			return nil
		}
		origin, err := l.site.Database(ctx, l.From.Connection)
		if err != nil {
			return err
		}
		d = origin.Dialect()
		l.extraction = &extraction{load: l, origin: origin, theirs: d}
	}
	switch {
	case l.From.Table != "":
		if l.from, err = l.job.Macros.Name(l.From.Table); err != nil {
			return fmt.Errorf("from.table: %w", err)
		}
		l.query = "select * from " + d.Table(l.from)
	case l.From.Query != "":
		query, err := steps.Bracketed(l.job.Macros, d, l.From.Query)
		if err != nil {
			return fmt.Errorf("from.query: %w", err)
		}
		l.from, l.query = "from.query", "select * from "+query+" source"
	default:
		if l.pattern, err = l.job.Macros.Path(l.From.File); err != nil {
			return fmt.Errorf("from.file: %w", err)
		}
		l.from = cmp.Or(l.job.File, l.pattern)
		return l.readControl()
	}
	where, err := steps.Bracketed(l.job.Macros, d, l.From.Where)
	if err != nil {
		return fmt.Errorf("from.where: %w", err)
	}
	if where != "" {
		l.query += " where " + where
	}
	return nil
}

func (l *load) run(ctx context.Context, site steps.Site) (_ engine.Result, err error) {
	if l.found, err = l.target.Find(ctx); err != nil {
		return engine.Result{}, err
	}
	target := l.found.Table
	switch {
	case l.producer != nil:
		return l.runProducer(ctx)
	case l.extraction != nil:
		return l.runExtraction(ctx, target)
	case l.From.InDatabase():
		if err := l.checkInsideDrift(ctx, target); err != nil {
			return engine.Result{}, err
		}
		return l.target.Deliver(ctx, &inside{fitted: fitted{load: l}})
	}
	if err := l.prepareFiles(ctx, site, target); err != nil {
		return engine.Result{}, err
	}
	stage, err := l.findStage(ctx)
	if err != nil {
		return engine.Result{}, err
	}
	if stage != nil {
		return stage.run(ctx)
	}
	if err := l.listFiles(ctx); err != nil {
		return engine.Result{}, err
	}
	if err := l.chooseColumns(ctx, target); err != nil {
		return engine.Result{}, err
	}
	return l.stream(ctx)
}

// stream delivers rows that pass through Weir.
func (l *load) stream(ctx context.Context) (engine.Result, error) {
	if stage := l.newStage(); stage != nil {
		return stage.run(ctx)
	}
	return l.target.Deliver(ctx, &streamed{fitted{load: l}})
}

// prepareFiles settles how the files are read.
func (l *load) prepareFiles(ctx context.Context, site steps.Site, target *warehouse.Table) (err error) {
	if err := l.prepareCleansing(ctx, site); err != nil {
		return err
	}
	if l.source.location, err = locationOf(ctx, site, l.job); err != nil {
		return err
	}
	l.source.format = l.From.Format
	l.source.options, err = l.readerOptions(target)
	return err
}

func (l *load) logf(format string, args ...any) {
	if l.job.Log != nil {
		fmt.Fprintf(l.job.Log, format+"\n", args...)
	}
}

// failure says how far a load came that published nothing.
func (l *load) failure() engine.Result {
	return engine.Result{
		Rows:   &engine.RowCounts{Read: l.tally.Read, Rejected: l.tally.Rejected, Filtered: l.tally.Filtered},
		Inputs: l.inputs(), Source: l.sourceName(), Target: l.target.Place(),
	}
}

func (l *load) sourceName() string {
	name := l.from
	if len(l.source.Files) > 1 {
		name = l.pattern
	}
	switch {
	case l.connection(name) == "":
		return name
	case l.From.Query != "":
		return l.From.Connection + ": a query"
	}
	return l.From.Connection + ":" + name
}

// connection is the one that a source of that name is read from.
func (l *load) connection(name string) string {
	if name == l.job.File && filepath.IsAbs(name) {
		return ""
	}
	return l.From.Connection
}

func (l *load) inputs() []engine.Input {
	var inputs []engine.Input
	for _, input := range l.source.Files[:l.source.Done] {
		input.Connection = l.connection(input.File)
		inputs = append(inputs, input)
	}
	return inputs
}
