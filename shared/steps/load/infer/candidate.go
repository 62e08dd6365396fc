package infer

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/width"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/cells"
)

// candidate is one way to read a column.
type candidate struct {
	*cells.Parser
	kind     rows.Kind
	notation rows.Notation
	formats  []string
	// mayBeCodes is set once a date has been written as versions and the numbers of sections are, such as 1999.1.3.
	mayBeCodes bool
	// isFarAhead is set once a date has been years ahead, as 6/17/47 is unless it means 1947.
	isFarAhead bool

	// whole and scale are the most digits seen before and after a number's point.
	whole, scale int
	// exponent and spaced are set once a number has had an exponent, or spaces between its digits. exact is set once one
	// has had more digits than a float keeps, and unbracketed once one has stood outside brackets.
	exponent, spaced, exact, unbracketed bool

	// plain is room for the latest number.
	plain []byte

	// sum is that of the current file. agrees is set if its footer has that sum, unlabelled if in a line that is not
	// labelled as a total, and isLabelled if a line that is has any number.
	sum                            *rows.Sum
	agrees, unlabelled, isLabelled bool
	// agreeing and labelled count the files for which agrees and isLabelled held.
	agreeing, labelled int
}

func firstCandidates(notation rows.Notation) (all []*candidate) {
	add := func(kind rows.Kind, mark byte) {
		notation.Decimal = mark
		all = append(all, candidate{kind: kind, notation: notation, sum: &rows.Sum{}}.with())
	}
	for _, mark := range []byte{0, '.', ','} {
		add(rows.Decimal, mark)
	}
	for _, kind := range []rows.Kind{rows.Bool, rows.Date, rows.Timestamp, rows.TimestampTZ} {
		add(kind, 0)
	}
	return all
}

// with gives a copy that reads other formats, or nil if they are not formats of its kind.
func (c candidate) with(formats ...string) *candidate {
	parser, err := cells.NewParser(rows.Type{Kind: c.kind}, c.notation, formats...)
	if err != nil {
		return nil
	}
	c.Parser, c.formats, c.plain = parser, formats, nil
	return &c
}

// dateOrders has the formats that are tried besides rows.PlainFormats, in sets that one column may mix.
var dateOrders = [][]string{
	{"DD/MM/YYYY", "DD.MM.YYYY", "DD-MM-YYYY", "DD/MM/YY", "DD.MM.YY"},
	{"MM/DD/YYYY", "MM-DD-YYYY", "MM/DD/YY"},
	{"YY/MM/DD", "YY.MM.DD"},
}

// widen gives the candidates that hold a value which c does not, by way of one more format.
func (c *candidate) widen(field formats.Field) (wider []*candidate) {
	var tries [][]string
	switch {
	case field.Form != formats.Written:
	case c.kind == rows.Decimal && (c.formats == nil || c.formats[0] == "#"):
		// A word before a whole number makes a code, such as Room 12.
		format := rows.AmountFormat(field.Text)
		if rows.IsCurrency(format) || strings.HasPrefix(format, "#") || format != "" && bytes.ContainsAny(field.Text, ".,") {
			tries = append(tries, []string{format})
		}
	case c.kind.Temporal():
		for _, format := range c.furtherFormats() {
			tries = append(tries, append(slices.Clone(c.formats), format))
		}
	}
	for _, formats := range tries {
		if next := c.with(formats...); next != nil && next.take(field) {
			wider = append(wider, next)
		}
	}
	return wider
}

func (c *candidate) furtherFormats() []string {
	further := slices.Concat(dateOrders...)
	for _, order := range dateOrders {
		if slices.ContainsFunc(c.formats, func(format string) bool { return slices.Contains(order, format) }) {
			further = order
		}
	}
	return slices.DeleteFunc(slices.Concat(rows.PlainFormats, []string{"DD-MON-YY"}, further), func(format string) bool {
		return slices.Contains(c.formats, format)
	})
}

// take tells whether the candidate holds a value, and if so notes its size.
func (c *candidate) take(field formats.Field) bool {
	var v rows.Value
	text := field.Text
	// Each format of a date is named as it turns up, since a list of them leaves no default.
	if c.kind.Temporal() && c.formats == nil && field.Form == formats.Written || c.Parse(&field, &v) != nil {
		return false
	}
	if c.kind == rows.Date {
		c.isFarAhead = c.isFarAhead || v.Int*secondsPerDay > farAhead.Unix()
	} else if c.kind.Temporal() {
		c.isFarAhead = c.isFarAhead || v.Int > farAhead.UnixMicro()
	}
	switch c.kind {
	case rows.Bool:
		// Yes and No stay text, so that SQL which compares them as they are written finds them.
		return bytes.EqualFold(text, []byte("true")) || bytes.EqualFold(text, []byte("false"))
	case rows.Date:
		c.mayBeCodes = c.mayBeCodes || field.Form == formats.Written && isDottedCode(text)
	case rows.Decimal:
		return c.takeNumber(text, &v)
	}
	return true
}

const secondsPerDay = 24 * 60 * 60

// farAhead is later than most plans and due dates are.
var farAhead = time.Now().AddDate(2, 0, 0)

// shortYears names a format of the candidate's that leaves out the century, if it has one.
func (c *candidate) shortYears() string {
	for _, format := range c.formats {
		if c.kind.Temporal() && !strings.Contains(format, "YYYY") {
			return format
		}
	}
	return ""
}

// isDottedCode tells whether a date has points, does not end in a full year, and leaves out a leading zero.
func isDottedCode(text []byte) bool {
	if bytes.Count(text, []byte(".")) != 2 {
		return false
	}
	parts := bytes.Split(text, []byte("."))
	return len(parts[2]) < len("YYYY") && slices.ContainsFunc(parts, func(part []byte) bool { return len(part) == 1 })
}

var floatParser, _ = rows.NewParser(rows.Type{Kind: rows.Float}, rows.Notation{Decimal: '.'})

func (c *candidate) takeNumber(text []byte, v *rows.Value) bool {
	digits := bytes.TrimPrefix(text, []byte("-"))
	if c.formats != nil {
		digits = bytes.TrimFunc(width.Fold.Bytes(text), func(r rune) bool { return r < '0' || r > '9' })
	}
	// 0551 and +8655 are codes.
	if text[0] == '+' && v.Scale == 0 || len(digits) > 1 && digits[0] == '0' && digits[1]-'0' <= 9 && text[0] != '.' {
		return false
	}
	c.plain = v.AppendText(c.plain[:0], rows.Type{Kind: rows.Decimal})
	whole, _, _ := bytes.Cut(bytes.TrimLeft(c.plain, "-0"), []byte("."))
	c.whole, c.scale = max(c.whole, len(whole)), max(c.scale, int(v.Scale))
	c.exponent = c.exponent || bytes.IndexByte(digits, 'e') >= 0 || bytes.IndexByte(digits, 'E') >= 0
	c.spaced = c.spaced || bytes.IndexByte(digits, ' ') >= 0 && c.unit() == ""
	c.unbracketed = c.unbracketed || text[0] != '('
	if len(whole)+int(v.Scale) > floatDigits && !c.exact {
		c.exact = floatParser.Parse(c.plain, &rows.Value{}) != nil
	}
	c.sum.Add(v)
	return true
}

// unit is what stands beside the numbers, if anything.
func (c *candidate) unit() string { return strings.Trim(strings.Join(c.formats, ""), "# ") }

// compare tells whether a field is a figure, and whether that is the sum of the file's values.
func (c *candidate) compare(field formats.Field) (figure, equal bool) {
	if c.kind != rows.Decimal {
		return false, false
	}
	total := c.Total(field)
	return total != "", total == c.sum.TextLike(total)
}

func (c *candidate) endFile() {
	if c.agrees {
		c.agreeing++
	}
	if c.isLabelled && !c.unlabelled {
		c.labelled++
	}
}

func (c *candidate) isSummed() bool {
	kind := c.proposed().Kind
	return kind == rows.Int || kind == rows.Decimal
}

// floatDigits is how many digits a float always keeps.
const floatDigits = 15

// proposed gives the type, with room for larger numbers.
func (c *candidate) proposed() rows.Type {
	if c.kind != rows.Decimal {
		return rows.Type{Kind: c.kind}
	}
	if c.formats != nil && !rows.IsCurrency(c.formats[0]) {
		return rows.Type{Kind: rows.Text}
	}
	return c.numberType()
}

func (c *candidate) numberType() rows.Type {
	const intDigits, moneyScale, finestScale, headroom = 18, 2, 8, 2
	switch {
	// Such whole numbers are more often identifiers than amounts.
	case c.scale == 0 && (c.whole > intDigits || c.exponent || c.spaced || !c.unbracketed):
		return rows.Type{Kind: rows.Text}
	case c.scale == 0:
		return rows.Type{Kind: rows.Int}
	// A program wrote these from floats, as 0.30000000000000004, and the next file will have other lengths.
	case c.whole+c.scale > floatDigits && c.scale > finestScale && !c.exact:
		return rows.Type{Kind: rows.Float}
	}
	t := rows.Type{Kind: rows.Decimal, Scale: max(c.scale, moneyScale)}
	for _, t.Precision = range []int{12, floatDigits, 38, rows.MaxPrecision} {
		if c.whole+t.Scale+headroom <= t.Precision || t.Precision == floatDigits && c.whole+t.Scale <= floatDigits {
			return t
		}
	}
	return rows.Type{Kind: rows.Text}
}

// neededFormats leaves out formats that a column reads by default.
func (c *candidate) neededFormats() []string {
	if slices.ContainsFunc(c.formats, func(format string) bool { return !slices.Contains(rows.PlainFormats, format) }) {
		return c.formats
	}
	return nil
}
