package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// maxCells is the most cells that a report may have, with its totals.
const maxCells = 5000

var errTooManyCells = fmt.Errorf("a report may have at most %d cells; use fewer or coarser rows and columns", maxCells)

// report is one report as it runs.
type report struct {
	spec.Report
	reading
}

func (a *audit) planReport(ctx context.Context, definition spec.Report) *report {
	s := a.subject(ctx, a.job.Macros, definition.Table, definition.Where)
	s.readers, s.vital = s.readers+1, true
	return &report{definition, reading{audit: a, macros: a.job.Macros, subject: s, hide: a.job.Step.Audit.Hide}}
}

// fault turns a report's error into a check that erred. That fails the step, since nobody should decide without a
// report that they were meant to see.
func (r *report) fault(err error) jobs.CheckResult {
	return jobs.CheckResult{
		Name: r.Name, Kind: "report", Severity: spec.SeverityReview, Table: r.subject.Table, Status: jobs.CheckErred,
		Message: shorten(r.redact(err).Error()), Rows: []map[string]*string{},
	}
}

func (r *report) run(ctx context.Context) (table jobs.Report, err error) {
	if r.subject.err != nil {
		return table, r.subject.err
	}
	m, err := r.measure(r.Value)
	if err != nil {
		return table, err
	}
	table = jobs.Report{
		Name: r.Name, Table: r.subject.Table, Where: r.subject.Where, Measure: m.name,
		Formula: r.audit.formula(r.Value),
		Rows:    append([]string{}, r.Rows...), Columns: strings.Join(r.Columns, ""),
	}
	if table.Cells, err = r.cells(ctx, m); err != nil {
		return table, err
	}
	r.compare(&table)
	slices.SortFunc(table.Cells, func(a, b jobs.Cell) int {
		return cmp.Or(compareMembers(a.Rows, b.Rows), compareMembers(heading(a), heading(b)))
	})
	for _, cell := range table.Cells {
		if len(cell.Rows) == 0 {
			table.Headings = append(table.Headings, heading(cell)...)
		}
	}
	return table, r.mark(&table)
}

// cells measures each total from the rows themselves, since averages and distinct counts do not add up.
func (r *report) cells(ctx context.Context, m measure) (cells []jobs.Cell, err error) {
	down, err := r.dimensions(r.Rows)
	if err != nil {
		return nil, err
	}
	tops := [][]column{nil}
	if len(r.Columns) > 0 {
		across, err := r.dimensions(r.Columns)
		if err != nil {
			return nil, err
		}
		tops = [][]column{across, nil}
	}
	for depth := len(down); depth >= 0; depth-- {
		for _, across := range tops {
			err := m.each(ctx, slices.Concat(down[:depth], across), maxCells-len(cells), errTooManyCells,
				func(member []string, value *string) {
					cell := jobs.Cell{Rows: member[:depth], Figure: jobs.Figure{Value: value}}
					if across != nil {
						cell.Column = &member[depth]
					}
					cells = append(cells, cell)
				})
			if err != nil {
				return nil, err
			}
		}
	}
	return cells, nil
}

func heading(cell jobs.Cell) []string {
	if cell.Column == nil {
		return nil
	}
	return []string{*cell.Column}
}

// compare adds each cell's earlier values, and the cells that only a baseline has.
func (r *report) compare(table *jobs.Report) {
	key := func(cell jobs.Cell) string { return keyOf(cell.Rows...) + keyOf(heading(cell)...) }
	present := map[string]bool{}
	for _, cell := range table.Cells {
		present[key(cell)] = true
	}
	histories := map[spec.Baseline]history{spec.Previous: {}, spec.LastYear: {}}
	for name, baseline := range r.audit.baselines() {
		for _, earlier := range baseline.Findings.Reports {
			if earlier.Name != r.Name {
				continue
			}
			if why := reshaped(earlier, *table); why != "" {
				table.Uncompared = append(table.Uncompared, "Not compared with "+baseline.Cycle+": "+why)
				continue
			}
			for _, cell := range earlier.Cells {
				histories[name][key(cell)] = cell.Value
				if cell.Value != nil && !present[key(cell)] {
					present[key(cell)] = true
					table.Cells = append(table.Cells, jobs.Cell{Rows: cell.Rows, Column: cell.Column})
				}
			}
		}
	}
	slices.Sort(table.Uncompared)
	for i, cell := range table.Cells {
		table.Cells[i].Figure = compared(cell.Value, key(cell), histories[spec.Previous], histories[spec.LastYear])
	}
}

// reshaped says why the cells of an earlier report mean something else, if they do.
func reshaped(earlier, table jobs.Report) string {
	switch {
	case earlier.Formula != table.Formula:
		return "the formula has changed"
	case !slices.EqualFunc(earlier.Rows, table.Rows, strings.EqualFold) ||
		!strings.EqualFold(earlier.Columns, table.Columns):
		return "the rows or columns have changed"
	}
	return ""
}

// mark finds the cells that have vanished, or moved beyond the report's limits.
func (r *report) mark(table *jobs.Report) error {
	previous, err := r.tolerance(r.Outliers.Previous)
	if err != nil {
		return err
	}
	lastYear, err := r.tolerance(r.Outliers.LastYear)
	if err != nil {
		return err
	}
	table.Limits = spec.Outliers{Previous: spec.Scalar(previous.String()), LastYear: spec.Scalar(lastYear.String())}
	for i := range table.Cells {
		cell := &table.Cells[i]
		beyond := func(limit spec.Tolerance, base *string) bool {
			return base != nil && (cell.Value == nil || !limit.Allows(number(*cell.Value), number(*base)))
		}
		if beyond(previous, cell.Previous) {
			cell.Outlier = append(cell.Outlier, spec.Previous)
		}
		if beyond(lastYear, cell.LastYear) {
			cell.Outlier = append(cell.Outlier, spec.LastYear)
		}
	}
	return nil
}
