package delimited

import (
	"bytes"
	"slices"

	"github.com/weir-etl/weir/shared/formats"
)

// syntax is what separates fields and records.
type syntax struct {
	delimiter []byte
	// newline is the byte by which lines are counted: '\r' only in a file whose first line ends with that alone.
	newline byte
	// delimiters and newlines are the patterns of the delimiter's first byte, and of newline.
	delimiters, newlines pattern
	// quotes is set if a field may be in quotes, and backslashes if a backslash within them escapes a quote or itself.
	quotes, backslashes bool
}

// These end a message about a quote.
const (
	offerNoQuote   = "; if quotes are plain text in this file, set from.quote to none"
	offerBackslash = `; if this file writes a quote inside quotes as \", set from.quote to backslash`
)

// offer names the other way of quoting that may suit some text.
func (s *syntax) offer(text []byte) string {
	if !s.backslashes && bytes.Contains(text, []byte(`\"`)) {
		return offerBackslash
	}
	return offerNoQuote
}

func newSyntax(delimiter string, newline byte, quote string) *syntax {
	return &syntax{
		delimiter: []byte(delimiter), newline: newline, delimiters: patternOf(delimiter[0]),
		newlines: patternOf(newline), quotes: quote != formats.QuoteNone, backslashes: quote == formats.QuoteBackslash,
	}
}

// pads tells whether c is a space that may stand outside a field's quotes.
func (s *syntax) pads(c byte) bool { return c == ' ' && s.delimiter[0] != ' ' }

// opensField tells whether the quote at data[at] starts a quoted field. Any other quote is text, as in 5" nail.
func (s *syntax) opensField(data []byte, at int) bool {
	for at > 0 && s.pads(data[at-1]) {
		at--
	}
	return at == 0 || data[at-1] == '\n' || data[at-1] == s.newline || bytes.HasSuffix(data[:at], s.delimiter)
}

// closingQuote returns the place of the quote that ends the field opened at data[at], or -1.
func (s *syntax) closingQuote(data []byte, at int) int {
	for at++; ; at += 2 {
		next := s.nextSpecial(data[min(at, len(data)):])
		if next < 0 {
			return -1
		}
		at += next
		if data[at] == '"' && (at+1 == len(data) || data[at+1] != '"') {
			return at
		}
	}
}

// nextSpecial finds the next byte that, inside quotes, may end the field or escape the byte after it.
func (s *syntax) nextSpecial(data []byte) int {
	if s.backslashes {
		return bytes.IndexAny(data, `"\`)
	}
	return bytes.IndexByte(data, '"')
}

// boundary returns the end of a whole record late in data, or 0. It looks only at quotes and line ends, so that
// blocks can be cut far faster than they are parsed.
func (s *syntax) boundary(data []byte) int {
	const lookBack = 4 << 10
	switch {
	case !s.quotes:
		return bytes.LastIndexByte(data, s.newline) + 1
	case s.backslashes:
		return s.boundaryAfter(data, 0)
	}
	if found := s.boundaryAfter(data, s.outsideQuotes(data, max(len(data)-lookBack, 0))); found > 0 {
		return found
	}
	return s.boundaryAfter(data, 0)
}

// outsideQuotes returns a place after at that is outside quotes whatever came before, or 0. An odd run of quotes that
// cannot open a field either closes one, or is text in a field without quotes.
func (s *syntax) outsideQuotes(data []byte, at int) int {
	for at < len(data) && data[at] == '"' {
		at++
	}
	for {
		next := bytes.IndexByte(data[at:], '"')
		if next < 0 {
			return 0
		}
		first := at + next
		at = len(data) - len(bytes.TrimLeft(data[first:], `"`))
		if (at-first)%2 == 1 && at < len(data) && !s.opensField(data, first) {
			return at
		}
	}
}

// boundaryAfter starts at a place outside quotes.
func (s *syntax) boundaryAfter(data []byte, at int) int {
	found, lineEnd := 0, -1
	for {
		quote := bytes.IndexByte(data[at:], '"')
		if quote < 0 {
			if last := bytes.LastIndexByte(data[at:], s.newline); last >= 0 {
				return at + last + 1
			}
			return found
		}
		quote += at
		if lineEnd < at {
			next := bytes.IndexByte(data[at:], s.newline)
			if next < 0 {
				return found
			}
			lineEnd = at + next
		}
		if lineEnd < quote {
			found = lineEnd + 1
		}
		if s.opensField(data, quote) {
			quote = s.closingQuote(data, quote)
			if quote < 0 {
				return found
			}
		}
		at = quote + 1
	}
}

// scanner cuts whole records into fields.
type scanner struct {
	*syntax
	data []byte
	at   int
	line int64
	// unescaped holds the fields that had doubled quotes.
	unescaped []byte
	err       error
}

// scan reads the next record, reusing r.Fields. The fields' text stays valid as long as data does.
func (s *scanner) scan(r *formats.Record) bool {
	data, at := s.data, s.at
	if at >= len(data) || s.err != nil {
		return false
	}
	fields := r.Fields[:0]
	r.Line = s.line
	r.Fault = ""
	r.FaultAt = -1
	for {
		// Each field is set in place, since copying one costs as much as finding it.
		count := min(len(fields), formats.MaxFields)
		fields = slices.Grow(fields[:count], 1)[:count+1]
		field, start := &fields[count], at
		*field = formats.Field{}
		if at < len(data) && data[at] <= '"' && s.quotes {
			for at < len(data) && s.pads(data[at]) {
				at++
			}
			if at < len(data) && data[at] == '"' {
				at = s.quoted(at, field)
				if s.err != nil {
					return false
				}
			}
		}
		rest := at
		if len(s.delimiter) == 1 && s.newline == '\n' {
			at = seek(data, at, s.delimiters, s.newlines)
		} else {
			at = s.rareFieldEnd(at)
		}
		last := at == len(data) || data[at] != byte(s.delimiters)
		end := at
		for last && end > rest && data[end-1] == '\r' {
			end--
		}
		if !field.Quoted {
			field.Text = data[start:end]
		} else if end > rest && len(bytes.Trim(data[rest:end], " ")) > 0 {
			field.Text = data[start:end]
			r.Fault = `has text after its closing quote; inside quotes, a quote is written twice ("")` + s.offer(field.Text)
			r.FaultAt = count
		}
		if last {
			r.Raw, r.Fields = data[s.at:end], fields
			return s.finish(r, at)
		}
		at += len(s.delimiter)
	}
}

// rareFieldEnd allows for a delimiter of several bytes, and for two kinds of line end.
func (s *scanner) rareFieldEnd(at int) int {
	for ; at < len(s.data); at++ {
		c := s.data[at]
		if c == '\n' || c == s.newline ||
			c == s.delimiter[0] && bytes.HasPrefix(s.data[at:], s.delimiter) {
			break
		}
	}
	return at
}

func (s *scanner) finish(r *formats.Record, end int) bool {
	if r.Fault != "" && s.line > r.Line {
		s.err = formats.Errorf(r.Line, "a quote opens in this row and closes in the middle of a field, "+
			"by line %d, so a closing quote is probably missing%s", s.line, s.offer(r.Raw))
		return false
	}
	if end < len(s.data) && s.data[end] == s.newline {
		s.line++
	}
	s.at = min(end+1, len(s.data))
	return true
}

// quoted reads the field whose quote opens at data[open], and returns the place after its closing one.
func (s *scanner) quoted(open int, field *formats.Field) (next int) {
	if s.backslashes {
		return s.escaped(open, field)
	}
	data, line := s.data, s.line
	// The text from data[from] on has yet to be copied to unescaped. The field's copy starts at unescaped[first].
	from, first := open+1, len(s.unescaped)
	for at := from; ; at++ {
		at = seek(data, at, patternOf('"'), s.newlines)
		switch {
		case at == len(data):
			return s.neverCloses(line, open)
		case data[at] != '"':
			s.line++
		case at+1 < len(data) && data[at+1] == '"':
			at++
			s.unescaped = append(s.unescaped, data[from:at]...)
			from = at + 1
		default:
			field.Text, field.Quoted = data[from:at], true
			if from > open+1 {
				s.unescaped = append(s.unescaped, field.Text...)
				field.Text = s.unescaped[first:]
			}
			return at + 1
		}
	}
}

// escaped is quoted for a file in which a backslash escapes a quote or a backslash. Any other backslash is text.
func (s *scanner) escaped(open int, field *formats.Field) (next int) {
	end := s.closingQuote(s.data, open)
	if end < 0 {
		return s.neverCloses(s.line, open)
	}
	text, first := s.data[open+1:end], len(s.unescaped)
	for at := 0; at < len(text); at++ {
		if text[at] == '"' || text[at] == '\\' && (text[at+1] == '"' || text[at+1] == '\\') {
			at++
		}
		s.unescaped = append(s.unescaped, text[at])
	}
	field.Text, field.Quoted = s.unescaped[first:], true
	s.line += int64(bytes.Count(text, []byte{s.newline}))
	return end + 1
}

func (s *scanner) neverCloses(line int64, open int) (next int) {
	s.err = formats.Errorf(line, "a quote opens here and never closes; the file may be cut short%s", s.offer(s.data[open:]))
	return 0
}
