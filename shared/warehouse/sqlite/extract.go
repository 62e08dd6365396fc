package sqlite

import (
	"cmp"
	"context"

	"github.com/ncruces/go-sqlite3"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// ProbeTypes implements warehouse.TypeProber.
func (db *database) ProbeTypes(ctx context.Context, query string) (columns []warehouse.Column, err error) {
	err = db.Read(ctx, func(reader warehouse.Reader) error {
		found, err := reader.Query(ctx, query)
		if err != nil {
			return err
		}
		columns = found.(*result).survey()
		return found.Close()
	})
	return columns, err
}

func (r *result) survey() []warehouse.Column {
	stored := make([]classes, len(r.columns))
	odd := make([]bool, len(r.columns))
	decoders := make([]rows.Decoder, len(r.columns))
	for i, column := range r.columns {
		decoders[i] = rows.NewDecoder(column.Type)
	}
	var scratch rows.Batch
	for r.Next() {
		for i := range stored {
			stored[i] |= r.class(i)
		}
		scratch.Buffer = scratch.Buffer[:0]
		for i, text := range r.Values() {
			v := (rows.Value{})
			if text != nil && !odd[i] {
				decoders[i].Decode([]byte(*text), &v, &scratch)
				odd[i] = v.Odd
			}
		}
	}
	columns := make([]warehouse.Column, len(r.columns))
	for i, column := range r.columns {
		switch numbers := stored[i]&(texts|blobs) == 0; {
		case odd[i] && numbers && column.Type.Kind == rows.Decimal:
			column.Type = rows.Type{Kind: rows.Decimal}
		case stored[i] == 0:
		case odd[i] || column.Type.Kind == rows.Other:
			column.Type = typeOf(cmp.Or(typeFor(warehouse.Column{}, stored[i]), "text"))
		}
		columns[i] = warehouse.Column{Name: column.Name, Type: column.Type}
	}
	return columns
}

func (r *result) class(column int) classes {
	switch r.statement.ColumnType(column) {
	case sqlite3.INTEGER:
		if n := r.statement.ColumnInt64(column); n < -1<<53 || n > 1<<53 {
			return longIntegers
		}
		return integers
	case sqlite3.FLOAT:
		return reals
	case sqlite3.TEXT:
		return texts
	case sqlite3.BLOB:
		return blobs
	}
	return 0
}
