package warehouse

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Reshaping holds what differs between engines in changing a table's columns, or a view. Every argument is SQL.
type Reshaping struct {
	// Retype gives the statements that change a column's type and keep its values. Without it, no type is changed.
	Retype func(table, column, native string) []string
	// ReplaceView starts a statement that makes a view, or changes one and keeps its grants. Without it, the view is
	// dropped and made again.
	ReplaceView string
	// ViewText gives a query of the SQL that a view has. It returns no row if there is no such view.
	ViewText func(view string) string
	// Views is for an engine on which views stand in the way of such changes. It gives a query of the statements that
	// would make again each view that is built on a table or view, and that view itself. A row has the view's name and
	// one statement. Each view comes after those that it is built on, and starts with its CREATE. One that could not
	// be made again whole has a NULL in place of its statements.
	Views func(table string) string
}

// Widener is a Tx on an engine whose Retype would move the column to the table's end.
type Widener interface {
	// Widen gives a column, in its place, a type that holds all its values. It sets off no trigger.
	Widen(ctx context.Context, table string, wider Column) error
}

// IsView tells whether a table that has been described is one.
func IsView(ctx context.Context, reader Reader, table Table) (bool, error) {
	d := reader.Dialect()
	all, err := All(ctx, reader, d.Tables)
	for _, row := range all {
		if Text(row[2]) != "1" || Text(row[1]) != d.Bare(table.SQL) {
			continue
		}
		name := d.Quote(*row[1])
		if schema := Text(row[0]); schema != "" {
			name = d.Quote(schema) + "." + name
		}
		view, err := Find(ctx, reader, name)
		if err != nil || view != nil && view.SQL == table.SQL {
			return true, err
		}
	}
	return false, err
}

// savedView has the statements that make a view again: its CREATE, and then its grants and the like.
type savedView struct {
	name       string
	statements []string
}

// Rebuild describes a change to a table or view, for which the views that are built on it are dropped and made again.
type Rebuild struct {
	// Table is SQL.
	Table string
	// Change is called while those views are gone. If Table is a view it is gone too, and Change must create it.
	Change func() error
	// Remade gives the query from which a step makes a view, if one does. A view that no longer fits is made from that
	// query, or else stays away until its step.
	Remade func(view string) (query string)
	// Logf writes a line to the step's log.
	Logf func(format string, args ...any)
}

// Run does the change.
func (r Rebuild) Run(ctx context.Context, tx Tx) error {
	views, fixed, err := r.save(ctx, tx)
	if err != nil {
		return err
	}
	if err := r.changeWithout(ctx, tx, views); err != nil {
		if len(fixed) > 0 {
			err = fmt.Errorf("%w. Weir does not set aside a view that is materialized, or has triggers, rules or grants on "+
				"columns. Drop %s, run the step, and create that again", err, strings.Join(fixed, " and "))
		}
		return err
	}
	var left []string
	for _, view := range views {
		if view.name == r.Table {
			view.statements[0] = ""
		}
		restore := func() error { return view.restore(ctx, tx) }
		err, query := Attempt(ctx, tx, restore), r.Remade(view.name)
		remade := query != "" && view.name != r.Table
		if err != nil && remade {
			r.Logf("Until now, the view %s was:\n%s", view.name, view.statements[0])
			view.statements[0] = "create view " + view.name + " as " + query
			err = Attempt(ctx, tx, restore)
		}
		switch {
		case err == nil:
		case ctx.Err() != nil || errors.Is(err, ErrLost):
			return err
		case remade && !slices.ContainsFunc(view.statements, isGrant):
			left = append(left, view.name)
			if err := ExecAll(ctx, tx, "drop view if exists "+view.name); err != nil {
				return err
			}
		default:
			return fmt.Errorf("the view %s would no longer work: %w. Keep what it reads, or first remove it with: "+
				"drop view %[1]s", view.name, err)
		}
	}
	if len(left) > 0 {
		r.Logf("These views no longer fit, and are gone until their own steps: %s", strings.Join(left, ", "))
	}
	return nil
}

func (r Rebuild) changeWithout(ctx context.Context, tx Tx, views []savedView) error {
	for _, view := range slices.Backward(views) {
		if err := ExecAll(ctx, tx, "drop view "+view.name); err != nil {
			return fmt.Errorf("cannot set the view %s aside: %w", view.name, err)
		}
	}
	return r.Change()
}

func isGrant(statement string) bool { return strings.HasPrefix(statement, "grant ") }

// save also names the views that must stay where they are.
func (r Rebuild) save(ctx context.Context, tx Tx) (views []savedView, fixed []string, err error) {
	query := tx.Dialect().Reshaping.Views
	if query == nil {
		return nil, nil, nil
	}
	found, err := All(ctx, tx, query(r.Table))
	for _, row := range found {
		if row[1] == nil {
			fixed = append(fixed, *row[0])
			continue
		}
		if len(views) == 0 || views[len(views)-1].name != *row[0] {
			views = append(views, savedView{name: *row[0]})
		}
		last := &views[len(views)-1]
		last.statements = append(last.statements, *row[1])
	}
	return views, slices.Compact(fixed), err
}

func (v savedView) restore(ctx context.Context, tx Tx) error {
	if create := v.statements[0]; create != "" {
		if err := ExecAll(ctx, tx, create); err != nil {
			return err
		}
	}
	// The view must not gain the grants that a new one gets by default.
	if hider, ok := tx.(hider); ok {
		if err := hider.Hide(ctx, v.name); err != nil {
			return err
		}
	}
	// Not every engine reads a view's query when it is created.
	if _, err := Any(ctx, tx, v.name, "1 = 0"); err != nil {
		return err
	}
	return ExecAll(ctx, tx, v.statements[1:]...)
}

// Attempt does work that may fail without spoiling the transaction.
func Attempt(ctx context.Context, tx Tx, work func() error) error {
	if recoverer, ok := tx.(Recoverer); ok {
		return recoverer.Try(ctx, work)
	}
	return work()
}
