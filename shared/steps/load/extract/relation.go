package extract

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// relation is a table or query in the source's database, and the columns that are read from it.
type relation struct {
	db      warehouse.Database
	dialect warehouse.Dialect
	from    loadspec.Source
	query   Query
	mapping *convert.Mapping
	// replica is nil unless the load is part of a replicate step.
	replica *loadspec.Replica
	// described is nil for a query. primary names the columns of a table's primary key.
	described *warehouse.Table
	primary   []string
	// missing is set if there is no such table.
	missing bool
	// offered are all its columns, and selected those that are read.
	offered, selected []warehouse.Column
}

func (r *relation) unreadable(err error) error {
	return fmt.Errorf("cannot read %s from %s: %w", r.query.PlaceOf(err), r.from.Connection, ExplainPolicy(err))
}

func (r *relation) findColumns(ctx context.Context) (err error) {
	if r.from.Table != "" {
		err = r.db.Read(ctx, func(reader warehouse.Reader) error {
			table, err := reader.Describe(ctx, r.query.Name)
			r.described, r.missing = &table, errors.Is(err, warehouse.ErrNoTable)
			if err == nil {
				r.primary, err = warehouse.PrimaryKey(ctx, reader, table)
			}
			return err
		})
	}
	if err == nil && r.replica != nil {
		err = r.leaveOutExcluded()
	}
	if err == nil {
		r.offered, err = warehouse.Shape(ctx, r.db, r.query.SQL)
	}
	if err != nil {
		return r.unreadable(err)
	}
	for i, column := range r.offered {
		if slices.ContainsFunc(r.offered[:i], func(c warehouse.Column) bool { return c.Name == column.Name }) {
			return r.unreadable(fmt.Errorf("the column %q is there more than once", column.Name))
		}
	}
	return nil
}

// choose adds a column to those that are read, unless it is there, and gives its place among them, or convert.Absent.
func (r *relation) choose(wanted loadspec.Column) (int, error) {
	found, err := r.mapping.FindSource(r.offered, wanted)
	if found == convert.Absent || err != nil {
		return found, err
	}
	column := r.offered[found]
	at := slices.IndexFunc(r.selected, func(c warehouse.Column) bool { return c.Name == column.Name })
	if at < 0 {
		at = len(r.selected)
		r.selected = append(r.selected, column)
	}
	return at, nil
}

// selectWhere gives the query for the rows that meet those of the conditions that are not empty.
func (r *relation) selectWhere(conditions ...string) string {
	return r.selectOf(r.dialect.Names(r.selected, nil), conditions...)
}

func (r *relation) selectOf(list string, conditions ...string) string {
	query := fmt.Sprintf("select %s from (%s) extracted", list, r.query.SQL)
	conditions = slices.DeleteFunc(conditions, func(c string) bool { return c == "" })
	if len(conditions) > 0 {
		query += " where (" + strings.Join(conditions, ") and (") + ")"
	}
	return query
}

// errEnough ends a scan early.
var errEnough = errors.New("enough has been read")

// scan hands on each batch of a query, until each returns an error.
func (r *relation) scan(ctx context.Context, query string, each func(*rows.Batch) error) error {
	var own error
	err := warehouse.Extract(ctx, r.db, query, func(batches warehouse.Batches) error {
		if err := r.checkUnchanged(batches.Columns()); err != nil {
			return err
		}
		var err error
		own, err = drain(batches, each)
		return err
	})
	if own == nil && err != nil {
		return r.unreadable(err)
	}
	return own
}

// drain hands on batches until they end. own is the error of each, and err that of reading.
func drain(batches warehouse.Batches, each func(*rows.Batch) error) (own, err error) {
	for own == nil {
		batch, err := batches.Next()
		if err == io.EOF { //nolint:errorlint // a lost connection may wrap it
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		own = each(batch)
	}
	return own, nil
}

func (r *relation) checkUnchanged(columns []warehouse.Column) error {
	for i, column := range columns {
		if was := r.selected[i]; column.Type != was.Type || column.Native != was.Native {
			return fmt.Errorf("the column %s changed its type during the load; run the step again", column.Name)
		}
	}
	return nil
}
