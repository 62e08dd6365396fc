package delimited

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
)

// reading is the result of splitting the top of a file by one candidate delimiter.
type reading struct {
	*syntax
	records []formats.Record
	// ends holds the position after each record.
	ends []formats.Position
	// header indexes records; named counts the expected names that it has.
	header, named int
	// agreeing counts the records that are as wide as the header.
	agreeing int
	err      error
}

var separatorLine = regexp.MustCompile(`^"?(?i:sep)=([^"\r\n])"?(?:\r\n|\r|\n)`)

var errNoRowYet = errors.New("no row ends in the text read so far")

func (r *Reader) readHead() error {
	options := &r.options
	if err := refuseBinary(r.pending); err != nil {
		return err
	}
	newline := lineEnding(r.pending)
	candidates := []string{",", ";", "\t", "|"}
	// Excel takes a first line of sep=; as the delimiter.
	if match := separatorLine.FindSubmatch(r.pending); match != nil {
		if declared, err := Delimiter(string(match[1])); err == nil {
			options.Delimiter = cmp.Or(options.Delimiter, declared)
			r.advance(formats.Position{Offset: int64(len(match[0])), Line: 2})
		}
	}
	if err := r.skipToHeader(newline); err != nil {
		return err
	}
	if options.Delimiter != "" {
		declared, err := Delimiter(options.Delimiter)
		if err != nil {
			return err
		}
		candidates = []string{declared}
	}
	best, err := r.choose(candidates, newline, *options)
	if err != nil {
		return err
	}
	r.syntax, r.width = best.syntax, options.Width
	if len(best.records) == 0 {
		if best.err == nil && !r.ended {
			return errNoRowYet
		}
		return best.err
	}
	r.doubtsQuotes = options.Quote == "" && strings.ContainsAny(string(r.delimiter), "\t|")
	data := best.records
	switch {
	case options.Width > 0:
		r.measure(data)
		return nil
	case options.Header == formats.NoHeader:
		r.width = min(len(data[0].Fields), formats.MaxFields)
		r.head.Header = make([]string, r.width)
		r.measure(data)
		return nil
	case best.header > 0 && len(options.Names) == 0 && !options.Guess && !formats.StandsApart(data, best.header):
		return formats.Errorf(data[0].Line, "this line has fewer fields than line %d, so it may be a title or the "+
			"header; set from.header to the header's line, or list the columns", data[best.header].Line)
	}
	return r.takeHeader(best)
}

// skipToHeader passes over the lines above the one that the options name. They may hold anything, such as a stray quote.
func (r *Reader) skipToHeader(newline byte) error {
	for first, _ := r.options.Header.Lines(); r.next.Line < first; {
		line, _, ended := bytes.Cut(r.pending, []byte{newline})
		switch {
		case !ended && !r.ended:
			return errNoRowYet
		case len(bytes.Trim(line, " \t\r,;|")) > 0:
			r.head.TitleLines++
		}
		if !ended && r.head.TitleLines == 0 {
			return nil
		}
		if !ended {
			return formats.NoSuchHeader(first)
		}
		r.advance(formats.Position{Offset: r.next.Offset + int64(len(line)) + 1, Line: r.next.Line + 1})
	}
	return nil
}

func (r *Reader) advance(to formats.Position) {
	r.pending, r.next = r.pending[to.Offset-r.next.Offset:], to
}

func (r *Reader) takeHeader(from reading) error {
	firstRow, err := r.head.SetHeader(from.records, from.header, r.options)
	if err != nil {
		return err
	}
	var lines []string
	for _, record := range from.records[from.header:firstRow] {
		if err := r.checkHeadings(record); err != nil {
			return err
		}
		lines = append(lines, string(record.Raw))
	}
	top, rows := from.records[from.header], from.records[firstRow:]
	r.head.Spaced = len(top.Fields) > 1 && !slices.ContainsFunc(top.Fields[1:], func(f formats.Field) bool {
		return !bytes.HasPrefix(f.Text, []byte(" "))
	})
	// Blank headings at the end are padding, unless every row has a value there.
	filled := len(top.Fields) * min(len(rows), 1)
	for _, row := range rows {
		filled = min(filled, formats.Filled(row.Fields))
	}
	r.head.Header = append(r.head.Header, make([]string, max(filled-len(r.head.Header), 0))...)
	r.head.Heading = strings.Join(lines, "\n")
	r.width, r.heading = len(r.head.Header), bytes.Clone(top.Raw)
	r.measure(rows)
	r.advance(from.ends[firstRow-1])
	return r.swallowsRows(&top)
}

func (r *Reader) checkHeadings(header formats.Record) error {
	switch {
	case header.Fault != "":
		return formats.Errorf(header.Line, "field %d of the header %s", header.FaultAt+1, header.Fault)
	case len(header.Fields) > formats.MaxFields:
		return formats.Errorf(header.Line, "the header has more than the limit of %d fields", formats.MaxFields)
	case formats.Unreadable(header.Raw, r.decoded) != "":
		return &formats.LineError{Line: header.Line, Cause: "the header " + formats.Unreadable(header.Raw, r.decoded)}
	case bytes.IndexByte(header.Raw, 0) >= 0:
		return formats.Errorf(header.Line,
			"the header holds NUL bytes; if the file is text, set from.encoding, perhaps to utf-16le")
	}
	return nil
}

func (r *Reader) choose(candidates []string, newline byte, options formats.Options) (reading, error) {
	var readings []reading
	for _, candidate := range candidates {
		readings = append(readings, r.try(newSyntax(candidate, newline, options.Quote), options))
	}
	compare := func(a, b reading) int {
		return cmp.Or(b.named-a.named, min(b.width(), 2)-min(a.width(), 2), a.figures()-b.figures(), b.agreeing-a.agreeing)
	}
	slices.SortStableFunc(readings, compare)
	best := readings[0]
	for _, rival := range readings[1:] {
		switch {
		case compare(best, rival) != 0:
		case string(rival.delimiter) == options.Prefer:
			return rival, nil
		case best.width() > 1 && string(best.delimiter) != options.Prefer:
			return best, formats.Errorf(best.records[best.header].Line,
				"either %q or %q could part the fields; set from.delimiter",
				best.delimiter, rival.delimiter)
		}
	}
	return best, nil
}

func (g reading) width() int {
	if len(g.records) == 0 {
		return 0
	}
	return len(g.records[g.header].Fields)
}

// figures is 1 if lines were passed over for a header that has a figure. That is more likely a row.
func (g reading) figures() int {
	if g.header > 0 && slices.ContainsFunc(g.records[g.header].Fields, formats.IsFigure) {
		return 1
	}
	return 0
}

func (r *Reader) try(s *syntax, options formats.Options) reading {
	top := r.pending
	if !r.ended {
		top = top[:s.boundary(top)]
	}
	g := reading{syntax: s}
	scan := scanner{syntax: s, data: top, line: r.next.Line}
	for len(g.records) < formats.HeadRows {
		var record formats.Record
		if !scan.scan(&record) {
			break
		}
		if formats.Filled(record.Fields) > 0 {
			g.records = append(g.records, record)
			g.ends = append(g.ends, formats.Position{Offset: r.next.Offset + int64(scan.at), Line: scan.line})
		}
	}
	g.err = scan.err
	if len(g.records) == 0 {
		return g
	}
	switch first, _ := options.Header.Lines(); {
	case options.Width > 0:
		if first := g.records[0].Fields; len(first) >= options.Width && formats.Filled(first) <= options.Width {
			g.named = options.Width
		}
	case first > 0 || options.Header == formats.NoHeader:
		_, g.named = formats.FindNames(g.records[:1], options.Names)
	case len(options.Names) > 0:
		g.header, g.named = formats.FindNames(g.records, options.Names)
	default:
		g.header = formats.SkipTitle(g.records)
		// Figures right below the first line are its values, as 1,5 is in a file of one column.
		if g.header == 1 && !options.Guess && !formats.StandsApart(g.records, 1) &&
			slices.ContainsFunc(g.records[1].Fields, formats.IsFigure) {
			g.header = 0
		}
	}
	for _, record := range g.records[g.header:] {
		if len(record.Fields) >= g.width() && formats.Filled(record.Fields) <= g.width() && record.Fault == "" {
			g.agreeing++
		}
	}
	return g
}

// lineEnding returns '\r' if the first line ends with that alone.
func lineEnding(data []byte) byte {
	quoted := false
	for i, c := range data {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '\n':
			return c
		case c == '\r':
			if bytes.HasPrefix(bytes.TrimLeft(data[i:], "\r"), []byte("\n")) {
				return '\n'
			}
			return c
		}
	}
	if !bytes.Contains(data, []byte("\n")) && bytes.Contains(data, []byte("\r")) {
		return '\r'
	}
	return '\n'
}

// signatures name the other kinds of file by their first bytes.
var signatures = map[string]string{
	"PK\x03\x04":          "a ZIP archive or an Excel workbook",
	"\xd0\xcf\x11\xe0":    "an Excel workbook",
	"\x1f\x8b":            "compressed with gzip",
	"\x28\xb5\x2f\xfd":    "compressed with zstd",
	"PAR1\x15":            "Parquet",
	"%PDF-":               "a PDF document",
	"SQLite format 3\x00": "a SQLite database",
}

func refuseBinary(data []byte) error {
	for signature, kind := range signatures {
		if bytes.HasPrefix(data, []byte(signature)) {
			return errors.New("the file is " + kind + ", not delimited text")
		}
	}
	return nil
}
