package load

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

// fitted is the part of publish.Rows that every source shares.
type fitted struct {
	*load
	plan *plan
}

func (f *fitted) Fit(table warehouse.Table) (_ publish.Shape, err error) {
	if f.plan, err = f.planFor(table); err != nil {
		return publish.Shape{}, err
	}
	shape := publish.Shape{Source: f.from, Columns: f.plan.published(), Key: f.plan.key, Kind: f.plan.kind, Order: f.plan.order}
	for i, at := range f.plan.totals {
		shape.Totals = append(shape.Totals, publish.Total{Name: f.Totals[i], Column: at})
	}
	return shape, nil
}

func (f *fitted) Tally() publish.Tally {
	tally := publish.Tally{Loaded: f.tally.Loaded, Spared: f.tally.Spared, Keyless: f.tally.Keyless, Groups: f.groups}
	for i := range f.Totals {
		tally.Sums = append(tally.Sums, f.tally.sum(i))
	}
	return tally
}

func (f *fitted) Report() (report publish.Report, err error) {
	memo, watermark := extracts.Memo{Shape: f.shape}, ""
	if f.extraction != nil && f.extraction.increment != nil {
		watermark = f.extraction.increment.conclude(&memo)
	}
	report.Result, report.Remarks = f.result(cmp.Or(f.plan, &plan{}))
	report.Result.Watermark = watermark
	report.Memo, err = json.Marshal(memo)
	return report, err
}

// result accounts for the rows that have been read. remarks end a sentence that says how many were loaded.
func (l *load) result(p *plan) (result engine.Result, remarks string) {
	t := &l.tally
	result = engine.Result{
		Rows:   &engine.RowCounts{Read: t.Read, Loaded: t.Loaded, Rejected: t.Rejected, Filtered: t.Filtered},
		Inputs: l.inputs(), Source: l.sourceName(), Warnings: l.source.Warnings,
	}
	if t.Rejected > 0 {
		remarks += ", and rejected " + humanize.Comma(t.Rejected)
	}
	if t.Filtered > 0 {
		remarks += ", and filtered out " + humanize.Comma(t.Filtered)
	}
	l.reportLookups(&result)
	if t.Blank > 0 {
		result.Warnings = append(result.Warnings, fmt.Sprintf("skipped %s with nothing in any field", steps.Count(t.Blank, "row")))
	}
	if len(p.totals) > 0 {
		result.Totals = map[string]string{}
	}
	for i, at := range p.totals {
		result.Totals[l.Totals[i]] = t.sum(i).Text(p.columns[at].read.Type.Scale)
	}
	return result, remarks
}

// streamed are the rows of files, or of an extraction.
type streamed struct{ fitted }

func (s *streamed) Open(_ context.Context, _ warehouse.Tx, table *warehouse.Table) ([]warehouse.Column, error) {
	if len(s.wanted) == 0 {
		// The files lack even a header.
		return nil, s.judge()
	}
	return s.columnsIfMissing(table)
}

func (s *streamed) Insert(ctx context.Context, tx warehouse.Tx, into warehouse.Insertion) error {
	f := s.startFeed(ctx, s.plan, time.Time{})
	defer f.stop()
	return f.insert(ctx, tx, into)
}

// columnsIfMissing gives those of the new table, unless there is a table already.
func (l *load) columnsIfMissing(table *warehouse.Table) ([]warehouse.Column, error) {
	if table != nil {
		return nil, nil
	}
	if l.found.Missing && l.found.Table != nil {
		// The template has them.
		return l.found.Table.Columns, nil
	}
	columns, err := l.newColumns(l.sources)
	if at := slices.IndexFunc(l.wanted, l.isChangeKind); at >= 0 && err == nil {
		columns = slices.Delete(columns, at, at+1)
	}
	return columns, err
}
