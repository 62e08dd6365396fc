package load

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// zeroDate starts what MySQL has for a date or time that is missing.
const zeroDate = "0000-00-00"

// rowConverter shows a converter the rows of a database as it would see those of a file.
type rowConverter struct {
	*converter
	extraction *extraction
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
	// typed is set if a value need not be read from its text, and odd if even an Odd one need not.
	typed, odd bool
}

func (e *extraction) converter(shared *plan) (*rowConverter, error) {
	// shorten changes the columns, which the transactions that insert are reading.
	p := new(*shared)
	p.columns = slices.Clone(p.columns)
	c := &rowConverter{converter: &converter{plan: p, file: e.from}, extraction: e}
	c.zeroIsNull = slices.ContainsFunc(p.nulls, func(null string) bool { return strings.HasPrefix(null, zeroDate) })
	for i, at := range e.places {
		c.fields, c.routes = append(c.fields, i), append(c.routes, route{at: at, from: e.selected[at].Type, into: rows.Text})
	}
	if err := c.readWith(e.cleansing, notationOf(e.From, formats.Head{})); err != nil {
		return nil, err
	}
	for i := range p.columns {
		if e.cleansing == nil {
			e.shorten(&c.routes[i], p, i)
		} else if at := c.fields[i]; at >= 0 {
			c.routes[at].into = e.cleansing.Recipes[i].Cell.Kind
		}
	}
	return c, nil
}

// shorten spares a column the work that the source's type makes needless.
func (e *extraction) shorten(r *route, p *plan, i int) {
	c, source := &p.columns[i], e.selected[r.at]
	alike := e.theirs.Engine == e.dialect.Engine
	if alike && source.Type.Kind == rows.Other && source.Native != "" && source.Native == c.target.Native && c.store == nil {
		c.target.Check, c.plain = nil, true
	}
	r.into = c.read.Type.Kind
	r.typed = r.into > rows.Text && r.into == r.from.Kind && c.read.Type.Holds(r.from) && !slices.ContainsFunc(p.nulls, func(null string) bool {
		var v rows.Value
		rows.NewDecoder(r.from).Decode([]byte(null), &v, &rows.Batch{})
		return !v.Odd
	})
	r.odd = r.typed && alike && e.dialect.TakesOdd && c.plain && e.Summary == nil && !slices.Contains(p.totals, i)
}

// convertRows takes over the batch. first is the number of its first row.
func (c *rowConverter) convertRows(in *rows.Batch, first int64) converted {
	if in.IsEncoded() {
		return converted{batch: in, origins: []origin{{line: first, file: c.file}}}
	}
	batch := rows.NewBatch()
	spare := batch.Buffer
	out := c.convert(&formats.Block{Scanner: &rowScanner{rowConverter: c, batch: in, first: first}, Data: in.Buffer}, batch)
	for i := range out.rejects {
		row := in.Row(int(out.rejects[i].Line - first))
		c.extraction.identify(&out.rejects[i], row)
		if increment := c.extraction.increment; increment != nil {
			mark, _ := increment.markOf(row) // admit has read it
			out.marks = append(out.marks, mark)
		}
	}
	in.Buffer = spare
	in.Release()
	return out
}

// identify gives a reject the key of its row, and the row as a JSON object.
func (e *extraction) identify(reject *engine.Reject, row []rows.Value) {
	record := map[string]*string{}
	for i, column := range e.selected {
		if record[column.Name] = nil; !row[i].Null {
			record[column.Name] = new(legible(row[i].AppendText(nil, column.Type)))
		}
	}
	encoded, _ := json.Marshal(record) // it holds only text
	var key []string
	for _, at := range e.naming {
		if name := e.selected[at].Name; record[name] != nil {
			key = append(key, name+" = "+steps.Shorten(warehouse.Text(record[name])))
		}
	}
	reject.Record, reject.Key = string(encoded), strings.Join(key, ", ")
	reject.Reason, _, _ = strings.Cut(reject.Reason, "; set from.encoding")
	if strings.HasPrefix(reject.Value, zeroDate) {
		reject.Reason += "; if it stands for NULL, list it in from.nulls"
	}
}

// rowScanner is the formats.Scanner of one batch.
type rowScanner struct {
	*rowConverter
	batch *rows.Batch
	first int64
	next  int
	// texts only grows, since values point into it.
	texts []byte
}

func (s *rowScanner) Err() error { return nil }

func (s *rowScanner) Scan(r *formats.Record) bool {
	if s.next*s.batch.Width == len(s.batch.Values) {
		return false
	}
	row := s.batch.Row(s.next)
	r.Line, r.Fields = s.first+int64(s.next), slices.Grow(r.Fields[:0], len(s.routes))[:len(s.routes)]
	s.next++
	for i := range s.routes {
		route := &s.routes[i]
		switch v := &row[route.at]; {
		case v.Null:
			r.Fields[i] = formats.Field{}
		case route.typed && (!v.Odd || route.odd && !s.isNull(v.Text, route.into)):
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
	start, form := len(s.texts), formats.Written
	switch kind := r.from.Kind; {
	case v.Odd && s.zeroIsNull && kind.Temporal() && strings.HasPrefix(string(v.Text), zeroDate):
		return formats.Field{}
	case v.Odd:
		return formats.Field{Text: v.Text, Quoted: true}
	case kind == rows.Bool && r.into.Numeric():
		s.texts = strconv.AppendInt(s.texts, v.Int, 10)
	case kind == rows.Float && math.Abs(v.Float()) < 1e21 && math.Abs(v.Float()) >= 1:
		s.texts = strconv.AppendFloat(s.texts, v.Float(), 'f', -1, cmp.Or(r.from.Bits, 64))
	default:
		s.texts = v.AppendText(s.texts, r.from)
	}
	if r.from.Kind.Temporal() {
		form = formats.Time
	} else if r.from.Kind.Numeric() && !r.into.Temporal() {
		form = formats.Number
	}
	return formats.Field{Text: s.texts[start:], Quoted: true, Form: form}
}
