package formats

import (
	"fmt"

	"golang.org/x/text/encoding"

	"github.com/weir-etl/weir/shared/rows"
)

// Encoder turns rows into the UTF-8 text of one format. It keeps no state, so one serves every part of an export.
type Encoder interface {
	// Head is what comes before the rows.
	Head() ([]byte, error)
	// AppendRow writes the row with the given number, from 1. It refuses a value that the format cannot hold.
	AppendRow(to []byte, number int64, cells []Cell) ([]byte, error)
	// Tail is what comes after the rows. An empty trailer is left out.
	Tail(trailer string) []byte
}

// RowWriter writes one file of typed columns.
type RowWriter interface {
	// WriteRow refuses a value that its column's type cannot hold. The file must then be given up.
	WriteRow(cells []Cell) error
	// Close completes the file.
	Close() error
}

// WriteOptions say how to write a file. Each format takes those that concern it.
type WriteOptions struct {
	// Names, Types and Widths have an entry for each column. A width is 0 unless the format takes one.
	Names  []string
	Types  []rows.Type
	Widths []int
	// Header is whether to write the names in a first row, if the user has said so.
	Header *bool
	// Charset is the encoding that the export will turn the Encoder's text into.
	Charset encoding.Encoding
	// Newline is the text that ends a line.
	Newline string
	// Sheet is the name of a worksheet, with its macros expanded.
	Sheet string
	// The rest are the settings of the same names, which are empty by default.
	Delimiter, NullText, Formulas, Unit, Record, Compression string
}

// HeaderRow returns the names to write in a first row, or nil for no such row.
func (o WriteOptions) HeaderRow(byDefault bool) []string {
	if o.Header == nil && byDefault || o.Header != nil && *o.Header {
		return o.Names
	}
	return nil
}

// Cell is a value to write.
type Cell struct {
	// Text is valid UTF-8. For a numeric Kind it is a number as JSON writes one, and for Bool it is true or false.
	Text string
	Kind rows.Kind
	Null bool
}

// CellError is a value that a format cannot hold.
type CellError struct {
	// Column counts from 0.
	Column int
	// Cause completes a sentence that starts with the value.
	Cause string
}

func (e *CellError) Error() string { return fmt.Sprintf("field %d %s", e.Column+1, e.Cause) }

// TextCells makes a row of headings.
func TextCells(texts []string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i] = Cell{Text: text, Kind: rows.Text}
	}
	return cells
}
