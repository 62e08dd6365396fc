package audit

import (
	"context"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
)

// countQueried stands in for the subjects of an audit that names no table, so that such an audit, too, waits for a
// person when there is nothing to check. It counts the rows of the first table of each query.
func (a *audit) countQueried(ctx context.Context) []jobs.AuditedTable {
	counted := []jobs.AuditedTable{}
	for _, c := range a.checks {
		for _, q := range c.queries {
			audited, from, ok := a.firstTable(ctx, c, q)
			if !ok || slices.ContainsFunc(counted, func(known jobs.AuditedTable) bool {
				return known.Table == audited.Table && known.Where == audited.Where
			}) {
				continue
			}
			// A table that cannot be read is for the check to report.
			if rows, err := q.count(ctx, from); err == nil {
				audited.Rows = rows
				counted = append(counted, audited)
			}
		}
	}
	return counted
}

// firstTable narrows the table to this cycle's rows, if the query goes by them or the group appends them. It gives
// false for a list of faults, which is meant to be empty: the results of a match, or a table of which every row is bad.
func (a *audit) firstTable(ctx context.Context, c *check, q query) (audited jobs.AuditedTable, from string, ok bool) {
	mentions := sqltext.Mentions(q.Text, q.dialect.Engine)
	names := sqltext.Names(q.Text, q.dialect.Engine)
	if len(mentions) == 0 || c.listsBadRows() && !slices.ContainsFunc(names, func(name string) bool {
		return slices.Contains(filteringWords, name)
	}) {
		return audited, "", false
	}
	audited.Table = mentions[0].Table
	table, err := q.reader.Describe(ctx, audited.Table)
	writer := a.writerOf(q, audited.Table)
	if err != nil || writer != nil && !writer.Copied {
		return audited, "", false
	}
	cycle := q.dialect.Text(a.job.ID.Cycle)
	byCycle := slices.Contains(names, steps.CycleStamp) && strings.Contains(q.Text, "'"+a.job.ID.Cycle+"'") ||
		writer != nil && !writer.Mode.Merges()
	if stamp, stamped := table.Column(steps.CycleStamp); stamped && byCycle {
		audited.Where = stamp.Name + " = " + cycle
		return audited, "from " + table.SQL + " where " + q.dialect.Quote(stamp.Name) + " = " + cycle, true
	}
	return audited, "from " + table.SQL, true
}

var filteringWords = []string{"where", "having", "join", "except", "minus"}

// writerOf finds the load or match of the audit's group that fills a table, if there is one.
func (a *audit) writerOf(q query, table string) *spec.Fill {
	group := a.job.Project.Groups[a.job.ID.Group]
	if group == nil {
		return nil
	}
	for _, step := range group.Steps {
		if fill := step.Traits().Fills; fill != nil {
			name, _ := a.job.Macros.Name(fill.Table) // with parameters of its own, it is taken for another table
			if strings.EqualFold(q.dialect.Bare(name), q.dialect.Bare(table)) {
				return fill
			}
		}
	}
	return nil
}
