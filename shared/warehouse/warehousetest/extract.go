package warehousetest

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
)

// ExtractAgrees checks that an engine's own Extract gives the same values for a query as the way through Rows.
func ExtractAgrees(t *testing.T, db warehouse.Database, query string) {
	t.Helper()
	fast := extracted(t, db, query)
	plain := extracted(t, struct{ warehouse.Database }{db}, query)
	if len(fast) != len(plain) || len(fast) == 0 {
		t.Fatalf("%s: %d values, and %d through Rows", query, len(fast), len(plain))
	}
	for i := range fast {
		if fast[i] != plain[i] {
			t.Fatalf("%s: value %d is %s, and %s through Rows", query, i, fast[i], plain[i])
		}
	}
}

func extracted(t *testing.T, db warehouse.Database, query string) (values []string) {
	t.Helper()
	err := warehouse.Extract(t.Context(), db, query, func(batches warehouse.Batches) error {
		for {
			batch, err := batches.Next()
			if err != nil {
				return err
			}
			for i, v := range batch.Values {
				column := batches.Columns()[i%batch.Width]
				values = append(values,
					fmt.Sprintf("%s %q null=%t odd=%t", column.Type, v.AppendText(nil, column.Type), v.Null, v.Odd))
			}
			batch.Release()
		}
	})
	if !errors.Is(err, io.EOF) {
		t.Fatalf("%s: %v", query, err)
	}
	return values
}
