package publish

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// open finds or creates the summary and its parts. First it takes the load out of any summary that an earlier
// definition put it in.
func (s *summary) open(ctx context.Context) (partsAreNew bool, err error) {
	found, err := warehouse.Find(ctx, s.tx, s.name)
	if err == nil {
		err = s.history.Withdraw(ctx, s.tx, func(r history.Rollup) bool {
			return r.Same(s.rollup) && (found != nil && found.SQL == r.Table ||
				found == nil && s.dialect.Bare(r.Table) == s.dialect.Bare(s.name))
		})
	}
	if err != nil {
		return false, err
	}
	columns := slices.Concat(s.keys, s.values)
	if s.summarised, s.rollup.Created, err = s.findOrCreate(ctx, s.name, columns); err != nil {
		return false, err
	}
	digest := sha256.Sum256([]byte(s.summarised.SQL))
	name := fmt.Sprintf("weir_parts_%x", digest[:8])
	if err := s.tx.Lock(ctx, steps.LockName(s.dialect, name)); err != nil {
		return false, err
	}
	all := append(slices.Clone(s.partColumns), s.column(detailColumn, rows.Type{Kind: rows.Text}))
	for _, stamp := range steps.Stamps {
		all = append(all, s.column(stamp.Name, stamp.Type))
	}
	if s.parts, partsAreNew, err = s.findOrCreate(ctx, name, all); err != nil {
		return false, err
	}
	if partsAreNew {
		if foreign, err := warehouse.Any(ctx, s.tx, s.summarised.SQL, everyRow); err != nil {
			return false, err
		} else if foreign {
			return false, errors.New("it has rows that no load's summary put there, which would be lost; " +
				"name a new or empty table")
		}
	}
	if _, err := s.match(s.parts, s.partColumns, len(s.partColumns)); err != nil {
		return false, errRedefined
	}
	// The sums are compared afterwards, so their columns may be narrower.
	columns, err = s.match(s.summarised, columns, len(s.keys))
	s.rollup.Table = s.summarised.SQL
	s.rollup.Columns = s.dialect.Names(columns, nil)
	return partsAreNew, err
}

var errRedefined = errors.New("other loads have filled it with another by, other values or other types; " +
	"roll them back, or name a new table")

func (s *summary) findOrCreate(
	ctx context.Context, name string, columns []warehouse.Column,
) (table warehouse.Table, created bool, err error) {
	if table, err = s.tx.Describe(ctx, name); !errors.Is(err, warehouse.ErrNoTable) || warehouse.HasNamesake(err) {
		return table, false, err
	}
	sql := s.dialect.Table(name)
	table, err = warehouse.Create(ctx, s.tx, sql, s.dialect.CreateTable(sql, s.dialect.Definitions(columns)))
	if err != nil {
		return table, false, fmt.Errorf("cannot create the table %s: %w", name, err)
	}
	return table, true, err
}

// match finds a table's columns, and makes sure that they hold their values unchanged. After the first keys of them
// come the measures.
func (s *summary) match(
	table warehouse.Table, wanted []warehouse.Column, keys int,
) (found []warehouse.Column, err error) {
	for i, want := range wanted {
		column, has := table.Column(want.Name)
		if !has {
			return nil, fmt.Errorf("it has no column %q", want.Name)
		}
		summed := i >= keys && slices.Contains([]string{"sum", "count"}, s.groups.measures[i-keys].Function) &&
			(column.Type.Kind == rows.Int || column.Type.Kind == rows.Decimal)
		if !summed && !strings.EqualFold(column.Native, want.Native) && !column.Type.Holds(want.Type) {
			return nil, fmt.Errorf("its column %s is %s, and needs to be %s", column.Name, column.Native, want.Native)
		}
		found = append(found, column)
	}
	return found, nil
}
