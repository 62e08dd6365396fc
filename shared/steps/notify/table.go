package notify

import (
	"context"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// maxCell is the most characters shown of a value.
	maxCell = 200
	// maxBytes keeps a message within what every kind of channel takes.
	maxBytes = 100_000
)

// table is the start of a query's result.
type table struct {
	// lines are the heading and then the rows that are shown, with tabs between their cells.
	lines []string
	count int64
}

func query(ctx context.Context, site steps.Site, job jobs.Job) (found table, err error) {
	definition := job.Step.Definition.(*Notify)
	db, err := site.Database(ctx, definition.Connection)
	if err != nil {
		return found, err
	}
	dialect := db.Dialect()
	statement, err := sqltext.Query(definition.Query, dialect.Engine)
	if err != nil {
		return found, err
	}
	sql, err := job.Macros.SQL(statement.Text, dialect.Engine, dialect.Text)
	if err != nil {
		return found, err
	}
	err = db.Read(ctx, func(reader warehouse.Reader) error {
		result, err := reader.Query(ctx, sql)
		if err != nil {
			return err
		}
		found = read(result, definition.Limit, sight.HiddenFrom(job.Project, job.Step))
		return result.Close()
	})
	return found, err
}

// read keeps the first rows of a result, and goes on through the rest to count them.
func read(result warehouse.Rows, limit int, hidden sight.Hidden) (t table) {
	columns := result.Columns()
	heading, widths := make([]*string, len(columns)), make([]int, len(columns))
	for i := range columns {
		heading[i] = &columns[i].Name
	}
	// add returns the most bytes that a line takes once it is aligned.
	add := func(values []*string) (lineBytes int) {
		cells := make([]string, len(values))
		for i, value := range values {
			cells[i] = cell(value)
			widths[i] = max(widths[i], len(cells[i]))
			lineBytes += widths[i] + 2
		}
		t.lines = append(t.lines, strings.Join(cells, "\t"))
		return lineBytes
	}
	add(heading)
	for result.Next() {
		t.count++
		if t.count > int64(limit) {
			continue
		}
		values := result.Values()
		hidden.Values(steps.ColumnNames(columns), values)
		if add(values)*len(t.lines) > maxBytes {
			t.lines, limit = t.lines[:len(t.lines)-1], 0
		}
	}
	return t
}

// cell keeps a value on its line, so that it cannot pass for another row.
func cell(value *string) string {
	if value == nil {
		return "NULL"
	}
	text := fmt.Sprintf("%.*s", maxCell, *value)
	if len(text) < len(*value) {
		text += "…"
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.IsSpace(r) {
			return ' '
		}
		return r
	}, text)
}

func (t table) extent() string {
	if shown := len(t.lines) - 1; int64(shown) < t.count {
		return fmt.Sprintf("the first %d of %s", shown, steps.Count(t.count, "row"))
	}
	return steps.Count(t.count, "row")
}

func (t table) String() string {
	var text strings.Builder
	aligned := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(aligned, strings.Join(t.lines, "\n"))
	_ = aligned.Flush() // a Builder cannot fail
	return text.String() + "(" + t.extent() + ")"
}
