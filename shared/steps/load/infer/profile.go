package infer

import (
	"bytes"
	"hash/maphash"
	"slices"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/cells"
)

// maxHashes caps the memory that is spent on finding unique columns.
const maxHashes = 4 << 20

const maxSamples = 3

// profile is what has been seen of one column.
type profile struct {
	// candidates are the readings that have held every value so far, the likeliest first.
	candidates []*candidate
	// stated is set, in place of candidates, if the file has types.
	stated *stated
	// values counts the cells that are neither blank nor a word such as NA. words lists the latter.
	values int64
	words  []string
	// empty counts the cells that are NULL in any type, spaces those that are so in any but text, and worded the words.
	empty, spaces, worded int64
	samples               []string
	// fault is why some cell cannot be read as any type.
	fault error

	// hashes has one for each cell, until a value repeats or memory runs short.
	// sorted counts those at its start that are known to differ.
	hashes  []uint64
	sorted  int
	repeats bool
}

// candidate is one way to read a column.
type candidate struct {
	*cells.Parser
	Type   rows.Type
	format string
	mark   byte
	// whole and scale are the most digits seen before and after a number's point.
	whole, scale int
	// exponent and spaced are set once a number has had an exponent, or spaces between its digits.
	exponent, spaced bool
}

var dateFormats = []string{"", "DD/MM/YYYY", "MM/DD/YYYY", "DD.MM.YYYY", "DD-MM-YYYY", "MM-DD-YYYY"}

func newProfile(notation rows.Notation) *profile {
	p := &profile{}
	add := func(kind rows.Kind, mark byte, format string) {
		notation.Decimal, notation.Format = mark, format
		parser, _ := cells.NewParser(rows.Type{Kind: kind}, notation)
		p.candidates = append(p.candidates,
			&candidate{Parser: parser, Type: rows.Type{Kind: kind}, format: format, mark: mark})
	}
	for _, mark := range []byte{0, '.', ','} {
		add(rows.Decimal, mark, "")
	}
	add(rows.Bool, 0, "")
	for _, kind := range []rows.Kind{rows.Date, rows.Timestamp, rows.TimestampTZ} {
		for _, format := range dateFormats {
			add(kind, 0, format)
		}
	}
	return p
}

var hashSeed = maphash.MakeSeed()

func (p *profile) add(field formats.Field) {
	text := rows.Trim(field.Text)
	if !p.repeats {
		p.hashes = append(p.hashes, maphash.Bytes(hashSeed, text))
	}
	switch {
	case field.Form == formats.Formula:
		p.fault = cells.ErrFormula
	case field.Form == formats.Repeated:
		p.fault = cells.ErrRepeated
	case len(field.Text) == 0 && !field.Quoted:
		p.empty, p.repeats, p.hashes = p.empty+1, true, nil
	case len(text) == 0:
		p.spaces++
	case cells.IsNullWord(text) && p.stated == nil:
		p.worded++
		if !slices.Contains(p.words, string(text)) {
			p.words = append(p.words, string(text))
		}
	default:
		p.values++
		p.stated.check(field)
		if len(p.samples) < maxSamples && !slices.Contains(p.samples, sample(field.Text)) {
			p.samples = append(p.samples, sample(field.Text))
		}
		p.candidates = slices.DeleteFunc(p.candidates, func(c *candidate) bool {
			return !c.holds(formats.Field{Text: text, Form: field.Form})
		})
	}
}

func sample(text []byte) string {
	const longest = 40
	if len(text) <= longest {
		return string(text)
	}
	return string(bytes.ToValidUTF8(text[:longest], nil)) + "…"
}

func (c *candidate) holds(field formats.Field) bool {
	var v rows.Value
	text := field.Text
	if c.Parse(&field, &v) != nil {
		return false
	}
	switch c.Type.Kind {
	case rows.Bool:
		// Yes and No stay text, so that SQL which compares them as they are written finds them.
		return bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false"))
	case rows.Decimal:
		// 0551 and +8655 are codes.
		digits := bytes.TrimPrefix(text, []byte("-"))
		if text[0] == '+' || len(digits) > 1 && digits[0] == '0' && digits[1]-'0' <= 9 {
			return false
		}
		var buffer [24]byte
		whole, _, _ := bytes.Cut(bytes.TrimLeft(v.AppendText(buffer[:0], c.Type), "-0"), []byte("."))
		c.whole, c.scale = max(c.whole, len(whole)), max(c.scale, int(v.Scale))
		c.exponent = c.exponent || bytes.IndexByte(text, 'e') >= 0 || bytes.IndexByte(text, 'E') >= 0
		c.spaced = c.spaced || bytes.IndexByte(text, ' ') >= 0
	}
	return true
}

// number returns the reading of the column as numbers with a decimal mark, or nil.
func (p *profile) number(mark byte) *candidate {
	for _, c := range p.candidates {
		if p.values > 0 && c.Type.Kind == rows.Decimal && c.mark == mark && c.numberType().Kind != rows.Text {
			return c
		}
	}
	return nil
}

// others returns the readings that are not numbers.
func (p *profile) others() []*candidate {
	return slices.DeleteFunc(slices.Clone(p.candidates), func(c *candidate) bool {
		return p.values == 0 || c.Type.Kind == rows.Decimal
	})
}

func (p *profile) typed() bool {
	return p.number('.') != nil || p.number(',') != nil || len(p.others()) > 0
}

// numberType leaves room for larger values. 15 digits are the most that SQLite keeps as a number.
func (c *candidate) numberType() rows.Type {
	const intDigits, moneyScale, headroom = 18, 2, 2
	if c.scale == 0 {
		// Such whole numbers are more often identifiers than amounts.
		if c.whole > intDigits || c.exponent || c.spaced {
			return rows.Type{Kind: rows.Text}
		}
		return rows.Type{Kind: rows.Int}
	}
	t := rows.Type{Kind: rows.Decimal, Scale: max(c.scale, moneyScale)}
	for _, t.Precision = range []int{12, 15, 38, rows.MaxPrecision} {
		if c.whole+t.Scale+headroom <= t.Precision || t.Precision == 15 && c.whole+t.Scale <= 15 {
			return t
		}
	}
	return rows.Type{Kind: rows.Text}
}

func (p *profile) unique() bool {
	slices.Sort(p.hashes)
	p.sorted = len(p.hashes)
	if len(slices.Compact(p.hashes)) < p.sorted {
		p.repeats, p.hashes = true, nil
	}
	return !p.repeats && p.sorted > 1
}

// limitHashes drops the hashes of columns that repeat a value and then, if it must, those of the last columns.
func limitHashes(profiles []*profile) {
	kept := 0
	for _, p := range profiles {
		if len(p.hashes) > 2*p.sorted {
			p.unique()
		}
		kept += len(p.hashes)
		if kept > maxHashes {
			p.repeats, p.hashes = true, nil
		}
	}
}
