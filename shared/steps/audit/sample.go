package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// The caps on one check's sample.
const (
	maxSampleRows  = 100
	maxSampleBytes = 256 << 10
	maxValueBytes  = 1000
	// maxOrder is how many columns decide the order of the rows.
	maxOrder = 32
)

// sample is the first of a check's bad rows.
type sample struct {
	columns, hidden []string
	rows            []map[string]*string
	// positions says where each of columns is in the rows that are added.
	positions []int
	bytes     int
}

// newSample starts a sample of rows with these columns, less those that any audit of the database hides.
func (r reading) newSample(names []string) (s sample) {
	for i, name := range names {
		if r.hides(name) || spec.Hides(r.audit.job.Hidden, name) {
			s.hidden = append(s.hidden, name)
		} else {
			s.columns = append(s.columns, name)
			s.positions = append(s.positions, i)
		}
	}
	s.columns = distinctNames(s.columns)
	return s
}

// add keeps a row, unless the sample is full.
func (s *sample) add(values []*string) {
	if len(s.rows) >= maxSampleRows || s.bytes >= maxSampleBytes || len(s.columns) == 0 {
		return
	}
	row := make(map[string]*string, len(s.columns))
	for i, name := range s.columns {
		value := values[s.positions[i]]
		if value != nil {
			value = new(shorten(*value))
		}
		row[name] = value
		s.bytes += len(name) + len(warehouse.Text(value))
	}
	s.rows = append(s.rows, row)
}

// distinctNames numbers each name that repeats an earlier one.
func distinctNames(names []string) (distinct []string) {
	for i, first := range names {
		if first == "?column?" { // PostgreSQL's name for an expression that has none
			first = fmt.Sprintf("value_%d", i+1)
		}
		name := first
		for repeat := 2; slices.Contains(distinct, name); repeat++ {
			name = fmt.Sprintf("%s_%d", first, repeat)
		}
		distinct = append(distinct, name)
	}
	return distinct
}

// sampleRows reads whole rows of the subject in the order of the table's columns, and shows those in about first.
func (c *check) sampleRows(ctx context.Context, from string, about []column) (sample, error) {
	var shown, order []string
	for _, column := range about {
		if !slices.Contains(shown, column.sql) {
			shown = append(shown, column.sql)
		}
	}
	table := c.subject.described
	for _, column := range table.Columns {
		sql := table.SQL + "." + c.audit.dialect.Quote(column.Name)
		if !slices.Contains(shown[:min(len(shown), len(about))], sql) {
			shown = append(shown, sql)
		}
		if key := c.audit.dialect.SortKey(sql, column); key != "" {
			order = append(order, key)
		}
	}
	return c.sample(ctx, "select "+strings.Join(shown, ", ")+" "+from, order)
}

// sample runs a query with an order and a limit added.
func (c *check) sample(ctx context.Context, query string, order []string) (s sample, err error) {
	joint := " order by "
	for _, key := range order[:min(len(order), maxOrder)] {
		query, joint = query+joint+c.audit.dialect.Ascending(key), ", "
	}
	result, err := c.audit.ask(ctx, c.audit.dialect.Limit(query, maxSampleRows))
	if err != nil {
		return s, err
	}
	for s = c.newSample(steps.ColumnNames(result.Columns())); result.Next(); {
		s.add(result.Values())
	}
	return s, result.Close()
}

// shorten makes a value fit for evidence, and says so if it leaves some out.
func shorten(value string) string {
	if len(value) > maxValueBytes {
		return fmt.Sprintf("%s… (%d bytes in all)", strings.ToValidUTF8(value[:maxValueBytes], ""), len(value))
	}
	return strings.ToValidUTF8(value, "\uFFFD")
}
