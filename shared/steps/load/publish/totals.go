package publish

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// sums adds up each of the shape's totals, over the rows of from that meet where. Both are SQL.
func (s Shape) sums(ctx context.Context, tx warehouse.Tx, from, where string) ([]*rows.Sum, error) {
	all := make([]*rows.Sum, len(s.Totals))
	for i, total := range s.Totals {
		var err error
		if all[i], err = tx.Sum(ctx, from, s.Columns[total.Column].Column, where); err != nil {
			return nil, fmt.Errorf("totals: %w", err)
		}
	}
	return all, nil
}

// compareTotals fails with a Mismatch unless the sums that were found in a table are those that were read.
func (s Shape) compareTotals(read, found []*rows.Sum, table string) error {
	for i, total := range s.Totals {
		scale := s.Columns[total.Column].Declared.Scale
		if want, got := read[i].Text(scale), found[i].Text(scale); want != got {
			return Mismatch{
				fmt.Sprintf("%s totals %s in %s but %s in the table %s", total.Name, want, s.Source, got, table),
			}
		}
	}
	return nil
}
