package convert

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/warehouse"
)

// zeroDate starts what MySQL has for a date or time that is missing.
const zeroDate = "0000-00-00"

// Selection describes the typed batches of a source.
type Selection struct {
	// Columns are those of a batch.
	Columns []warehouse.Column
	// Places has the index in Columns of each sourced column, or Absent. Naming has those by which a reject names its
	// row.
	Places, Naming []int
	// SameEngine is set if the types are those of the target's engine.
	SameEngine bool
}

// BatchConverter applies a plan to typed batches, by showing their rows to a converter as if they were a file's. It is
// safe for concurrent use.
type BatchConverter struct {
	records *converter
	source  Selection
	// routes has one for each sourced column.
	routes []route
	// zeroIsNull is set if from.nulls lists the zero date, with or without its time.
	zeroIsNull bool
}

// route is the way from a column of the source to a field.
type route struct {
	at   int
	from rows.Type
	// into is the kind that the field is read as.
	into rows.Kind
	// typed is set if a value can be taken as it is, not parsed from its text. odd is set if that goes for Odd values
	// too.
	typed, odd bool
}

// ForBatches makes the converter for a source that has types.
func (p *Plan) ForBatches(source Selection) (*BatchConverter, error) {
	// The plan is copied, since skipChecks changes its columns while the transactions that insert are reading them.
	own := new(*p)
	own.columns = slices.Clone(p.columns)
	records := &converter{Plan: own, file: p.mapping.source}
	records.hides = p.mapping.readsHidden(steps.ColumnNames(source.Columns))
	c := &BatchConverter{records: records, source: source}
	c.zeroIsNull = slices.ContainsFunc(p.nulls, func(null string) bool { return strings.HasPrefix(null, zeroDate) })
	for i, at := range source.Places {
		c.routes = append(c.routes, route{at: at, into: rows.Text})
		if at == Absent {
			records.fields = append(records.fields, Absent)
			continue
		}
		records.fields = append(records.fields, i)
		c.routes[i].from = source.Columns[at].Type
	}
	if err := records.readWith(cells.Notation(p.mapping.step.From, formats.Head{})); err != nil {
		return nil, err
	}
	for i := range own.columns {
		switch at := records.fields[i]; {
		case at == Absent:
		case records.cleansing == nil:
			own.skipChecks(i, &c.routes[i], source)
		default:
			c.routes[at].into = records.cleansing.Recipes[i].Cell.Kind
		}
	}
	return c, nil
}

// skipChecks spares a column the work that the source's type makes needless.
func (p *Plan) skipChecks(i int, r *route, from Selection) {
	c, source := &p.columns[i], from.Columns[r.at]
	alike := from.SameEngine
	if alike && source.Type.Kind == rows.Other && source.Native != "" && source.Native == c.target.Native &&
		c.store == nil {
		c.target.Check, c.plain = nil, true
	}
	r.into = c.read.Type.Kind
	r.typed = r.into > rows.Text && r.into == r.from.Kind && c.read.Type.Holds(r.from) &&
		!slices.ContainsFunc(p.nulls, func(null string) bool {
			var v rows.Value
			rows.NewDecoder(r.from).Decode([]byte(null), &v, &rows.Batch{})
			return !v.Odd
		})
	r.odd = r.typed && alike && p.mapping.dialect.TakesOdd && c.plain && p.mapping.step.Summary == nil &&
		!slices.Contains(p.totals, i)
}

// Convert takes over the batch. first is the number of its first row. rejected, unless nil, is shown each rejected row.
func (c *BatchConverter) Convert(in *rows.Batch, first int64, rejected func(row []rows.Value)) Converted {
	batch := rows.NewBatch()
	// The new batch's values point into the old one's buffer, so the two swap buffers.
	unused := batch.Buffer
	out := c.records.convert(&formats.Block{
		Scanner: &rowScanner{BatchConverter: c, batch: in, first: first}, Data: in.Buffer,
	}, batch)
	for i := range out.rejects {
		row := in.Row(int(out.rejects[i].Line - first))
		c.identify(&out.rejects[i], row)
		if rejected != nil {
			rejected(row)
		}
	}
	in.Buffer = unused
	in.Release()
	return out
}

// identify gives a reject the key of its row, and the row as a JSON object.
func (c *BatchConverter) identify(reject *jobs.Reject, row []rows.Value) {
	s := c.source
	record := map[string]*string{}
	for i, column := range s.Columns {
		record[column.Name] = nil
		if !row[i].Null {
			record[column.Name] = new(legible(row[i].AppendText(nil, column.Type)))
		}
	}
	c.records.mapping.setRecord(reject, record)
	var key []string
	for _, at := range s.Naming {
		if name := s.Columns[at].Name; record[name] != nil {
			key = append(key, name+" = "+steps.Shorten(warehouse.Text(record[name])))
		}
	}
	reject.Key = strings.Join(key, ", ")
	reject.Reason, _, _ = strings.Cut(reject.Reason, "; set from.encoding")
	if strings.HasPrefix(reject.Value, zeroDate) {
		reject.Reason += "; if it stands for NULL, list it in from.nulls"
	}
}

// rowScanner is the formats.Scanner of one batch.
type rowScanner struct {
	*BatchConverter
	batch *rows.Batch
	first int64
	next  int
	// texts holds the text of the fields. It is never reused, since values point into it.
	texts []byte
}

func (s *rowScanner) Err() error { return nil }

func (s *rowScanner) Scan(r *formats.Record) bool {
	if s.next*s.batch.Width == len(s.batch.Values) {
		return false
	}
	row := s.batch.Row(s.next)
	r.Line = s.first + int64(s.next)
	r.Fields = slices.Grow(r.Fields[:0], len(s.routes))[:len(s.routes)]
	s.next++
	for i := range s.routes {
		route := &s.routes[i]
		if route.at == Absent {
			continue
		}
		switch v := &row[route.at]; {
		case v.Null:
			r.Fields[i] = formats.Field{}
		case route.typed && (!v.Odd || route.odd && !s.records.isNull(v.Text, route.into)):
			r.Fields[i] = formats.Field{Value: v}
		case route.from.Kind <= rows.Text:
			r.Fields[i] = formats.Field{Text: v.Text, Quoted: true}
		default:
			r.Fields[i] = s.write(v, route)
		}
	}
	return true
}

// write gives a value's text, in the form that its column can read.
func (s *rowScanner) write(v *rows.Value, r *route) formats.Field {
	switch {
	case v.Odd && s.zeroIsNull && r.from.Kind.Temporal() && strings.HasPrefix(string(v.Text), zeroDate):
		return formats.Field{}
	case v.Odd:
		return formats.Field{Text: v.Text, Quoted: true}
	}
	start := len(s.texts)
	texts, form := formats.AppendValue(s.texts, v, r.from, r.into)
	s.texts = texts
	return formats.Field{Text: texts[start:], Quoted: true, Form: form}
}
