package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/warehouse"
)

// A table that Weir made follows the columns of a model, or of a load with new_columns: add. It always gains a new column,
// and a wider type. Only for a model does it lose a column, or take a type that may not hold its values, and only while a
// replace has it empty.

// reshape is how a table must change.
type reshape struct {
	// widened and retyped have their new types. Only widened ones are sure to hold the old values.
	added, widened, retyped, removed []warehouse.Column
}

func (r reshape) isEmpty() bool {
	return len(r.added)+len(r.widened)+len(r.retyped)+len(r.removed) == 0
}

// describe has a sentence for each change to a table, which is given as it was before.
func (r reshape) describe(name string, table warehouse.Table) (changes []string) {
	say := func(format string, args ...any) {
		changes = append(changes, "the table "+name+" "+fmt.Sprintf(format, args...))
	}
	for _, column := range r.added {
		say("gains the column %s (%s)", column.Name, cmp.Or(column.Native, "of any type"))
	}
	for _, column := range slices.Concat(r.widened, r.retyped) {
		was, _ := table.Column(column.Name)
		say("changes the column %s from %s to %s", column.Name, was.Native, column.Native)
	}
	for _, column := range r.removed {
		say("loses the column %s", column.Name)
	}
	return changes
}

// emptiesTable tells whether the table is empty at some moment of a transaction that could also alter it.
func (t *Target) emptiesTable() bool {
	return t.step.Mode == spec.Replace && t.where == "" && !t.dialect.DDLCommits
}

// Following gives a table as it will be once it has followed some columns.
func (t *Target) Following(table warehouse.Table, wanted []warehouse.Column) (warehouse.Table, error) {
	r, err := t.reshapeFor(table, wanted)
	changed := warehouse.Table{Columns: slices.Concat(r.widened, r.retyped)}
	table.Columns = slices.Concat(table.Columns, r.added)
	for i, column := range table.Columns {
		if now, found := changed.Column(column.Name); found {
			table.Columns[i] = now
		}
	}
	return table, err
}

func (t *Target) reshapeFor(table warehouse.Table, wanted []warehouse.Column) (r reshape, err error) {
	for _, want := range wanted {
		has, found := table.Column(want.Name)
		want.NotNull = false
		if !found {
			r.added = append(r.added, want)
			continue
		}
		want.Name = has.Name
		switch wider, widens := t.widen(has, want); {
		case widens:
			r.widened = append(r.widened, wider)
		case !t.step.Model || t.suits(has, want):
		case t.emptiesTable():
			r.retyped = append(r.retyped, want)
		default:
			return r, t.refuseRetype(has, want)
		}
	}
	for _, has := range table.Columns {
		_, stays := warehouse.Table{Columns: wanted}.Column(has.Name)
		if !stays && t.step.Model && t.emptiesTable() && !steps.IsStamp(has.Name) && !has.HasDefault && !has.Generated {
			r.removed = append(r.removed, has)
		}
	}
	return r, nil
}

// suits tells whether a column can stay as it is. Each value is still checked against it.
func (t *Target) suits(has, want warehouse.Column) bool {
	switch {
	case takesAll(has, want):
		return true
	// Where the values show an expression's type, it may differ from one day to the next.
	case t.dialect.NoLimits && has.Type.Kind != rows.Int:
		return has.Type.Kind.Numeric() && want.Type.Kind.Numeric() && want.Type.Kind != rows.Decimal
	}
	// A key's column has a type that can be indexed.
	return has.Type.Kind == want.Type.Kind && (t.isKey(has) || has.Type == want.Type && has.Type.Kind != rows.Other)
}

// RefuseToAdd is the error for columns that a table which Weir did not make would have to gain.
func (t *Target) RefuseToAdd(source string, columns []warehouse.Column) error {
	return fmt.Errorf("%s has %s, which the table %s lacks, so nothing was loaded. Weir alters only a table that it made, "+
		"so first run: %s", source, steps.Shorten(strings.Join(steps.ColumnNames(columns), ", ")), t.table,
		strings.Join(t.adding(t.dialect.Table(t.table), columns), "; "))
}

func (t *Target) adding(table string, columns []warehouse.Column) (statements []string) {
	for _, column := range columns {
		statements = append(statements, "alter table "+table+" add "+t.dialect.Definitions([]warehouse.Column{column}))
	}
	return statements
}

func (t *Target) refuseRetype(has, want warehouse.Column) error {
	way := "change the column's type in the table"
	if retype := t.dialect.Reshaping.Retype; retype != nil {
		way = "convert them with: " +
			strings.Join(retype(t.dialect.Table(t.table), t.dialect.Quote(has.Name), want.Native), "; ")
	}
	return fmt.Errorf("the model now gives %s as %s, and %s has rows in which it is %s, so nothing was loaded. "+
		"Cast it back in the SELECT, or give it another name there, or %s", has.Name, want.Native, t.table, has.Native, way)
}

// Foresee lets an append publish beside others, if rows of this shape leave the table's columns as they are.
func (t *Target) Foresee(table warehouse.Table, shape Shape) {
	r, err := t.reshapeFor(table, shape.stored())
	t.mayAlter = err != nil || !r.isEmpty()
}

// follow alters the table for the shape of some rows.
func (t *Target) follow(ctx context.Context, to *openTable, shape Shape) error {
	r, err := t.reshapeFor(to.target, shape.stored())
	if r.isEmpty() || err != nil {
		return err
	}
	change := func() error { return t.rebuild(ctx, to, r) }
	if t.dialect.NoLimits && len(r.widened) > 0 {
		// A whole number that becomes a float is another value to a digest.
		err = to.book.Anywhere(ctx, change)
	} else {
		err = change()
	}
	if err != nil {
		return fmt.Errorf("cannot change the columns of %s, so nothing was loaded: %w", t.table, err)
	}
	before := to.target
	if to.target, err = to.tx.Describe(ctx, t.table); err != nil {
		return err
	}
	// The database has its own way to spell a type.
	for _, changed := range [][]warehouse.Column{r.added, r.widened, r.retyped} {
		for i := range changed {
			changed[i], _ = to.target.Column(changed[i].Name)
		}
	}
	to.altered = r.describe(t.table, before)
	if err := t.history.NoteAltered(ctx, to.tx, before, r.widened); err != nil {
		return err
	}
	to.book, err = digests.Open(ctx, to.tx, t.job, to.target)
	return err
}

func (t *Target) rebuild(ctx context.Context, to *openTable, r reshape) error {
	d, table := t.dialect, to.target.SQL
	var statements []string
	for _, column := range slices.Concat(r.retyped, r.removed) {
		statements = append(statements, "alter table "+table+" drop column "+d.Quote(column.Name))
	}
	statements = append(statements, t.adding(table, slices.Concat(r.retyped, r.added))...)
	widener, inPlace := to.tx.(warehouse.Widener)
	for _, column := range r.widened {
		if inPlace {
			t.logf("The column %s becomes %s.", column.Name, column.Native)
			if err := widener.Widen(ctx, table, column); err != nil {
				return err
			}
		} else {
			statements = append(statements, d.Reshaping.Retype(table, d.Quote(column.Name), column.Native)...)
		}
	}
	if len(statements) == 0 {
		return nil
	}
	t.logf("The columns have changed:\n%s;", strings.Join(statements, ";\n"))
	alter := func() error { return t.alter(ctx, to.tx, statements...) }
	if len(statements) == len(r.added) {
		return alter()
	}
	return warehouse.Rebuild{Table: table, Change: alter, Remade: steps.ViewQueries(t.job, d), Logf: t.logf}.Run(ctx, to.tx)
}

// follows tells whether a table follows the step's columns. For a model, it refuses a view in the table's place.
func (t *Target) follows(ctx context.Context, reader warehouse.Reader, table warehouse.Table) (made bool, err error) {
	if !t.job.Step.Traits().Fills.FollowsColumns {
		return false, nil
	}
	if t.history != nil {
		if made, err = t.history.Made(ctx, reader, table); made || err != nil {
			return made, err
		}
	}
	if !t.step.Model {
		return false, nil
	}
	view, err := warehouse.IsView(ctx, reader, table)
	if view {
		err = fmt.Errorf("%s is a view, and the model is now a table. First remove it with: drop view %[1]s", t.table)
	}
	return false, err
}
