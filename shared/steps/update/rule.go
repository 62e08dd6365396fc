package update

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// rule is one of a step's rules, with its table described and its macros expanded.
type rule struct {
	dialect warehouse.Dialect
	// name is the table as the user wrote it.
	name        string
	table       warehouse.Table
	where       string
	assignments []assignment
}

type assignment struct {
	column warehouse.Column
	// written is the value as in the definition, and value as SQL.
	written, value string
}

func compile(
	ctx context.Context, tx warehouse.Tx, macros calendar.Macros, written UpdateRule, confined string,
) (r rule, err error) {
	r.dialect, r.where = tx.Dialect(), "1 = 1"
	if r.name, err = macros.Name(written.Table); err != nil {
		return r, err
	}
	if r.table, err = tx.Describe(ctx, r.name); err != nil {
		return r, fmt.Errorf("%s: %w", r.name, err)
	}
	for _, where := range []string{confined, written.Where} {
		if where, err = steps.Bracketed(macros, r.dialect, where); err != nil {
			return r, fmt.Errorf("where: %w", err)
		} else if where != "" {
			r.where += " and " + where
		}
	}
	for _, name := range written.Columns() {
		a := assignment{value: "null"}
		if a.column, err = steps.ColumnOf(r.table, r.name, name); err != nil {
			return r, err
		}
		if value := written.Set[name]; value != nil {
			a.written = string(*value)
			if a.value, err = steps.Bracketed(macros, r.dialect, a.written); err != nil {
				return r, fmt.Errorf("%s: %w", name, err)
			}
		}
		if a.isExact() {
			if a.value, err = steps.Exact(tx, a.value); err != nil {
				return r, err
			}
		}
		r.assignments = append(r.assignments, a)
	}
	if r.dialect.AssignsInOrder {
		err = r.putReadersFirst()
	}
	return r, err
}

func (a assignment) isExact() bool {
	return a.column.Type.Kind == rows.Int || a.column.Type.Kind == rows.Decimal
}

// putReadersFirst makes each value see the old row on an engine that assigns from left to right.
func (r *rule) putReadersFirst() error {
	waiting := r.assignments
	for r.assignments = nil; len(waiting) > 0; {
		free := slices.IndexFunc(waiting, func(a assignment) bool {
			return !slices.ContainsFunc(waiting, func(other assignment) bool {
				return other.column.Name != a.column.Name && r.mentions(other.value, a.column)
			})
		})
		if free < 0 {
			return fmt.Errorf("%s and other columns are set from each other, which %s cannot do in one statement; "+
				"use an sql step", waiting[0].column.Name, sqltext.EngineNamed(r.dialect.Engine).Title)
		}
		r.assignments = append(r.assignments, waiting[free])
		waiting = slices.Delete(waiting, free, free+1)
	}
	return nil
}

func (r *rule) mentions(sql string, column warehouse.Column) bool {
	for token := range sqltext.Tokens(sql, r.dialect.Engine) {
		if (token.Kind == sqltext.Word || token.Kind == sqltext.QuotedName) &&
			strings.EqualFold(r.dialect.Stored(token.Text), column.Name) {
			return true
		}
	}
	return false
}

// run leaves alone the rows that already have the new values, and does not count them.
func (r *rule) run(ctx context.Context, tx warehouse.Tx) (int64, error) {
	var set, same []string
	for _, a := range r.assignments {
		if err := r.checkFits(ctx, tx, a); err != nil {
			return 0, err
		}
		column := r.dialect.Quote(a.column.Name)
		set = append(set, column+" = "+a.value)
		if a.value == "null" {
			same = append(same, column+" is null")
		} else {
			same = append(same, r.dialect.Same(column, a.value, a.column))
		}
	}
	changed, err := tx.Exec(ctx, fmt.Sprintf("update %s set %s where %s and not (%s)",
		r.table.SQL, strings.Join(set, ", "), r.where, strings.Join(same, " and ")))
	return changed, r.explain(err)
}

// checkFits finds a value that the database would round or cut without a word.
func (r *rule) checkFits(ctx context.Context, tx warehouse.Tx, a assignment) (err error) {
	// This gives a quoted constant the column's type.
	value := fmt.Sprintf("(case when 1 = 0 then %s else %s end)", r.dialect.Quote(a.column.Name), a.value)
	var misfit, advice string
	switch t := a.column.Type; {
	case a.value == "null":
		return nil
	case t.Kind == rows.Int || t.Kind == rows.Decimal && t.Precision > 0:
		shifted, err := steps.Exact(tx, value+" * 1"+strings.Repeat("0", t.Scale))
		if err != nil {
			return err
		}
		misfit = shifted + " <> floor(" + shifted + ")"
		advice = fmt.Sprintf("write round(%s, %d)", a.written, t.Scale)
	case t.Kind == rows.Date && !r.dialect.TimesAreText:
		misfit, advice = value+" <> cast("+value+" as date)", "cast it to a date"
	case t.Kind == rows.Text && t.Length > 0 && r.dialect.NoLimits:
		misfit = fmt.Sprintf("length(%s) > %d", value, t.Length)
		advice = "shorten it"
	default:
		return nil
	}
	found, err := warehouse.All(ctx, tx,
		r.dialect.Limit(fmt.Sprintf("select %s from %s where %s and %s", value, r.table.SQL, r.where, misfit), 1))
	if err != nil || len(found) == 0 {
		return r.explain(err)
	}
	return fmt.Errorf("%.60s does not fit %s, which is %s; %s",
		warehouse.Text(found[0][0]), a.column.Name, a.column.Native, advice)
}

var wordsOnly = regexp.MustCompile(`^[\pL_][\pL\pN_ ]*$`)

// explain adds the likeliest cause of an error: text that lacks its quotes.
func (r *rule) explain(err error) error {
	for _, a := range r.assignments {
		_, isColumn := r.table.Column(a.written)
		if err != nil && !isColumn && wordsOnly.MatchString(a.written) &&
			strings.Contains(strings.ToLower(err.Error()),
				strings.ToLower(a.written[strings.LastIndexByte(a.written, ' ')+1:])) {
			return fmt.Errorf(`%w. A value is SQL: for text, write %s: "'%s'"`, err, a.column.Name, a.written)
		}
	}
	return err
}
