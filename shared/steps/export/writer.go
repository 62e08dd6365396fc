package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/control"
	"github.com/weir-etl/weir/shared/rows"
)

const (
	// maxParts is the most files that one load reads.
	maxParts      = 1000
	byteOrderMark = "\ufeff"
	// sumRoom is how many more characters a sum may have than the value that is added to it and the sum so far.
	sumRoom = 2
)

// writer encodes rows, and cuts them into parts.
type writer struct {
	files   *fileSet
	format  formats.Format
	columns []*column
	// sourceRow numbers the row that is being written, for messages. It is 0 for the header.
	sourceRow int64

	ctx     context.Context
	options formats.WriteOptions
	// encoder is nil if each part has a RowWriter.
	encoder formats.Encoder
	// charset is nil for UTF-8.
	charset           *encoding.Encoder
	head              []byte
	maxRows, maxBytes int64

	// totals counts the columns that are summed.
	totals int
	// cells is the row to write next.
	cells  []formats.Cell
	buffer []byte
	// current is the open part, which has been given plainBytes before compression.
	current    *part
	plainBytes int64
}

// newWriter opens the first part.
func newWriter(ctx context.Context, set *fileSet, format formats.Format, columns []*column) (*writer, error) {
	w := &writer{
		files: set, format: format, columns: columns, ctx: ctx, cells: make([]formats.Cell, len(columns)),
		maxRows:  math.MaxInt64,
		maxBytes: math.MaxInt64,
	}
	for _, c := range columns {
		if c.summed {
			w.totals++
		}
	}
	if split := w.files.to.Split; split != nil {
		size, _ := humanize.ParseBytes(split.Size) // 0 if there is none
		w.maxRows = cmp.Or(int64(split.Rows), w.maxRows)
		w.maxBytes = cmp.Or(int64(min(size, math.MaxInt64)), w.maxBytes)
	}
	charset, err := rows.Encoding(w.files.to.Encoding)
	if err != nil {
		return nil, err
	}
	if charset != unicode.UTF8 {
		w.charset = charset.NewEncoder()
	}
	if w.options, err = w.writeOptions(charset); err != nil {
		return nil, err
	}
	if w.format.Export.NewEncoder == nil {
		return w, w.startPart()
	}
	w.encoder = w.format.Export.NewEncoder(w.options)
	if w.head, err = w.encoder.Head(); err != nil {
		return nil, w.explain(err, formats.TextCells(w.options.Names))
	}
	// UTF-16 cannot be told without its mark.
	if wide, _ := charset.NewEncoder().String("a"); w.files.to.BOM || len(wide) == 2 {
		w.head = append([]byte(byteOrderMark), w.head...)
	}
	if w.head, err = w.transcode(w.head); err != nil {
		return nil, fmt.Errorf("the header or byte-order mark has a character that %s lacks", w.files.to.Encoding)
	}
	return w, w.startPart()
}

// writeOptions gives the format the export's settings, once its columns have been chosen.
func (w *writer) writeOptions(charset encoding.Encoding) (formats.WriteOptions, error) {
	to := w.files.to
	sheet, err := w.files.job.Macros.Text(cmp.Or(to.Sheet, "Sheet1"))
	if err != nil {
		return formats.WriteOptions{}, fmt.Errorf("to.sheet: %w", err)
	}
	newline := "\n"
	if to.Newline == "crlf" {
		newline = "\r\n"
	}
	options := formats.WriteOptions{
		Header: to.Header, Charset: charset, Newline: newline, Sheet: sheet,
		Delimiter: to.Delimiter, NullText: to.NullText, Formulas: to.Formulas, Unit: to.Unit, Record: to.Record,
		Compression: to.Codec,
	}
	for _, c := range w.columns {
		options.Names = append(options.Names, c.Name)
		options.Types = append(options.Types, c.stored)
		options.Widths = append(options.Widths, c.Width)
	}
	return options, nil
}

func (w *writer) transcode(text []byte) ([]byte, error) {
	if w.charset == nil {
		return text, nil
	}
	return w.charset.Bytes(text)
}

func (w *writer) explain(err error, cells []formats.Cell) error {
	if bad, ok := errors.AsType[*formats.CellError](err); ok {
		return w.refusal(bad.Column, cells[bad.Column].Text, bad.Cause)
	}
	return err
}

func (w *writer) encodeRow() (encoded []byte, err error) {
	if w.encoder == nil {
		return nil, w.explain(w.current.typed.WriteRow(w.cells), w.cells)
	}
	if w.buffer, err = w.encoder.AppendRow(w.buffer[:0], w.current.rows+1, w.cells); err != nil {
		return nil, w.explain(err, w.cells)
	}
	if encoded, err = w.transcode(w.buffer); err != nil {
		for i, cell := range w.cells {
			if _, err := w.charset.String(cell.Text); err != nil {
				return nil, w.refusal(i, cell.Text, "has a character that "+w.files.to.Encoding+" lacks")
			}
		}
	}
	return encoded, err
}

func (w *writer) writeRow() error {
	if w.current.rows == w.maxRows {
		if err := w.nextPart(); err != nil {
			return err
		}
	}
	encoded, err := w.encodeRow()
	if err != nil {
		return err
	}
	if w.maxBytes < math.MaxInt64 && !w.fits(len(encoded)) {
		if w.current.rows == 0 {
			return fmt.Errorf("row %d does not fit in a file of to.split.size, %s", w.sourceRow, w.files.to.Split.Size)
		}
		if err := w.nextPart(); err != nil {
			return err
		}
		return w.writeRow()
	}
	w.current.rows++
	for i, c := range w.columns {
		if c.summed {
			w.current.sums[i].Add(&c.value)
		}
	}
	return w.write(encoded)
}

// fits tells whether the open part has room for a row of so many bytes, and for the trailer as it would then be. It
// works out the trailer only near the limit.
func (w *writer) fits(size int) bool {
	const far = 1 << 16
	left := w.maxBytes - w.plainBytes - int64(size)
	if left > far*int64(w.totals+1) {
		return true
	}
	growth := 0
	for i, c := range w.columns {
		if c.summed && w.files.to.Trailer {
			growth += len(w.cells[i].Text) + sumRoom
		}
	}
	if w.charset != nil {
		growth *= 2
	}
	tail, _ := w.tail(w.current.rows + 1) // finishPart reports the error
	return int64(len(tail)+growth) <= left
}

func (w *writer) tail(count int64) ([]byte, error) {
	if w.encoder == nil {
		return nil, nil
	}
	trailer := ""
	if w.files.to.Trailer {
		trailer = control.Totals{Rows: count, Sums: sums(w.columns, w.current)}.Trailer()
	}
	return w.transcode(w.encoder.Tail(trailer))
}

func (w *writer) write(text []byte) error {
	w.plainBytes += int64(len(text))
	_, err := w.current.text.Write(text)
	return err
}

func (w *writer) startPart() (err error) {
	if len(w.files.parts) == maxParts {
		return fmt.Errorf("an export has at most %d files; raise to.split", maxParts)
	}
	w.plainBytes = 0
	if w.current, err = w.openPart(w.ctx); err == nil {
		err = w.write(w.head)
	}
	if err != nil {
		w.abort()
	}
	return err
}

func (w *writer) nextPart() error {
	if err := w.finishPart(); err != nil {
		return err
	}
	return w.startPart()
}

func (w *writer) finishPart() error {
	tail, err := w.tail(w.current.rows)
	if err == nil {
		err = w.write(tail)
	}
	return w.current.end(err)
}

func (w *writer) abort() { _ = w.current.end(errors.New("the export has failed")) }

// looksBlank tells whether the row is all NULL, in a format that would write it as a blank line.
func (w *writer) looksBlank() bool {
	return !slices.ContainsFunc(w.cells, func(cell formats.Cell) bool { return !cell.Null }) &&
		w.files.to.NullText == "" && !w.format.Export.KeepsNullRows
}

func (w *writer) refusal(column int, value, cause string) error {
	place := fmt.Sprintf("row %d", w.sourceRow)
	if w.sourceRow == 0 {
		place = "the header"
	}
	return fmt.Errorf("%s, column %s: %.60q %s", place, w.columns[column].Name, value, cause)
}
