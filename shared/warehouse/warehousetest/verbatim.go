package warehousetest

import (
	"errors"
	"io"
	"slices"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/tests/skip"
)

// verbatim checks that Weir's own types keep the values that they are sent, and that a trigger is noticed.
func verbatim(s suite) {
	d := s.db.Dialect()
	if d.Verbatim.Rewrites == nil {
		skip.Inapplicable(s, "the engine's new rows are always read back")
	}
	var table warehouse.Table
	for name, values := range edges {
		t, _ := rows.ParseType(name)
		table = s.create("int", name)
		column := table.Columns[1]
		if !d.Verbatim.Keeps(table.Columns) {
			s.Errorf("%s, which is %s, is not listed", name, column.Native)
		}
		var cells, want []string
		for _, value := range values {
			cells = append(cells, "0", s.written(value, t, column))
			want = append(want, s.canonical(s.written(value, t, column), column.Type))
		}
		s.must(s.insert(warehouse.Insertion{Table: table.SQL, Columns: table.Columns}, cells...))
		if got := s.streamed("select c1 from t"); !slices.Equal(got, want) {
			s.Errorf("%s gave back %.200q, not %.200q", name, got, want)
		}
	}
	s.expect(d.Verbatim.Rewrites(table), "")
	s.define(s.quirks.Trigger...)
	s.expect(d.Verbatim.Rewrites(table), "1")
}

// streamed reads one column as typed values, within a transaction, and gives their text.
func (s suite) streamed(query string) (texts []string) {
	s.Helper()
	read := func(batches warehouse.Batches) error {
		for {
			batch, err := batches.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			for _, value := range batch.Values {
				texts = append(texts, string(value.AppendText(nil, batches.Columns()[0].Type)))
			}
		}
	}
	s.must(s.within(func(tx warehouse.Tx) error {
		return tx.Inspect(s.Context(), func(reader warehouse.Reader) error {
			return warehouse.Stream(s.Context(), reader, query, read)
		})
	}))
	return texts
}
