package file

import (
	"bytes"
	"slices"

	"github.com/weir-etl/weir/shared/formats"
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
	// Above counts the header and the lines of title.
	Above int64 `json:"above,omitempty"`
	// Sums are by heading, and only for a load that has control.
	Sums    map[string]*rows.Sum `json:"sums,omitempty"`
	Trailer string               `json:"trailer,omitempty"`
	Ending  formats.Ending       `json:"ending,omitempty"`
	// Late names the fields that turned up after the header had been settled.
	Late []string `json:"late,omitempty"`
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

	parser *cells.Parser
	nulls  []string
	// fields, headings and sums have an entry for each field that is summed.
	fields   []int
	headings []string
	sums     []rows.Sum
}

// counterFor makes the counter that watch copies for each block of the open file.
func (v *verifier) counterFor() counter {
	c := counter{reader: v.reader, file: v.reader.count()}
	if v.from.Control == nil {
		return c
	}
	for _, null := range v.from.Nulls {
		c.nulls = append(c.nulls, string(null))
	}
	c.parser, _ = cells.NewParser(rows.Type{Kind: rows.Decimal}, cells.Notation(v.from, v.reader.head))
	header := cells.Headings(v.reader.head.Header)
	if !hasHeader(v.from) {
		for _, column := range v.mapping.Sourced() {
			header = append(header, column.Name)
		}
	}
	// A trailer of Weir's names its sums only at the end, so without a layout every field is summed.
	named := map[string]bool{}
	if v.layout != nil {
		for _, name := range v.layout.Sums() {
			named[v.headingOfSum(name, header)] = true
		}
	}
	for at, heading := range header {
		if v.layout == nil || named[heading] {
			c.fields = append(c.fields, at)
			c.headings = append(c.headings, heading)
		}
	}
	return c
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
	c.sums = make([]rows.Sum, len(c.fields))
	block.Scanner = &c
	return &c
}

func (c *counter) Scan(r *formats.Record) bool {
	if !c.Scanner.Scan(r) {
		return false
	}
	c.rows++
	if r.Fault != "" {
		return true
	}
	for i, at := range c.fields {
		var v rows.Value
		field := &r.Fields[at]
		text := rows.Trim(field.Text)
		if mayBeNumber(text) && !slices.Contains(c.nulls, string(text)) && c.parser.Parse(field, &v) == nil {
			c.sums[i].Add(&v)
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
	for i, heading := range c.headings {
		c.file.sum(heading).AddSum(&c.sums[i])
	}
}
