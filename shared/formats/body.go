package formats

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir-etl/weir/shared/formats/control"
)

// MaxFooter is the most lines that a footer may have.
const MaxFooter = 100

// Body is text without its footer, and without the trailer on its last line.
type Body struct {
	// Trailer and Ending are known once Read has given io.EOF.
	Trailer string
	Ending  Ending

	text    *bufio.Reader
	options Options
	// begun is set once some text has been given.
	begun bool
	// rest is what is left to give, once the text has ended. footer is the text below that.
	rest   *bytes.Reader
	footer []byte
}

// NewBody takes the last line for a trailer if one is expected, or if Weir wrote it as one.
func NewBody(text io.Reader, options Options) *Body {
	return &Body{text: bufio.NewReaderSize(text, BlockSize), options: options}
}

func (b *Body) Read(p []byte) (int, error) {
	if b.rest != nil {
		return b.rest.Read(p)
	}
	ahead, err := b.text.Peek(control.MaxTrailer + 1)
	if err == nil {
		b.begun = true
		return b.text.Read(p[:min(len(p), b.text.Buffered()-control.MaxTrailer)])
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	if start, last := lastLine(ahead); b.options.Trailer || control.IsTrailer(string(last)) {
		b.Trailer = string(last)
		ahead = ahead[:start]
	} else {
		b.Ending = endingOf(ahead)
	}
	end := len(ahead)
	for range b.options.Footer {
		end, _ = lastLine(ahead[:end])
	}
	if end == 0 && b.begun && b.options.Footer > 0 {
		return 0, fmt.Errorf("the footer is longer than the limit of %d KB", control.MaxTrailer>>10)
	}
	b.rest, b.footer = bytes.NewReader(ahead[:end]), ahead[end:]
	return b.rest.Read(p)
}

func endingOf(text []byte) Ending {
	text = bytes.TrimRight(text, " \x1a")
	start := bytes.LastIndexAny(text, "\r\n") + 1
	above, last := bytes.TrimRight(text[:start], "\r\n"), text[start:]
	switch {
	case len(text) == 0:
		return ""
	case len(bytes.Trim(last, " \t")) == 0:
		return Ended
	case bytes.ContainsAny(last[len(last)-1:], ",;|\t") && bytes.HasSuffix(above, last[len(last)-1:]):
		return AtEmpty
	}
	return Unended
}

// blankRow has all that a blank row may. Spreadsheets fill one with delimiters.
const blankRow = " \t\r\n\x1a,;|"

// lastLine finds the last line that is not blank.
func lastLine(text []byte) (start int, line []byte) {
	start = bytes.LastIndexAny(bytes.TrimRight(text, blankRow), "\r\n") + 1
	line = text[start:]
	if at := bytes.IndexAny(line, "\r\n\x1a"); at >= 0 {
		line = line[:at]
	}
	return start, line
}

// LinesOf gives the Raw of each line of text that is not blank, and for its Line the number of lines above it.
func LinesOf(text []byte) (records []Record) {
	for len(bytes.TrimRight(text, blankRow)) > 0 {
		start, line := lastLine(text)
		text = text[:start]
		above := max(bytes.Count(text, []byte("\n")), bytes.Count(text, []byte("\r")))
		records = append(records, Record{Line: int64(above), Raw: line, FaultAt: -1})
	}
	slices.Reverse(records)
	return records
}

// Footer gives the lines of the footer, with no fields yet, once Read has given io.EOF. first is the number of the line
// after the text that Read gave.
func (b *Body) Footer(first int64) []Record {
	records := LinesOf(b.footer)
	for i := range records {
		records[i].Line += first
	}
	return records
}
