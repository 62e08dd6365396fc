package file

import (
	"bytes"
	"slices"
	"unicode"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// fileCount is what one file holds, whatever becomes of its rows. It is a stored format, as part of a Place.
type fileCount struct {
	Rows int64 `json:"rows"`
	// Blank counts the rows with nothing in them that blocks had, and Skipped those that the reader kept out.
	Blank   int64 `json:"blank,omitempty"`
	Skipped int64 `json:"skipped,omitempty"`
	// Above counts the lines of the title, the header and the footer.
	Above int64 `json:"above,omitempty"`
	// Sums are by heading, and only for a load that has control or a footer.
	Sums    map[string]*rows.Sum `json:"sums,omitempty"`
	Trailer string               `json:"trailer,omitempty"`
	Ending  formats.Ending       `json:"ending,omitempty"`
	// Late names the fields that turned up after the header had been settled.
	Late []string `json:"late,omitempty"`
	// Stated has the numbers that the footer gives as totals, by heading.
	Stated map[string][]string `json:"stated,omitempty"`
	// FromTotal counts the rows up to LastLine, from one near it that starts as a total does. It is 0 if none is.
	FromTotal int   `json:"from_total,omitempty"`
	LastLine  int64 `json:"last_line,omitempty"`
}

func (c *fileCount) sum(heading string) *rows.Sum {
	if c.Sums == nil {
		c.Sums = map[string]*rows.Sum{}
	}
	if c.Sums[heading] == nil {
		c.Sums[heading] = &rows.Sum{}
	}
	return c.Sums[heading]
}

// count gives the counts of the open file.
func (r *reader) count() *fileCount {
	for len(r.Counts) <= r.Done {
		r.Counts = append(r.Counts, &fileCount{})
	}
	return r.Counts[r.Done]
}

// counter counts and sums the records of one block as they are read.
type counter struct {
	formats.Scanner
	reader *reader
	block  *formats.Block
	file   *fileCount
	rows   int64

	nulls  []string
	summed []summedField
	// sums has an entry for each field that is summed.
	sums []rows.Sum
	// latest holds the text of the last rows, in a ring, and line is where the very last starts.
	latest [4][]byte
	line   int64
	// mayHaveFooter is set if the file's format can.
	mayHaveFooter bool
}

type summedField struct {
	at      int
	heading string
	parser  *cells.Parser
	// formatted is set if its numbers may have a unit, and inFooter if the footer may state their sum.
	formatted, inFooter bool
}

// counterFor makes the counter that watch copies for each block of the open file.
func (v *verifier) counterFor() counter {
	c := counter{reader: v.reader, file: v.reader.count()}
	if opened := v.reader.opened; opened != nil {
		format, _ := catalog.ForLoad(opened.Format, "")
		c.mayHaveFooter = format.Load.Takes("footer")
	}
	if v.from.Control == nil && v.from.FooterLines() == 0 {
		return c
	}
	for _, null := range v.from.Nulls {
		c.nulls = append(c.nulls, string(null))
	}
	header := cells.Headings(v.reader.head.Header)
	if !hasHeader(v.from) {
		for _, column := range v.mapping.Sourced() {
			header = append(header, column.Name)
		}
	}
	named := func(names []string, heading string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return v.headingOfSum(name, header) == heading })
	}
	for at, heading := range header {
		field := v.summedField(at, heading)
		if footer := v.from.Footer; footer != nil && footer.Totals != nil {
			field.inFooter = named(footer.Totals, heading)
		} else if footer != nil {
			kind := v.reader.options.Kind(at, header)
			field.inFooter = kind == rows.Int || kind == rows.Decimal
		}
		// A trailer of Weir's names its sums only at the end, so without a layout every field is summed.
		if field.inFooter || v.from.Control != nil && (v.layout == nil || named(v.layout.Sums(), heading)) {
			c.summed = append(c.summed, field)
		}
	}
	return c
}

// summedField reads a field's numbers in the formats of the column that takes it, if they are those of numbers.
func (v *verifier) summedField(at int, heading string) summedField {
	field := summedField{at: at, heading: heading}
	number, notation := rows.Type{Kind: rows.Decimal}, cells.Notation(v.from, v.reader.head)
	for _, column := range v.mapping.Sourced() {
		if len(column.Format) > 0 && (cells.HasHeading(column.Headings(), heading) || column.Name == heading) {
			field.parser, _ = cells.NewParser(number, notation, column.Format...)
		}
	}
	if field.formatted = field.parser != nil; !field.formatted {
		field.parser, _ = cells.NewParser(number, notation)
	}
	return field
}

// headingOfSum finds the field that a sender means by a heading or by a column's name. It gives "" for none.
func (v *verifier) headingOfSum(name string, header []string) string {
	at := cells.Find(header, name)
	column := slices.IndexFunc(v.mapping.Wanted, func(c loadspec.Column) bool {
		return formats.Key(c.Name) == formats.Key(name) || cells.HasHeading(c.From, name)
	})
	if at == nil && column >= 0 {
		at = cells.Find(header, v.mapping.Wanted[column].Headings()...)
	}
	if len(at) != 1 {
		return ""
	}
	return header[at[0]]
}

// watch puts a copy of the counter between a block and its scanner.
func (c counter) watch(block *formats.Block) *counter {
	c.Scanner = block.Scanner
	c.block = block
	c.sums = make([]rows.Sum, len(c.summed))
	block.Scanner = &c
	return &c
}

func (c *counter) Scan(r *formats.Record) bool {
	if !c.Scanner.Scan(r) {
		return false
	}
	c.latest[c.rows%int64(len(c.latest))], c.line = r.Raw, r.Line
	c.rows++
	if r.Fault != "" {
		return true
	}
	for i, field := range c.summed {
		var number rows.Value
		cell := &r.Fields[field.at]
		text := rows.Trim(cell.Text)
		if (field.formatted || mayBeNumber(text)) && !slices.Contains(c.nulls, string(text)) && field.parser.Parse(cell, &number) == nil {
			c.sums[i].Add(&number)
		}
	}
	return true
}

// mayBeNumber spares words and dates the slow way through the parser.
func mayBeNumber(text []byte) bool {
	if len(text) == 0 || text[0] > '9' && !bytes.HasPrefix(text, []byte("−")) {
		return false
	}
	at := bytes.IndexAny(text[1:], "-/:")
	return at < 0 || text[at]|0x20 == 'e'
}

func (c *counter) finish() {
	c.reader.counting.Lock()
	defer c.reader.counting.Unlock()
	c.file.Rows, c.file.Blank = c.file.Rows+c.rows, c.file.Blank+c.block.Blank
	for i, field := range c.summed {
		c.file.sum(field.heading).AddSum(&c.sums[i])
	}
	// Blocks finish in any order.
	if c.line <= c.file.LastLine || !c.mayHaveFooter {
		return
	}
	c.file.LastLine, c.file.FromTotal = c.line, 0
	for back := range min(c.rows, int64(len(c.latest))) {
		text := c.latest[(c.rows-1-back)%int64(len(c.latest))]
		unlabelled := back == 0 && bytes.IndexAny(text, ",;|\t") == 0 && !bytes.ContainsFunc(text, unicode.IsLetter)
		if unlabelled || formats.IsTotal(formats.Record{Fields: []formats.Field{{Text: text}}}) {
			c.file.FromTotal = int(back) + 1
		}
	}
}
