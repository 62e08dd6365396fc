// Package export is the step that writes a table or query to files.
//
// It writes every part under a hidden name. Only when all are complete does it rename them, remove the parts that an
// earlier attempt left over, and write the manifest.
package export

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// export is one attempt.
type export struct {
	*Export
	job    jobs.Job
	db     warehouse.Database
	files  *fileSet
	format formats.Format
	// from names the source, and query selects its rows.
	from, query string

	// watermark is nil unless the export is incremental.
	watermark *watermark
	columns   []*column
	counts    jobs.RowCounts
	warnings  []string
}

// Run does an export step.
func Run(ctx context.Context, site steps.Site, job jobs.Job) (jobs.Result, error) {
	e := &export{Export: job.Step.Definition.(*Export), job: job}
	if err := e.open(ctx, site); err != nil {
		return jobs.Result{}, err
	}
	result := jobs.Result{
		Source: steps.Place(e.From.Connection, e.from), Target: steps.Place(e.To.Connection, e.files.names.String()),
	}
	if job.Rollback {
		return e.rollBack(ctx, result)
	}
	if err := e.run(ctx); err != nil {
		e.files.discard(ctx)
		result.Rows = &jobs.RowCounts{Read: e.counts.Read}
		return result, err
	}
	return e.success(result), nil
}

func (e *export) open(ctx context.Context, site steps.Site) (err error) {
	var known bool
	if e.format, known = catalog.ForExport(e.To.Format, e.To.File); !known {
		return fmt.Errorf("this Weir cannot write the format %s; upgrade Weir", e.To.Format)
	}
	e.files = &fileSet{to: e.To, job: e.job}
	if e.files.names, err = namesOf(e.To, e.job.Macros); err != nil {
		return err
	}
	if e.db, err = site.Database(ctx, e.From.Connection); err != nil {
		return err
	}
	if e.files.location, err = site.Location(ctx, e.To.Connection); err != nil {
		return err
	}
	if e.From.Table != "" {
		if e.from, err = e.job.Macros.Name(e.From.Table); err != nil {
			return fmt.Errorf("from.table: %w", err)
		}
		e.query = "select * from " + e.db.Dialect().Table(e.from)
	} else {
		query, err := steps.Bracketed(e.job.Macros, e.db.Dialect(), e.From.Query)
		if err != nil {
			return fmt.Errorf("from.query: %w", err)
		}
		e.from, e.query = "a query", "select * from "+query+" source"
	}
	if e.From.Where == "" {
		return nil
	}
	where, err := steps.Bracketed(e.job.Macros, e.db.Dialect(), e.From.Where)
	if err != nil {
		return fmt.Errorf("from.where: %w", err)
	}
	e.query += " where " + where
	return nil
}

func (e *export) run(ctx context.Context) error {
	if e.Incremental != nil && e.files.sharesNames(e.job) {
		return errors.New("to.file needs {{cycle}} or {{date}}: each run of an incremental export has other rows, " +
			"and would replace the last one's")
	}
	if e.job.Attempt > 1 {
		if err := files.Sweep(ctx, e.files.location, e.files.names.part(1), e.files.names.manifest); err != nil {
			return err
		}
	}
	err := files.Retry(ctx, func() error {
		if len(e.files.parts) > 0 {
			e.logf("The connection broke, so the export starts again.")
			e.files.discard(ctx)
		}
		e.counts, e.warnings = jobs.RowCounts{}, nil
		query, err := e.chooseRows(ctx)
		if err != nil {
			return err
		}
		return e.db.Read(ctx, func(reader warehouse.Reader) error { return e.draft(ctx, reader, query) })
	})
	switch {
	case err != nil && e.From.Table != "":
		return warehouse.ExplainCase(ctx, e.db, e.from, err)
	case err != nil:
		return err
	case e.watermark != nil:
		return e.watermark.advance(ctx, func() error { return e.files.publish(ctx, e.columns) })
	case e.counts.Loaded == 0 && !e.AllowEmpty:
		return fmt.Errorf("%s gave no rows; set allow_empty to write an empty file", e.from)
	}
	return e.files.publish(ctx, e.columns)
}

// draft writes the rows of one snapshot to hidden files.
func (e *export) draft(ctx context.Context, reader warehouse.Reader, query string) error {
	source, err := reader.Query(ctx, query)
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", e.from, err)
	}
	defer source.Close()
	if err := e.chooseColumns(source.Columns()); err != nil {
		return err
	}
	w, err := newWriter(ctx, e.files, e.format, e.columns)
	if err != nil {
		return err
	}
	defer w.abort()
	values := source.Values
	if lender, ok := source.(warehouse.Lender); ok {
		values = lender.Lend
	}
	for source.Next() {
		if err := e.take(source, values(), w); err != nil {
			return err
		}
	}
	if err := source.Close(); err != nil {
		return fmt.Errorf("cannot read %s: %w", e.from, err)
	}
	return w.finishPart()
}

func (e *export) take(source warehouse.Rows, values []*string, w *writer) error {
	e.counts.Read++
	if e.counts.Read%4096 == 0 {
		e.job.Progress(jobs.Progress{Rows: e.counts.Read})
	}
	if e.watermark != nil {
		if fresh, err := e.watermark.admit(values); !fresh {
			e.counts.Filtered++
			return err
		}
	}
	w.sourceRow = e.counts.Read
	for i, c := range e.columns {
		if err := c.fill(&w.cells[i], values[c.at], source); err != nil {
			return w.refusal(i, warehouse.Text(values[c.at]), err.Error())
		}
	}
	e.counts.Loaded++
	if e.warnings == nil && w.looksBlank() {
		e.warnings = []string{
			fmt.Sprintf("row %d is NULL in every column, so a load would skip it as a blank row", e.counts.Read),
		}
	}
	return w.writeRow()
}

func (e *export) success(result jobs.Result) jobs.Result {
	result.Rows = &e.counts
	result.Warnings = e.warnings
	result.Totals = sums(e.columns, e.files.parts...)
	for _, p := range e.files.parts {
		result.Outputs = append(result.Outputs,
			jobs.Input{Connection: e.To.Connection, File: p.name, Size: p.size, SHA256: p.sha256})
	}
	to := e.files.parts[0].name
	if len(e.files.parts) > 1 {
		to = steps.Count(int64(len(e.files.parts)), "file") + " like " + to
	}
	result.Summary = fmt.Sprintf("exported %s to %s",
		steps.Count(e.counts.Loaded, "row"), steps.Place(e.To.Connection, to))
	return result
}

func (e *export) logf(format string, args ...any) { fmt.Fprintf(e.job.Log, format+"\n", args...) }

// rollBack removes the step's files, unless they may be another cycle's by now.
func (e *export) rollBack(ctx context.Context, result jobs.Result) (jobs.Result, error) {
	undone := steps.ForUndo(e.job)
	old, err := namesOf(e.To, undone.Macros)
	switch {
	case err != nil:
	case e.files.sharesNames(undone):
		result.Summary = "left " + old.String() + ", which other cycles write too"
	case e.Incremental != nil:
		result.Summary = "removed " + old.String() + ", and moved the watermark back"
		err = newHistory(e.db, e.job).retreat(ctx, func() error { return e.files.withdraw(ctx, old, 0) })
	default:
		result.Summary = "removed " + old.String()
		err = e.files.withdraw(ctx, old, 0)
	}
	result.Undone = err == nil
	if err != nil {
		result.Summary = ""
	}
	return result, err
}
