package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// keyedQuery is a query whose rows each hold a key and some numbers.
type keyedQuery struct {
	query          query
	keys, measures []column
	// order has the positions of the keys, and then of the measures.
	order []int
}

func (r reading) keyed(ctx context.Context, q query, by []string) (k keyedQuery, err error) {
	k.query = q
	columns, err := q.columns(ctx)
	if err != nil {
		return k, err
	}
	r.audit.see(columns)
	names := steps.ColumnNames(columns)
	for _, template := range by {
		name, err := r.macros.Name(template)
		if err != nil {
			return k, err
		}
		found, ok := warehouse.Table{Columns: columns}.Column(name)
		if !ok {
			return k, fmt.Errorf("the query returns no column %q%s", name, suggest.Hint(name, names))
		}
		k.keys = append(k.keys, column{Column: found})
		k.order = append(k.order, slices.Index(names, found.Name))
	}
	for i, found := range columns {
		if slices.Contains(k.order, i) {
			continue
		}
		if found.Type.Kind == rows.Text {
			return k, fmt.Errorf("%s is text and not a number; if it is a key, name it in by", found.Name)
		}
		k.measures = append(k.measures, column{Column: found})
		k.order = append(k.order, i)
	}
	return k, nil
}

func (k keyedQuery) measureNames() (names []string) {
	for _, column := range k.measures {
		names = append(names, column.Name)
	}
	return names
}

func (k keyedQuery) each(ctx context.Context, visit func(key, numbers []*string) error) error {
	sql, err := k.query.exactSQL()
	if err != nil {
		return err
	}
	return k.query.each(ctx, sql, func(row []*string) (err error) {
		ordered := make([]*string, len(k.order))
		for i, position := range k.order {
			ordered[i] = row[position]
		}
		key, numbers := ordered[:len(k.keys)], ordered[len(k.keys):]
		for i, column := range k.measures {
			if numbers[i], err = figureText(numbers[i], column.Name); err != nil {
				return err
			}
		}
		return visit(key, numbers)
	})
}

func repeatedKey(labels []string) error {
	if len(labels) == 0 {
		return errors.New("the query returns several rows; name the columns that tell them apart in by")
	}
	return fmt.Errorf("the query returns several rows for %s; group it by the columns in by",
		strings.Join(labels, " / "))
}
