package export

import (
	"path"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/marks"
)

// Export writes a table or query to files.
type Export struct {
	// From is where the rows come from.
	From ExportSource `json:"from"`
	// To is the file, and how to write it.
	To ExportTarget `json:"to"`
	// Columns are the only ones written, in this order. Default: all but the etl_ columns.
	Columns ExportColumns `json:"columns,omitempty" yaml:"named,bare" form:"columns=from"`
	// Totals names columns whose exact sums go in the result, each trailer and the manifest.
	Totals []string `json:"totals,omitempty"`
	// Incremental writes only the rows that no earlier run has.
	Incremental *marks.Watermark `json:"incremental,omitempty"`
	// AllowEmpty writes a file with no rows, where the step would otherwise fail. An incremental export always may.
	AllowEmpty bool `json:"allow_empty,omitempty"`
}

// ExportSource is a table or a query to read.
type ExportSource struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Table is a table or view.
	Table string `json:"table,omitempty" yaml:"oneof"`
	// Query is a select, in place of Table.
	Query string `json:"query,omitempty" yaml:"oneof"`
	// Where picks the rows to write.
	Where string `json:"where,omitempty"`
}

// ExportTarget is a file to write.
type ExportTarget struct {
	// File is a path. With Split it holds {{part}}. Ending it in .gz or .zip compresses it.
	File string `json:"file"`
	// Connection names the location that holds the file. Default: the project folder.
	Connection string `json:"connection,omitempty"`
	// Format is CHOICES. Default: from the file's extension.
	Format string `json:"format,omitempty"`
	// Encoding is the character set of delimited or fixed-width text. Default: utf-8.
	Encoding string `json:"encoding,omitempty"`
	// BOM starts UTF-8 text with a byte-order mark, by which Excel knows it.
	BOM bool `json:"bom,omitempty"`
	// Newline is lf or crlf. Default: lf.
	Newline string `json:"newline,omitempty" choices:"lf|crlf"`
	// Delimiter separates fields. Default: a comma, or a tab for tsv.
	Delimiter string `json:"delimiter,omitempty"`
	// Header writes the columns' names first. Default: true, except in fixed-width text.
	Header *bool `json:"header,omitempty"`
	// NullText stands for NULL in delimited text. Default: nothing.
	NullText string `json:"null_text,omitempty"`
	// Formulas is what becomes of delimited text that a spreadsheet would run: refuse, escape or keep. Default: refuse.
	Formulas string `json:"formulas,omitempty" choices:"refuse|escape|keep"`
	// Unit is what a fixed width counts: characters or bytes. Default: characters.
	Unit string `json:"unit,omitempty" choices:"characters|bytes"`
	// Sheet names the sheet of a workbook. Default: Sheet1.
	Sheet string `json:"sheet,omitempty"`
	// Record names the XML elements, as root/record. Default: rows/row.
	Record string `json:"record,omitempty"`
	// Codec compresses the pages of a Parquet file: snappy, zstd, gzip or none. Default: snappy.
	Codec string `json:"compression,omitempty" choices:"snappy|zstd|gzip|none"`
	// Split starts a new file at a number of rows or a size.
	Split *Split `json:"split,omitempty"`
	// Trailer ends each file with its row count and totals.
	Trailer bool `json:"trailer,omitempty"`
	// Manifest is the path of a list of the files, with their row counts, totals and checksums. It is written last.
	Manifest string `json:"manifest,omitempty"`
}

// Split limits each file of an export.
type Split struct {
	// Rows is the most rows in a file.
	Rows int `json:"rows,omitempty"`
	// Size is the most bytes in a file before compression, such as 100MB.
	Size string `json:"size,omitempty"`
}

// ExportColumns is a mapping in YAML, whose order is kept, or a list of names.
type ExportColumns []ExportColumn

// ExportColumn is one written column. In YAML it may be just the type.
type ExportColumn struct {
	// Name is the column's key in YAML, and its name in the file.
	Name string `json:"name" yaml:"name"`
	// Type is one that every value must fit. Default: the source's.
	Type string `json:"type,omitempty" yaml:"short"`
	// From is the source's name for the column. Default: Name.
	From string `json:"from,omitempty"`
	// Format is how to write a date or time, such as DD/MM/YYYY.
	Format string `json:"format,omitempty"`
	// Width is the column's size in fixed-width text.
	Width int `json:"width,omitempty"`
}

var partMacro = regexp.MustCompile(`\{\{\s*part\s*\}\}`)

// AroundPart cuts File at {{part}}.
func (t ExportTarget) AroundPart() []string { return partMacro.Split(t.File, -1) }

// Compression is ".gz", ".zip" or empty.
func (t ExportTarget) Compression() string {
	if extension := strings.ToLower(path.Ext(t.File)); extension == ".gz" || extension == ".zip" {
		return extension
	}
	return ""
}

// Kind registers the step.
var Kind = steps.Kind{Definition: new(Export), Run: Run, RollBack: Run}

// Kind implements spec.Definition.
func (*Export) Kind() spec.Kind { return "export" }

// Traits implements spec.Definition. An export replaces its own files.
func (*Export) Traits() spec.Traits {
	return spec.Traits{Transactional: true, Undoable: true, Repeatable: true}
}

// Uses implements spec.Definition.
func (e *Export) Uses() spec.Uses {
	from, to := e.From, e.To
	source := spec.TableUse{
		Connection: from.Connection, Table: from.Table, SQL: from.Query, Where: from.Where,
		Details: []string{"writes " + to.File},
	}
	files := []spec.FileUse{{
		Verb: spec.WritesFile, Connection: to.Connection, Pattern: partMacro.ReplaceAllString(to.File, "0001"),
		IfLocal: "it writes the local file " + to.File + "; name an s3:// connection in to",
	}}
	if to.Manifest != "" {
		files = append(files, spec.FileUse{Verb: spec.WritesFile, Connection: to.Connection, Pattern: to.Manifest})
	}
	return spec.Uses{Tables: []spec.TableUse{source}, Files: files}
}

// Choices implements decode.Chooser.
func (ExportTarget) Choices() map[string][]string {
	return map[string][]string{"format": catalog.ExportNames()}
}
