package convert

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load/cells"
)

// Absent is the place of an optional column that a source lacks. It reads as an empty cell.
const Absent = -1

// File describes a file that is open.
type File struct {
	Name string
	Head formats.Head
	// Fields has the place in the file's records of each sourced column, or Absent.
	Fields []int
	// Layout goes with the file's rejects.
	Layout *jobs.Layout
}

// FileConverter applies a plan to the blocks of one file. It is safe for concurrent use.
type FileConverter struct{ records *converter }

// ForFile makes the converter for a file.
func (p *Plan) ForFile(f File) (*FileConverter, error) {
	c := &converter{Plan: p, file: f.Name, header: f.Head.Header, fields: f.Fields, layout: f.Layout}
	c.types = f.Head.Types
	c.likelier = f.Head.Likelier
	c.hides = p.mapping.readsHidden(f.Head.Header)
	if err := c.readWith(cells.Notation(p.mapping.step.From, f.Head)); err != nil {
		return nil, err
	}
	return &FileConverter{c}, nil
}

// Convert puts a block's rows in an empty batch.
func (c *FileConverter) Convert(block *formats.Block, batch *rows.Batch) Converted {
	return c.records.convert(block, batch)
}

// converter applies a plan to records, whether they come from a file or a database.
type converter struct {
	*Plan
	file   string
	header []string
	// types are those that the file states, if any.
	types  []rows.Type
	layout *jobs.Layout
	// likelier, unless empty, is a longer header that the file seems to have.
	likelier formats.Header
	// hides is set if every row has a hidden column.
	hides bool
	// fields and parsers have an entry for each column.
	fields  []int
	parsers []*cells.Parser
	// With cleansing, fields and parsers have an entry for each value that its expressions can read, and fitters check
	// what those make.
	cleansing *cleansing
	fitters   []*rows.Parser
	// most, unless 0, is how many rows of a block are read.
	most int64
}

// readWith gives the converter its parsers.
func (c *converter) readWith(notation rows.Notation) error {
	if cleansing := c.mapping.cleansing; cleansing != nil {
		return c.cleanseWith(cleansing, notation)
	}
	for _, column := range c.columns {
		notation.Zone = c.zone
		parser, err := cells.NewParser(column.read.Type, notation, column.Format...)
		if err != nil {
			return err
		}
		c.parsers = append(c.parsers, parser)
	}
	return nil
}

// emptyCell is only ever read.
var emptyCell formats.Field

// cell finds in a record the field for one of the converter's.
func (c *converter) cell(fields []formats.Field, i int) *formats.Field {
	if at := c.fields[i]; at != Absent {
		return &fields[at]
	}
	return &emptyCell
}

// Converted is what became of one block or batch.
type Converted struct {
	// Bytes is how much of the source's TotalBytes had been read by then, if the source knows.
	Bytes, TotalBytes int64
	// Repeated, if set, is called as the rejects are counted, in the source's order. It returns how many of them an
	// earlier run has already held against max_rejects.
	Repeated func() int64

	batch   *rows.Batch
	rejects []jobs.Reject
	spared  spared
	origins []origin
	sums    []rows.Sum
	digest  digests.Sum
	// blank and filtered count rows.
	blank, filtered int64
	// misses has an entry for each column, or none.
	misses []jobs.Misses
	err    error
}

// origin says that a row came from a line, and the rows after it from the lines after that.
type origin struct {
	row, line int64
	file      string
}

func (c *converter) convert(block *formats.Block, batch *rows.Batch) Converted {
	batch.Buffer = block.Data
	batch.Width = len(c.columns)
	out := Converted{batch: batch, sums: make([]rows.Sum, len(c.totals))}
	work := blockWork{converter: c, block: block, hasNUL: block.HasNUL()}
	work.ordinary = !work.hasNUL && len(c.nulls) == 0 && block.Readable()
	var record formats.Record
	var loaded, nextLine int64
	for read := int64(0); (c.most == 0 || read < c.most) && block.Next(&record); read++ {
		if record.Fault != "" {
			out.rejects = append(out.rejects, c.malformed(&record))
			work.spareRecord(&record, &out)
			continue
		}
		start := len(batch.Values)
		batch.Values = slices.Grow(batch.Values, batch.Width)[:start+batch.Width]
		row := batch.Values[start:]
		if c.cleansing != nil {
			if !work.cleanse(row, &record, &out) {
				batch.Values = batch.Values[:start]
				continue
			}
		} else if at, reason := work.fill(row, record.Fields); reason != "" {
			batch.Values = batch.Values[:start]
			out.rejects = append(out.rejects,
				c.reject(&record, c.columns[at].Name, c.cell(record.Fields, at).Text, reason))
			work.spareRecord(&record, &out)
			continue
		}
		for i, at := range c.totals {
			out.sums[i].Add(&row[at])
		}
		if record.Line != nextLine {
			out.origins = append(out.origins, origin{row: loaded, line: record.Line, file: c.file})
		}
		loaded, nextLine = loaded+1, record.Line+1
	}
	if err := block.Err(); err != nil {
		out.err = cells.InFile(c.file, err)
	}
	if len(out.rejects) > 0 {
		out.rejects[0].Layout = c.layout
	}
	out.blank = block.Blank
	return out
}

// blockWork is the state of converting one block.
type blockWork struct {
	*converter
	block  *formats.Block
	hasNUL bool
	// ordinary is set if a field with any text is neither NULL nor unreadable.
	ordinary bool
	arena    []byte
	// values is the row being cleansed, misses what its lookups missed, and key is scratch space.
	values []rows.Value
	misses []jobs.Misses
	key    []byte
}

// fill sets a row's values, or returns the column that stops it and why.
func (w *blockWork) fill(row []rows.Value, fields []formats.Field) (at int, reason string) {
	for i := range row {
		column, v, field := &w.columns[i], &row[i], w.cell(fields, i)
		switch {
		case w.ordinary && len(field.Text) > 0 && field.Form == formats.Written:
			if parser := w.parsers[i].Written; parser.TakesAnyText() {
				*v = (rows.Value{Text: field.Text})
				if column.plain {
					continue
				}
			} else if err := parser.Parse(field.Text, v); err != nil {
				return i, err.Error() + hintFor(field.Text)
			}
		case field.Value != nil:
			*v = *field.Value
		case len(field.Text) == 0 && !field.Quoted || len(w.nulls) > 0 && w.isNull(field.Text, column.read.Type.Kind):
			*v = rows.Value{Null: true}
		default:
			if reason := w.block.Unreadable(field.Text); reason != "" {
				return i, reason
			}
			if w.hasNUL && column.noNUL && bytes.IndexByte(field.Text, 0) >= 0 {
				return i, errNUL.Error()
			}
			if err := w.parsers[i].Parse(field, v); err != nil {
				return i, err.Error() + hintFor(field.Text)
			}
		}
		if v.Null {
			if reason := column.nullFault(); reason != "" {
				return i, reason
			}
		} else if !column.plain {
			if err := column.fit(v, &w.arena); err != nil {
				if field.Value != nil {
					field.Text = field.Value.AppendText(nil, column.read.Type)
				}
				return i, err.Error()
			}
		}
	}
	return 0, ""
}

func (p *Plan) isNull(text []byte, kind rows.Kind) bool {
	trimmed := text
	if kind > rows.Text {
		trimmed = rows.Trim(text)
	}
	for _, null := range p.nulls {
		if null == string(text) || null == string(trimmed) {
			return true
		}
	}
	return false
}

func hintFor(text []byte) string {
	if formats.IsNullWord(text) {
		return "; if it stands for NULL, list it in from.nulls"
	}
	if formats.IsTotalLabel(text) {
		return "; if this is a total below the rows, set from.footer"
	}
	if format := rows.AmountFormat(text); rows.IsCurrency(format) && (format != "#" || !formats.IsFigure(formats.Field{Text: text})) {
		return fmt.Sprintf("; if it is an amount, give the column the format %q", format)
	}
	return ""
}

func (c *converter) malformed(record *formats.Record) jobs.Reject {
	if record.FaultAt < 0 || record.FaultAt >= len(record.Fields) {
		return c.reject(record, "", record.Raw, record.Fault)
	}
	name := ""
	if at := slices.Index(c.fields[:len(c.columns)], record.FaultAt); at >= 0 {
		name = c.columns[at].Name
	} else if record.FaultAt < len(c.header) {
		name = c.header[record.FaultAt]
	}
	return c.reject(record, name, record.Fields[record.FaultAt].Text, record.Fault)
}

func (c *converter) reject(record *formats.Record, column string, value []byte, reason string) jobs.Reject {
	if record.Spell != nil {
		record.Spell(record)
		// A file that has types has only one encoding.
		reason, _, _ = strings.Cut(reason, "; set from.encoding")
	}
	if _, last := c.likelier.Lines(); record.Line <= last && last > 0 {
		reason += "; if this line is part of the header, set from.header to " + string(c.likelier)
	}
	reject := jobs.Reject{
		File: c.file, Line: record.Line, Column: column, Value: legible(value), Reason: reason,
		Record: legible(record.Raw),
	}
	if !utf8.Valid(record.Raw) {
		reject.Raw = bytes.Clone(record.Raw)
	}
	if c.hides || c.mapping.hidden.Labels(reject.Record) {
		c.hide(&reject, record)
	}
	return reject
}

// legible writes each byte that is not UTF-8 as \xNN, so that storing the text as JSON loses nothing.
func legible(text []byte) string {
	if utf8.Valid(text) {
		return string(text)
	}
	var out []byte
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		if r == utf8.RuneError && size == 1 {
			out = fmt.Appendf(out, `\x%02x`, text[0])
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}
