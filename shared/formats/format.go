package formats

import (
	"io"
	"slices"
)

// Format describes one way to write rows in a file. Validation, the schema, the console's forms, loads, exports and
// the commands all learn of a format from this description, by way of the package catalog.
type Format struct {
	// Name is the value of from.format and to.format.
	Name string
	// Extensions tell the format from a file's name. They are in lower case, with their dot, the usual one first.
	Extensions []string
	// Binary is set if the file is not text. Its rejected rows are then kept and written out as CSV.
	Binary bool
	Load   Loading
	// Export is nil for a format that Weir only reads.
	Export *Exporting
}

// Loading is how a load reads a format.
type Loading struct {
	// Keys are the settings under from that apply to this format, of those that only some formats take.
	Keys []string
	// OtherExtensions also tell the format, but only to a load.
	OtherExtensions []string
	// Open reads a file as far as its first row.
	Open func(File, Options) (Reader, error)
	// MayBeEmpty is set if a file of no bytes has no rows. Otherwise such a file is refused, as one that was cut short.
	MayBeEmpty bool
	// WhyNoTrailer, unless empty, is the reason to refuse control.trailer, and an export's to.trailer.
	WhyNoTrailer string
	// Enclose gives the text that must stand before and after some raw records to make a file of them. It is nil if
	// they need none. Its arguments are the values of from.record and from.encoding.
	Enclose func(record, encoding string) (before, after string)
}

// Exporting is how an export writes a format.
type Exporting struct {
	// Keys are the settings under to that apply to this format, of those that only some formats take. The key width
	// stands for a column's width, which every column must then have.
	Keys []string
	// NewEncoder is given options that validation has passed.
	NewEncoder func(WriteOptions) Encoder
	// Wrap, unless nil, starts a file that holds the Encoder's text within other data. Closing what it returns
	// completes that file.
	Wrap func(file io.Writer, options WriteOptions) (io.WriteCloser, error)
	// NewRowWriter starts a file of a format that is not made from text, and so has no Encoder.
	NewRowWriter func(file io.Writer, options WriteOptions) (RowWriter, error)
	// WhyNoSplitBySize, unless empty, is the reason to refuse to.split.size.
	WhyNoSplitBySize string
	// KeepsNullRows is set if a row of only NULLs is read back as a row. Otherwise an export warns of such a row.
	KeepsNullRows bool
}

// Takes tells whether a setting is among Keys.
func (l Loading) Takes(key string) bool { return slices.Contains(l.Keys, key) }

// Takes tells whether a setting is among Keys.
func (e Exporting) Takes(key string) bool { return slices.Contains(e.Keys, key) }
