package formats

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/weir-etl/weir/shared/formats/control"
	"github.com/weir-etl/weir/shared/rows"
)

// ByteOrderMark may start a file of text.
const ByteOrderMark = "\ufeff"

// Text is a file's content as UTF-8.
type Text struct {
	io.Reader
	// Decoded is set if the file is not UTF-8.
	Decoded bool
	// MarkSize is the size of the UTF-8 byte-order mark that the file starts with, if any.
	MarkSize int64
}

// Decode reads source in the named encoding, unless it starts with a byte-order mark.
func Decode(source io.Reader, name string) (Text, error) {
	encoding, err := rows.Encoding(name)
	if err != nil {
		return Text{}, err
	}
	buffered := bufio.NewReaderSize(source, 32<<10)
	start, err := buffered.Peek(len(ByteOrderMark))
	if err != nil && !errors.Is(err, io.EOF) {
		return Text{}, err
	}
	// UTF-8 is not decoded, since that would replace bad bytes where they should be reported.
	if string(start) == ByteOrderMark {
		_, err = buffered.Discard(len(start))
		return Text{Reader: buffered, MarkSize: int64(len(start))}, err
	}
	if encoding != unicode.UTF8 || len(start) > 1 && start[0] >= 0xfe && start[0]^start[1] == 1 {
		return Text{
			Reader: transform.NewReader(buffered, unicode.BOMOverride(encoding.NewDecoder())), Decoded: true,
		}, nil
	}
	return Text{Reader: buffered}, nil
}

// Body is text without the trailer on its last line.
type Body struct {
	// Trailer and Ending are known once Read has given io.EOF.
	Trailer string
	Ending  Ending

	text     *bufio.Reader
	expected bool
	// rest is what is left to give, once the text has ended.
	rest *bytes.Reader
}

// NewBody takes the last line for a trailer if one is expected, or if Weir wrote it as one.
func NewBody(text io.Reader, expected bool) *Body {
	return &Body{text: bufio.NewReaderSize(text, BlockSize), expected: expected}
}

func (b *Body) Read(p []byte) (int, error) {
	if b.rest != nil {
		return b.rest.Read(p)
	}
	ahead, err := b.text.Peek(control.MaxTrailer + 1)
	if err == nil {
		return b.text.Read(p[:min(len(p), b.text.Buffered()-control.MaxTrailer)])
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	// Spreadsheets fill blank rows with delimiters.
	end := len(bytes.TrimRight(ahead, " \t\r\n\x1a,;|"))
	start := bytes.LastIndexAny(ahead[:end], "\r\n") + 1
	last := ahead[start:]
	if at := bytes.IndexAny(last, "\r\n\x1a"); at >= 0 {
		last = last[:at]
	}
	if b.expected || control.IsTrailer(string(last)) {
		b.Trailer = string(last)
		ahead = ahead[:start]
	} else {
		b.Ending = endingOf(ahead)
	}
	b.rest = bytes.NewReader(ahead)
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
