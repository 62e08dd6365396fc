package replicate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// List does the work of spec.Databases.Tables.
func List(ctx context.Context, db warehouse.Database, wanted func(spec.SourceTable) bool) (all []spec.SourceTable, err error) {
	err = db.Read(ctx, func(reader warehouse.Reader) error {
		listed, err := warehouse.Tables(ctx, reader)
		if err != nil {
			return err
		}
		ancestors, err := warehouse.Ancestors(ctx, reader)
		if err != nil {
			return err
		}
		for _, one := range listed {
			table := spec.SourceTable{Name: one.Name, View: one.View || one.Virtual, Ancestors: ancestors[one.Name]}
			if wanted(table) {
				// Any other fault is this table's alone, as with a broken view. Its load reports it.
				if err := describe(ctx, reader, &table); errors.Is(err, warehouse.ErrLost) || ctx.Err() != nil {
					return cmp.Or(err, context.Cause(ctx))
				}
			}
			all = append(all, table)
		}
		return nil
	})
	return all, err
}

func describe(ctx context.Context, reader warehouse.Reader, table *spec.SourceTable) error {
	described, err := reader.Describe(ctx, table.Name)
	if err != nil {
		return err
	}
	if table.Key, err = warehouse.PrimaryKey(ctx, reader, described); err == nil {
		table.Columns = steps.ColumnNames(described.Columns)
	}
	return err
}

// listing is all the tables and views of a source.
type listing []spec.SourceTable

// describes tells whether the step needs to know a table's key and columns.
func (r *Replicate) describes(table spec.SourceTable) bool {
	isNamed := func(exclusion loadspec.Exclusion) bool { return exclusion.Required }
	return r.picks(table) || slices.ContainsFunc(r.exclusions(table.Name), isNamed)
}

// keyOf gives the key by which a table is synced. There is none if a part of it is excluded.
func (r *Replicate) keyOf(table spec.SourceTable) []string {
	key := slices.Clone(table.Key)
	for i, column := range key {
		if r.excludesColumn(table, column) {
			return nil
		}
		if steps.IsStamp(column) {
			key[i] = loadspec.StampInCopy(column, table.Columns)
		}
	}
	return key
}

// hasHeirs tells whether any table inherits from one.
func (l listing) hasHeirs(table string) bool {
	return slices.ContainsFunc(l, func(heir spec.SourceTable) bool { return slices.Contains(heir.Ancestors, table) })
}

// picksAny tells whether an entry of tables matches one.
func (l listing) picksAny(entry string) bool {
	return slices.ContainsFunc(l, func(table spec.SourceTable) bool { return picks(entry, table) })
}

// excludesAny tells whether an entry of exclude matches a table or a column.
func (l listing) excludesAny(entry string) bool {
	return slices.ContainsFunc(l, func(table spec.SourceTable) bool {
		exclusion, applies := asExclusion(entry, table.Name)
		matches := func(column string) bool { return loadspec.Matches(exclusion.Column, column) }
		return names(entry, table.Name) || applies && slices.ContainsFunc(table.Columns, matches)
	})
}

// hint suggests what an entry that matches nothing may have meant.
func (l listing) hint(entry string) string {
	var known []string
	for _, table := range l {
		if _, applies := asExclusion(entry, table.Name); applies && !strings.HasPrefix(entry, "*") {
			known = nil
			for _, column := range table.Columns {
				known = append(known, table.Name+"."+column)
			}
			break
		}
		known = append(known, table.Name)
	}
	return suggest.Hint(entry, known)
}
