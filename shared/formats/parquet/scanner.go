package parquet

import (
	"slices"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
)

// scanner shows the values of one block as records.
type scanner struct {
	columns []column
	// fields counts the file's columns, wanted or not.
	fields int
	batch  *rows.Batch
	// line is the number of the first row. Of so many rows, next is the one to scan.
	line       int64
	rows, next int
	// texts holds the text of typed values. It is never reused, since what is parsed from it may point into it.
	texts []byte
}

func (s *scanner) Err() error { return nil }

func (s *scanner) Scan(r *formats.Record) bool {
	if s.next == s.rows {
		if s.batch != nil {
			s.batch.Release()
			s.batch = nil
		}
		return false
	}
	if s.next == 0 {
		*r = formats.Record{Fields: slices.Grow(r.Fields[:0], s.fields)[:s.fields], FaultAt: -1, Spell: s.spell}
		clear(r.Fields)
	}
	r.Line, r.Raw = s.line+int64(s.next), nil
	row := s.batch.Row(s.next)
	s.next++
	for i := range row {
		c, v := &s.columns[i], &row[i]
		field := &r.Fields[c.at]
		*field = formats.Field{}
		switch {
		case v.Null:
		case v.Odd:
			field.Text, field.Quoted, field.Form = v.Text, true, oddForm(c.from.Kind)
		case c.asValue:
			field.Value = v
		case c.from.Kind == rows.Text:
			field.Text, field.Quoted = v.Text, true
		default:
			*field = s.write(v, c)
		}
	}
	return true
}

func oddForm(kind rows.Kind) formats.Form {
	if kind.Temporal() {
		return formats.Time
	}
	return formats.Number
}

func (s *scanner) write(v *rows.Value, c *column) formats.Field {
	start := len(s.texts)
	texts, form := formats.AppendValue(s.texts, v, c.from, c.into)
	s.texts = texts
	return formats.Field{Text: s.texts[start:], Quoted: true, Form: form}
}

func (s *scanner) spell(r *formats.Record) {
	for i := range s.columns {
		if field := &r.Fields[s.columns[i].at]; field.Value != nil {
			field.Text = s.write(field.Value, &s.columns[i]).Text
		}
	}
	r.Raw = formats.AppendCSV(nil, r.Fields)
}
