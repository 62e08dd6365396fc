package publish

import (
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

// A table that a model made follows the model's columns. It always gains a new column, and a wider type. It loses a
// column, or takes a type that may not hold its values, only while a replace has it empty.

// reshape is how a table must change.
type reshape struct {
	// widened and retyped have their new types. Only widened ones are sure to hold the old values.
	added, widened, retyped, removed []warehouse.Column
}

func (r reshape) isEmpty() bool {
	return len(r.added)+len(r.widened)+len(r.retyped)+len(r.removed) == 0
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
		switch canRetype := t.dialect.Reshaping.Retype != nil; {
		case t.suits(has, want):
		case canRetype && t.isWider(want.Type, has.Type):
			r.widened = append(r.widened, want)
		case t.emptiesTable():
			r.retyped = append(r.retyped, want)
		default:
			return r, t.refuseRetype(has, want)
		}
	}
	for _, has := range table.Columns {
		_, stays := warehouse.Table{Columns: wanted}.Column(has.Name)
		if !stays && t.emptiesTable() && !steps.IsStamp(has.Name) && !has.HasDefault && !has.Generated {
			r.removed = append(r.removed, has)
		}
	}
	return r, nil
}

// suits tells whether a column can stay as it is. Each value is still checked against it.
func (t *Target) suits(has, want warehouse.Column) bool {
	isKey := slices.ContainsFunc(t.step.Key, func(name string) bool { return strings.EqualFold(name, has.Name) })
	switch {
	case has.Untyped || want.Untyped || strings.EqualFold(has.Native, want.Native) || has.Type.Holds(want.Type):
		return true
	// Where the values show an expression's type, it may differ from one day to the next.
	case t.dialect.NoLimits && has.Type.Kind != rows.Int:
		return has.Type.Kind.Numeric() && want.Type.Kind.Numeric() && want.Type.Kind != rows.Decimal
	}
	// A key's column has a type that can be indexed.
	return has.Type.Kind == want.Type.Kind && (isKey || has.Type == want.Type && has.Type.Kind != rows.Other)
}

func (t *Target) isWider(want, has rows.Type) bool {
	return want.Holds(has) || t.dialect.NoLimits && has.Kind == rows.Int && want.Kind == rows.Float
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

// follow alters the table for the shape of some rows.
func (t *Target) follow(ctx context.Context, to *openTable, shape Shape) error {
	var wanted []warehouse.Column
	for _, column := range shape.Columns {
		if !column.Carried {
			wanted = append(wanted, column.Column)
		}
	}
	r, err := t.reshapeFor(to.target, wanted)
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
		return fmt.Errorf("cannot change the columns of %s to the model's, so nothing was loaded: %w", t.table, err)
	}
	if to.target, err = to.tx.Describe(ctx, t.table); err != nil {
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
	for _, column := range slices.Concat(r.retyped, r.added) {
		statements = append(statements, "alter table "+table+" add "+d.Definitions([]warehouse.Column{column}))
	}
	for _, column := range r.widened {
		statements = append(statements, d.Reshaping.Retype(table, d.Quote(column.Name), column.Native)...)
	}
	t.logf("The model's columns have changed:\n%s;", strings.Join(statements, ";\n"))
	alter := func() error { return t.alter(ctx, to.tx, statements...) }
	if len(statements) == len(r.added) {
		return alter()
	}
	return warehouse.Rebuild{Table: table, Change: alter, Remade: steps.ViewQueries(t.job, d), Logf: t.logf}.Run(ctx, to.tx)
}

// follows tells whether a table is one that the model made, and refuses a view in its place.
func (t *Target) follows(ctx context.Context, reader warehouse.Reader, table warehouse.Table) (made bool, err error) {
	if !t.job.Step.Traits().Fills.FollowsColumns {
		return false, nil
	}
	if t.history != nil {
		if made, err = t.history.Made(ctx, reader, table); made || err != nil {
			return made, err
		}
	}
	view, err := warehouse.IsView(ctx, reader, table)
	if view {
		err = fmt.Errorf("%s is a view, and the model is now a table. First remove it with: drop view %[1]s", t.table)
	}
	return false, err
}
