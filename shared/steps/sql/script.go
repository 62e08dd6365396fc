package sql

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// maxExcerpt is how many characters of a statement name it in the log and in errors.
const maxExcerpt = 60

type script []statement

type statement struct {
	// line is where the statement starts, and place words a line of its script.
	line  int
	place func(line int) string
	// name gives its number and its first words.
	name string
	sql  string
}

// failure names the line of the fault or, if the database does not say, that of the statement's start.
func (s statement) failure(err error) error {
	within, _ := warehouse.LineOfFault(err, s.sql)
	return fmt.Errorf("%s: %s: %w", s.place(s.line+max(within, 1)-1), s.name, err)
}

// prepare splits text before it expands macros, so that lines are numbered as the user wrote them.
// The text is that of file or, with no file, of key.
func prepare(job jobs.Job, dialect warehouse.Dialect, text, file, key string) (script, error) {
	place := func(line int) string {
		if file != "" {
			return fmt.Sprintf("%s:%d", file, line)
		}
		return fmt.Sprintf("line %d of %s", line, key)
	}
	split := sqltext.Split
	if job.Step.Transactional() {
		split = sqltext.SplitTransaction
	}
	written, err := split(text, dialect.Engine)
	if fault, ok := errors.AsType[*sqltext.Error](err); ok {
		return nil, fmt.Errorf("%s: %s", place(fault.Line), fault.Message)
	}
	prepared := make(script, len(written))
	for i, one := range written {
		prepared[i] = statement{line: one.Line, place: place, name: fmt.Sprintf("statement %d (%s)", i+1, excerpt(one.Text))}
		if prepared[i].sql, err = job.Macros.SQL(one.Text, dialect.Engine, dialect.Text); err != nil {
			return nil, prepared[i].failure(err)
		}
	}
	return prepared, err
}

func excerpt(sql string) string {
	var words []rune
	for word := range strings.FieldsSeq(sql) {
		words = append(words, []rune(" "+word)...)
		if len(words) > maxExcerpt+1 {
			return string(words[1:maxExcerpt]) + "…"
		}
	}
	return strings.TrimSpace(string(words))
}

// run logs each statement whole as it begins and briefly as it ends, and returns how many rows they changed.
func (s script) run(ctx context.Context, writer warehouse.Writer, log io.Writer) (int64, error) {
	var total int64
	for _, one := range s {
		fmt.Fprintf(log, "%s;\n", one.sql)
		start := time.Now()
		changed, err := writer.Exec(ctx, one.sql)
		if err != nil {
			return total, one.failure(err)
		}
		total += changed
		fmt.Fprintf(log, "%s: %s: %s changed in %s\n", one.place(one.line), one.name, steps.Count(changed, "row"),
			time.Since(start).Round(time.Millisecond))
	}
	return total, nil
}

// record notes in a result what the script did.
func (s script) record(result *jobs.Result, changed int64) {
	result.Changed = &changed
	result.Summary = fmt.Sprintf("%s, %s changed", steps.Count(int64(len(s)), "statement"), steps.Count(changed, "row"))
}
