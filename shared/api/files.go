package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// SourceFile has the keys of a load's from that say how a file is read.
type SourceFile struct {
	File       string                 `json:"file" minLength:"1" maxLength:"1024" doc:"A macro in it matches anything. Of several files, the last by name is read."`
	Connection string                 `json:"connection,omitempty" doc:"Default: the project's folder."`
	Format     string                 `json:"format,omitempty"`
	Encoding   string                 `json:"encoding,omitempty"`
	Delimiter  string                 `json:"delimiter,omitempty"`
	Quote      string                 `json:"quote,omitempty" pattern:"^(double|backslash|none)$"`
	Header     string                 `json:"header,omitempty" doc:"As from.header, but in quotes."`
	Footer     *int                   `json:"footer,omitempty"`
	Decimal    string                 `json:"decimal,omitempty" pattern:"^[.,]$"`
	Member     string                 `json:"member,omitempty"`
	Sheet      string                 `json:"sheet,omitempty"`
	Record     string                 `json:"record,omitempty"`
	Unit       string                 `json:"unit,omitempty"`
	Fields     map[string]spec.Scalar `json:"fields,omitempty"`
}

// InspectedFile proposes a load's columns.
type InspectedFile struct {
	File    string        `json:"file"`
	Rows    int64         `json:"rows" doc:"How many were read."`
	Partial bool          `json:"partial,omitempty" doc:"Set if the file may have more rows, which the types may not hold."`
	Columns []FileColumn  `json:"columns"`
	Decimal string        `json:"decimal,omitempty" doc:"The value of from.decimal that the types need."`
	Nulls   []spec.Scalar `json:"nulls,omitempty" doc:"The value of from.nulls that the types need."`
	// Quote, Header, Merged and Footer are the keys of from that the columns need.
	Quote  string           `json:"quote,omitempty"`
	Header string           `json:"header,omitempty"`
	Merged string           `json:"merged,omitempty"`
	Footer *loadspec.Footer `json:"footer,omitempty"`
	Notes  []string         `json:"notes,omitempty"`
}

// FileColumn is an entry of a load's columns.
type FileColumn struct {
	Name     string                `json:"name"`
	Type     string                `json:"type"`
	From     loadspec.Alternatives `json:"from,omitempty" doc:"The file's heading, if that is not the name."`
	Format   loadspec.Alternatives `json:"format,omitempty"`
	Optional bool                  `json:"optional,omitempty"`
}

// inspectedRows are few enough for a form to wait for.
const inspectedRows = 50_000

// InspectFile is an admin's, since it can name any file that the server can read.

var InspectFile = define(Endpoint{
	Name: "inspect-file", Method: http.MethodPost, Path: "/api/definitions/inspect", Role: Admin,
	Summary: "A file's columns, and their types by its first rows",
}, inspectFile)

func inspectFile(ctx context.Context, c call, in Request[SourceFile]) (file InspectedFile, err error) {
	project, err := c.Project(ctx)
	if err != nil {
		return file, err
	}
	from := in.Body
	source := loadspec.Source{
		File: from.File, Connection: from.Connection, Format: from.Format, Encoding: from.Encoding,
		Delimiter: from.Delimiter,
		Decimal:   from.Decimal, Member: from.Member, Sheet: from.Sheet, Record: from.Record, Unit: from.Unit,
		Fields: from.Fields, Quote: from.Quote, Header: formats.Header(from.Header),
	}
	if from.Footer != nil {
		source.Footer = &loadspec.Footer{Lines: min(max(*from.Footer, 0), formats.MaxFooter)}
	}
	found, err := c.Runner.Infer(ctx, project, source, inspectedRows)
	if err != nil {
		return file, refusalFor(refusal.Conflict, err)
	}
	file = InspectedFile{
		File: found.From.File, Rows: found.Rows, Partial: found.Partial, Decimal: found.From.Decimal,
		Nulls: found.From.Nulls, Notes: found.Notes, Quote: found.From.Quote, Header: string(found.From.Header),
		Merged: found.From.Merged, Footer: found.From.Footer,
	}
	for _, column := range found.Columns {
		file.Columns = append(file.Columns, FileColumn{
			Name: column.Name, Type: column.Type, From: column.From, Format: column.Format, Optional: column.Optional,
		})
	}
	return file, nil
}
