package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/held"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Query lends a reader that sees the tables as the audit would leave them, and changes nothing. read is given the
// user's SQL in a form that shows no hidden column.
func Query(
	ctx context.Context, site steps.Site, job jobs.Job, sql string,
	read func(reader warehouse.Reader, sql string) error,
) error {
	job.Log = io.Discard
	s, err := openSession(ctx, site, job)
	if err != nil {
		return err
	}
	s.publishes = false
	connection := job.Step.Audit.Connection
	hiding := reading{hide: job.Hidden}
	err = s.withSources(ctx, []string{connection}, func() (err error) {
		a, err := s.newAudit()
		if err != nil {
			return err
		}
		if len(hiding.hide) > 0 {
			if sql, err = a.withoutHidden(ctx, sql, hiding); err != nil {
				return err
			}
		}
		return read(a.reader, sql)
	})
	return hiding.redact(err)
}

// plainCalls are the words that may come before a bracket in a query at a gate that hides columns. Any other may be a
// function that reads a table by itself.
var plainCalls = strings.Fields(`select distinct where and or not in by having when then else case between like as is over filter any all limit offset
	count sum min max avg total coalesce nullif ifnull cast round abs floor ceil ceiling mod sign greatest least
	lower upper trim ltrim rtrim length char_length len substr substring replace left right concat
	date datetime strftime date_trunc date_part to_char year month day decimal numeric varchar char
	row_number rank dense_rank lag lead`)

// withoutHidden puts the visible columns of a table in the place of its name. Since SQL has many ways to reach a value,
// it takes only a query that names one table, once, and calls no function that it does not know.
func (a *audit) withoutHidden(ctx context.Context, sql string, hiding reading) (string, error) {
	statement, err := sqltext.Query(sql, a.dialect.Engine)
	if err != nil {
		return "", err
	}
	tokens := slices.DeleteFunc(slices.Collect(sqltext.Tokens(statement.Text, a.dialect.Engine)),
		func(t sqltext.Token) bool { return t.Kind == sqltext.Space })
	from, err := findFrom(tokens, hiding)
	if err != nil {
		return "", fmt.Errorf("%w. Since columns are hidden, a query here reads one of the gate's tables, "+
			"with no join or subquery", err)
	}
	name := statement.Text[tokens[from.first].Offset:tokens[from.last].End()]
	table, err := a.gateTable(ctx, name)
	if err != nil {
		return "", err
	}
	for _, hidden := range a.job.Step.Audit.Hidden() {
		if !spec.Hides(a.columnsSeen, hidden) {
			return "", fmt.Errorf("hide names %q and the audit reads no such column, "+
				"so it cannot tell what to leave out%s", hidden, suggest.Hint(hidden, a.columnsSeen))
		}
	}
	visible := slices.DeleteFunc(slices.Clone(table.Columns), func(c warehouse.Column) bool {
		return hiding.hides(c.Name)
	})
	standIn := "(select " + a.dialect.Names(visible, nil) + " from " + table.SQL + ") "
	if !from.aliased {
		standIn += tokens[from.last].Text
	}
	return statement.Text[:tokens[from.first].Offset] + standIn + statement.Text[tokens[from.last].End():], nil
}

// fromClause has the places of the first and last token of a table's name.
type fromClause struct {
	first, last int
	aliased     bool
}

func findFrom(tokens []sqltext.Token, hiding reading) (from fromClause, err error) {
	word := func(i int) string {
		if i >= len(tokens) {
			return ""
		}
		return strings.ToLower(tokens[i].Text)
	}
	if word(0) != "select" {
		return from, errors.New("this is not a SELECT")
	}
	for i, token := range tokens {
		named := token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName
		switch {
		case token.Kind == sqltext.Comment || token.Kind == sqltext.DollarString || strings.Contains(token.Text, `\`):
			return from, errors.New("the query has a comment, a backslash or dollar quotes")
		case named && hiding.hides(sqltext.Squeezed(token.Text)):
			return from, fmt.Errorf("%s is hidden", token.Text)
		case word(i) == "from" && from.first == 0:
			from.first = i + 1
		case i > 0 && slices.Contains([]string{"select", "from", "table", "values", "into"}, word(i)),
			word(i) == "in" && word(i+1) != "(",
			named && word(i+1) == "(" && (!slices.Contains(plainCalls, word(i)) || i > 0 && word(i-1) == "."):
			return from, fmt.Errorf("%s cannot stand there", token.Text)
		}
	}
	if from.first == 0 || from.first == len(tokens) {
		return from, errors.New("the query names no table")
	}
	for from.last = from.first; word(from.last+1) == "." && from.last+2 < len(tokens); {
		from.last += 2
	}
	ends := func(i int) bool {
		return slices.Contains([]string{"", "where", "group", "having", "order", "limit", "offset", "fetch"}, word(i))
	}
	next := from.last + 1
	if word(next) == "as" {
		next++
	}
	from.aliased = !ends(next)
	if from.aliased && (tokens[next].Kind == sqltext.Symbol || !ends(next+1)) {
		return from, errors.New("the query names more than one table")
	}
	return from, nil
}

// gateTable describes a table that the audit checks or holds. A view may show a hidden column under another name.
func (a *audit) gateTable(ctx context.Context, name string) (warehouse.Table, error) {
	wanted, err := a.reader.Describe(ctx, name)
	if err != nil {
		return wanted, fmt.Errorf("%s: %w", name, err)
	}
	var names []string
	for _, job := range append(held.Seen(a.job), a.job) {
		for _, use := range job.Project.Uses(job.Step, job.Macros) {
			if use.Table != "" && (use.Audited || use.Writes) && !slices.Contains(names, use.Table) {
				names = append(names, use.Table)
			}
		}
	}
	found := false
	for _, own := range names {
		if table, err := a.reader.Describe(ctx, own); err == nil {
			a.see(table.Columns)
			found = found || table.SQL == wanted.SQL
		}
	}
	if !found {
		return wanted, fmt.Errorf("since columns are hidden, a query here reads only %s", strings.Join(names, " or "))
	}
	return wanted, nil
}
