// Package delimited reads and writes CSV and other delimited text. A Reader cuts a file into blocks of whole records,
// which can then be parsed in parallel.
package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
)

// Delimiter returns the character that a user's setting stands for.
func Delimiter(setting string) (string, error) {
	if setting == `\t` || strings.EqualFold(setting, "tab") {
		return "\t", nil
	}
	if utf8.RuneCountInString(setting) != 1 || !utf8.ValidString(setting) || strings.ContainsAny(setting, "\"\r\n") {
		return "", fmt.Errorf(
			`the delimiter %q is not one character, such as ";" or "\t", other than a quote or a line end`, setting)
	}
	return setting, nil
}

// Reader reads one file.
type Reader struct {
	head formats.Head
	shape
	text    *formats.Body
	options formats.Options
	// markSize is the size of the UTF-8 byte-order mark that the file starts with, if any.
	markSize int64
	// pending is text that was read and is in no block yet. It starts at next.
	pending []byte
	next    formats.Position
	ended   bool
	// size is how much to read for the next block.
	size int
}

// open reads a file whose header shows its delimiter.
func open(file formats.File, options formats.Options) (formats.Reader, error) {
	source, err := file.Open(0)
	if err != nil {
		return nil, err
	}
	return NewReader(source, options)
}

// openTabbed is open for a file in which, in case of doubt, tabs part the fields.
func openTabbed(file formats.File, options formats.Options) (formats.Reader, error) {
	options.Prefer = "\t"
	return open(file, options)
}

// NewReader reads as far as the first row of data.
func NewReader(source io.Reader, options formats.Options) (*Reader, error) {
	text, err := formats.Decode(source, options.Encoding)
	if err != nil {
		return nil, err
	}
	r := &Reader{
		next: formats.Position{Line: 1}, text: formats.NewBody(text, options), options: options,
	}
	r.decoded, r.markSize = text.Decoded, text.MarkSize
	for size := formats.BlockSize; ; size *= 2 {
		if r.pending, err = r.fill(r.pending, size); err != nil {
			return nil, err
		}
		if err = r.readHead(); !errors.Is(err, errNoRowYet) {
			r.fitSize(len(r.pending), bytes.Count(r.pending, []byte{lineEnding(r.pending)}))
			return r, err
		}
		if size >= formats.MaxRecord {
			return nil, r.tooLong()
		}
	}
}

// fill reads until data has size bytes or the text ends.
func (r *Reader) fill(data []byte, size int) ([]byte, error) {
	data = slices.Grow(data, max(size-len(data), 0))
	for len(data) < size && !r.ended {
		// Not io.ReadFull, whose error for a short file is also that of a broken download.
		n, err := r.text.Read(data[len(data):size])
		data = data[:len(data)+n]
		r.ended = errors.Is(err, io.EOF)
		if err != nil && !r.ended {
			return nil, err
		}
	}
	return data, nil
}

// Head describes the header and the delimiter.
func (r *Reader) Head() formats.Head {
	r.head.Delimiter = string(r.delimiter)
	return r.head
}

// Tail gives the footer and the trailer, and how the text ends.
func (r *Reader) Tail() formats.Tail {
	tail := formats.Tail{Trailer: r.text.Trailer, Ending: r.text.Ending}
	for _, record := range r.text.Footer(r.next.Line) {
		line := block{shape: &r.shape, scanner: scanner{syntax: r.syntax, data: record.Raw, line: record.Line}}
		if line.scan(&record) {
			line.check(&record)
		} else {
			record.Fault = "has a quote that never closes"
		}
		tail.Footer = append(tail.Footer, record)
	}
	return tail
}

// Next returns the next block, held in buffer if it fits, or io.EOF.
func (r *Reader) Next(buffer []byte) (*formats.Block, error) {
	// The second half of the buffer is room for unescaped copies of the fields that have doubled quotes.
	data := slices.Grow(buffer[:0], 2*r.size)
	end := 0
	data = append(data, r.pending...)
	for size := r.size; end == 0; size = min(2*size, formats.MaxRecord) {
		var err error
		if data, err = r.fill(data, size); err != nil {
			return nil, err
		}
		if len(data) == 0 {
			return nil, io.EOF
		}
		end = len(data)
		if !r.ended || end > size {
			end = r.boundary(data[:size])
		}
		if end == 0 && size == formats.MaxRecord {
			return nil, r.tooLong()
		}
	}
	r.pending = append(r.pending[:0], data[end:]...)
	b := &block{
		shape:   &r.shape,
		scanner: scanner{syntax: r.syntax, data: data[:end], line: r.next.Line, unescaped: data[end:end]},
	}
	b.Block = formats.Block{Scanner: b, Data: data[:end], Decoded: r.decoded}
	lines := bytes.Count(b.Data, []byte{r.newline})
	r.next = formats.Position{Offset: r.next.Offset + int64(end), Line: r.next.Line + int64(lines)}
	r.fitSize(end, lines)
	return &b.Block, nil
}

// fitSize makes the blocks of a file with short fields smaller, since each field takes memory once it is parsed.
func (r *Reader) fitSize(bytes, lines int) {
	r.size = min(max(bytes/max(lines, 1), 1)*max(rows.UsualValues/max(r.width, 1), 1), formats.BlockSize)
}

func (r *Reader) tooLong() error {
	return formats.Errorf(r.next.Line,
		"the row is longer than the limit of %d MB; a closing quote may be missing%s", formats.MaxRecord>>20, offerNoQuote)
}

// Position is where the next block starts.
func (r *Reader) Position() formats.Position { return r.next }

// Resume skips to a position that an earlier Reader of the same file gave. It may call reopen, for the file's bytes
// from an offset.
func (r *Reader) Resume(to formats.Position, reopen func(offset int64) (io.Reader, error)) (err error) {
	skip := to.Offset - r.next.Offset - int64(len(r.pending))
	r.next = to
	if skip <= 0 {
		r.pending = r.pending[int64(len(r.pending))+skip:]
		return nil
	}
	r.pending = r.pending[:0]
	if r.decoded {
		// A place in the text tells nothing of the place in the file.
		_, err = io.CopyN(io.Discard, r.text, skip)
		return err
	}
	rest, err := reopen(r.markSize + to.Offset)
	r.text = formats.NewBody(rest, r.options)
	return err
}
