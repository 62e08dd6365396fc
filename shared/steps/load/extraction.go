package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// extraction reads a table or query whose rows pass through Weir.
type extraction struct {
	*load
	// origin is the source's database, and its dialect theirs.
	origin warehouse.Database
	theirs warehouse.Dialect
	// described is nil for a query.
	described *warehouse.Table
	primary   []string
	// offered are the source's columns, and selected those that are read.
	offered, selected []warehouse.Column
	// places has the index in selected of each sourced column. naming has those by which a reject names its row.
	places, naming []int
	// increment and paging are nil for a load that has no use for them.
	increment *increment
	paging    *paging
	progress  progress
}

// extracts tells whether a load from a database needs more than that database can do by itself.
func (l *load) extracts() bool {
	from, winner := l.From, l.Winner()
	// MySQL and MariaDB do not number a query's rows in its order.
	byPlace := from.Query != "" && winner != nil && winner.Column == ""
	return from.InDatabase() && (from.Connection != l.To.Connection || byPlace || l.Cleanses() || l.Incremental != nil || len(from.Nulls) > 0 || from.Decimal != "")
}

// runExtraction is run for such a load.
func (l *load) runExtraction(ctx context.Context, target *warehouse.Table) (engine.Result, error) {
	e := l.extraction
	err := e.findColumns(ctx)
	if err == nil {
		err = l.checkDrift(ctx, cmp.Or(e.described, &warehouse.Table{Columns: e.offered}).Columns, target)
	}
	if err == nil {
		err = e.prepare(ctx, target)
	}
	if err == nil && l.Incremental != nil {
		err = e.openIncrement(ctx, target)
	}
	if err != nil {
		return engine.Result{}, err
	}
	stage, err := l.findStage(ctx)
	if err != nil {
		return engine.Result{}, err
	}
	if stage != nil {
		return stage.run(ctx)
	}
	return l.stream(ctx)
}

func (e *extraction) unreadable(err error) error {
	return fmt.Errorf("cannot read %s from %s: %w", e.from, e.From.Connection, err)
}

func (e *extraction) findColumns(ctx context.Context) (err error) {
	if e.From.Table != "" {
		err = e.origin.Read(ctx, func(reader warehouse.Reader) error {
			table, err := reader.Describe(ctx, e.from)
			if e.described = &table; err == nil {
				e.primary, err = warehouse.PrimaryKey(ctx, reader, table)
			}
			return err
		})
	}
	if err == nil {
		e.offered, err = warehouse.Shape(ctx, e.origin, e.query)
	}
	if err != nil {
		return e.unreadable(err)
	}
	for i, column := range e.offered {
		if slices.ContainsFunc(e.offered[:i], func(c warehouse.Column) bool { return c.Name == column.Name }) {
			return e.unreadable(fmt.Errorf("the column %q is there more than once", column.Name))
		}
	}
	return nil
}

// prepare chooses the columns to read, and their types in a new table.
func (e *extraction) prepare(ctx context.Context, target *warehouse.Table) error {
	if err := e.prepareCleansing(ctx, e.site); err != nil {
		return err
	}
	if e.wanted = e.Columns; len(e.wanted) == 0 {
		for _, column := range e.offered {
			if !steps.IsStamp(column.Name) {
				e.wanted = append(e.wanted, wanted{Name: e.nameFor(column.Name), From: column.Name})
			}
		}
		if len(e.wanted) == 0 {
			return fmt.Errorf("%s has no column to load", e.from)
		}
	}
	for _, column := range e.sourced() {
		at, err := e.choose(heading(column))
		if err != nil {
			return err
		}
		e.places = append(e.places, at)
	}
	if e.naming = e.keyPlaces(); e.naming == nil {
		for _, name := range e.primary {
			// A column that the table hides from select * cannot name a row.
			if at, err := e.choose(name); err == nil {
				e.naming = append(e.naming, at)
			}
		}
	}
	if len(e.Columns) > 0 {
		return nil
	}
	return e.chooseTypes(ctx, target == nil)
}

// nameFor keeps a name as it is within one engine. In another, it is one that unquoted SQL finds if it can be.
func (e *extraction) nameFor(stored string) string {
	if e.theirs.Engine == e.dialect.Engine {
		return e.dialect.Written(stored)
	}
	return stored
}

// choose gives the place of a column among those that are read.
func (e *extraction) choose(name string) (int, error) {
	column, err := e.findSource(e.offered, name)
	at := slices.IndexFunc(e.selected, func(c warehouse.Column) bool { return c.Name == column.Name })
	if at < 0 && err == nil {
		at, e.selected = len(e.selected), append(e.selected, column)
	}
	return at, err
}

// keyPlaces is nil unless each column of the load's key is one of the source's.
func (e *extraction) keyPlaces() (places []int) {
	for _, name := range e.Key {
		at := slices.IndexFunc(e.sourced(), func(c wanted) bool { return e.names(name, c) })
		if at < 0 {
			return nil
		}
		places = append(places, e.places[at])
	}
	return places
}

// chooseTypes gives each column of a new table a type that loses nothing.
func (e *extraction) chooseTypes(ctx context.Context, creating bool) (err error) {
	found := e.selected
	if surveyor, ok := e.origin.(warehouse.Surveyor); ok && creating {
		if found, err = surveyor.Survey(ctx, e.selectWhere()); err != nil {
			return e.unreadable(err)
		}
	}
	alike := e.theirs.Engine == e.dialect.Engine
	for _, at := range e.places {
		column, own := found[at], warehouse.Column{}
		// The catalogue may know a type better than a result does.
		if e.described != nil && !e.theirs.NoLimits {
			own, _ = e.described.Column(e.theirs.Written(column.Name))
			column.Type = cmp.Or(own.Type, column.Type)
		}
		switch t := &column.Type; {
		case alike && column.Native != "":
		case alike && t.Kind == rows.Other && own.Native != "":
			column.Native = own.Native
		default:
			if t.Kind == rows.Other {
				t.Kind = rows.Text
			} else if t.Kind == rows.Decimal && (t.Scale < 0 || t.Scale > t.Precision) {
				t.Precision, t.Scale = 0, 0
			}
			column.Native = e.dialect.TypeName(*t)
		}
		e.sources = append(e.sources, column)
	}
	return nil
}

// selectWhere gives the query for the rows that meet those of the conditions that are not empty.
func (e *extraction) selectWhere(conditions ...string) string {
	return e.selectOf(e.theirs.Names(e.selected, nil), conditions...)
}

func (e *extraction) selectOf(list string, conditions ...string) string {
	query := fmt.Sprintf("select %s from (%s) extracted", list, e.query)
	if conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" }); len(conditions) > 0 {
		query += " where (" + strings.Join(conditions, ") and (") + ")"
	}
	return query
}

// hugeBatch is the size from which nothing more is read until the batch has been taken.
const hugeBatch = 4 << 20

// errEnough ends a scan early.
var errEnough = errors.New("enough has been read")

// scan hands on each batch of a query, until each returns an error.
func (e *extraction) scan(ctx context.Context, query string, each func(*rows.Batch) error) error {
	var own error
	err := warehouse.Extract(ctx, e.origin, query, func(batches warehouse.Batches) error {
		if err := e.checkUnchanged(batches.Columns()); err != nil {
			return err
		}
		for own == nil {
			batch, err := batches.Next()
			if err == io.EOF { //nolint:errorlint // a lost connection may wrap it
				return nil
			}
			if err != nil {
				return err
			}
			own = each(batch)
		}
		return nil
	})
	if own == nil && err != nil {
		return e.unreadable(err)
	}
	return own
}

func (e *extraction) checkUnchanged(columns []warehouse.Column) error {
	for i, column := range columns {
		if was := e.selected[i]; column.Type != was.Type || column.Native != was.Native {
			return fmt.Errorf("the column %s changed its type during the load; run the step again", column.Name)
		}
	}
	return nil
}

// read is feed.read for an extraction.
func (e *extraction) read(ctx context.Context, f *feed, pauseAt time.Time) error {
	c, err := e.converter(f.plan)
	if err != nil {
		return err
	}
	number := e.progress.Rows
	pass := func(batch *rows.Batch) error {
		if e.increment != nil {
			if err := e.increment.admit(batch); err != nil {
				return err
			}
		}
		first := number + 1
		number += int64(batch.Len())
		if len(batch.Buffer) > hugeBatch {
			f.handOver(c.convertRows(batch, first))
		} else {
			f.promise(func() converted { return c.convertRows(batch, first) })
		}
		return context.Cause(ctx)
	}
	switch {
	case e.progress.Ended:
		return nil
	case e.paging == nil || pauseAt.IsZero() && e.progress.After == nil:
		if relayer := e.relayer(c.plan); relayer != nil {
			return e.relay(ctx, relayer, pass)
		}
		return e.scan(ctx, e.selectWhere(e.increment.condition()), pass)
	}
	f.paused, err = e.paging.read(ctx, pauseAt, pass)
	e.progress.Rows, e.progress.Ended = number, !f.paused
	return err
}
