package mysql

import (
	"math"

	"github.com/weir-etl/weir/shared/rows"
)

// Decode implements warehouse.DecodingRows.
func (r *result) Decode(row []rows.Value, decoders []rows.Decoder, batch *rows.Batch) {
	for i, value := range r.row {
		column := &r.columns[i]
		switch v := value.(type) {
		case nil:
			row[i] = rows.Value{Null: true}
			continue
		case float32:
			row[i] = rows.Value{Int: int64(math.Float64bits(float64(v)))}
			continue
		case float64:
			row[i] = rows.Value{Int: int64(math.Float64bits(v))}
			continue
		case int64:
			if column.Type.Kind == rows.Int {
				row[i] = rows.Value{Int: v}
				continue
			}
		case []byte:
			if column.Type.Kind == rows.Text || column.Type.Kind == rows.Bytes {
				row[i] = rows.Value{Text: batch.Keep(v)}
				continue
			}
		}
		r.text = appendText(r.text[:0], value, column)
		decoders[i].Decode(r.text, &row[i], batch)
	}
}
