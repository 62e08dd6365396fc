package export

import (
	"cmp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/formats/delimited"
	"github.com/weir-etl/weir/shared/formats/xlsx"
	"github.com/weir-etl/weir/shared/formats/xml"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps/marks"
)

// Resolve implements spec.Resolver.
func (e *Export) Resolve(c spec.Checker, n *decode.Node) {
	if !n.Has("to") || !n.Get("to").Has("file") || n.Get("to", "format").Faulty() {
		return
	}
	to, at := &e.To, n.Get("to")
	c.Location(at, to.Connection)
	format, known := catalog.ForExport(to.Format, to.File)
	if !known {
		names := english.WordSeries(catalog.ExportNames(), "or")
		at.Get("file").Fault("the file's extension does not tell its format; set format to %s", names)
		return
	}
	to.Format = format.Name
	for _, key := range catalog.ExportKeys() {
		if at.Has(key) && !format.Export.Takes(key) {
			refuseForFormat(at.Key(key), key, format.Name)
		}
	}
	checkText(at, to)
	checkSplit(at, to, format)
	checkPartitions(at, to)
	if to.Trailer && format.Load.WhyNoTrailer != "" {
		at.Key("trailer").Fault("%s", format.Load.WhyNoTrailer)
	}
	if format.Export.Takes("compression") && to.Compression() != "" {
		at.Get("file").Fault("a %s file is compressed within, and its readers cannot open a %s; "+
			"drop that from the name, and set compression", format.Name, to.Compression())
	}
	checkColumns(n, e, format)
	marks.CheckOverlap(n.Get("incremental"), e.Incremental)
}

func refuseForFormat(at *decode.Node, key, format string) {
	at.Fault("%s is for %s, but this file is %s", key, strings.Join(catalog.ExportNamesTaking(key), ", "), format)
}

func checkText(n *decode.Node, to *ExportTarget) {
	if _, err := rows.Encoding(to.Encoding); err != nil {
		n.Get("encoding").Fault("%v", err)
	}
	if _, err := delimited.Delimiter(to.Delimiter); err != nil && n.Has("delimiter") {
		n.Get("delimiter").Fault("%v", err)
	}
	if strings.ContainsAny(to.NullText, "\",\t\r\n") || to.Delimiter != "" && strings.Contains(to.NullText, to.Delimiter) {
		n.Get("null_text").Fault("null_text cannot hold a delimiter, a quote or a line break")
	}
	if err := xml.CheckRecord(to.Record); err != nil {
		n.Get("record").Fault("%v", err)
	}
}

func checkSplit(n *decode.Node, to *ExportTarget, format formats.Format) {
	switch around := to.AroundPart(); {
	case len(around) > 2 || len(around) == 2 && strings.Contains(around[1], "/"):
		n.Get("file").Fault("{{part}} may stand once, in the file's own name")
	case len(around) == 1 && to.Split != nil:
		n.Get("file").Fault("with split, the name needs {{part}}, as in calls_{{date}}_{{part}}.csv")
	}
	if to.Split == nil {
		return
	}
	switch size, err := humanize.ParseBytes(to.Split.Size); {
	case !n.Get("split").Has("size"):
		if to.Split.Rows == 0 {
			n.Get("split").Fault("split needs a number of rows, a size, or both")
		}
	case err != nil || size == 0:
		n.Get("split", "size").Fault("size needs a number of bytes such as 100MB or 1GiB, not %q", to.Split.Size)
	case format.Export.WhyNoSplitBySize != "":
		n.Get("split", "size").Fault("%s", format.Export.WhyNoSplitBySize)
	}
}

func checkColumns(parent *decode.Node, e *Export, format formats.Format) {
	n, fixed, seen := parent.Get("columns"), format.Export.Takes("width"), decode.Distinct{}
	if fixed && len(e.Columns) == 0 {
		parent.Get("to", "format").Fault("fixed-width text needs columns, each with its width")
	}
	for i, column := range e.Columns {
		key, at := n.Item(i), n.Item(i)
		if n.IsMapping() {
			key, at = n.Key(column.Name), n.Get(column.Name)
		}
		spec.RefuseMacros(key, "a column's name", column.Name)
		seen.Add(key, "column", column.Name)
		switch {
		case strings.TrimSpace(column.Name) == "":
			key.Fault("a column needs a name")
		case fixed && (column.Width == 0 || column.Width > maxWidth):
			key.Fault("in fixed-width text, %s needs a width from 1 to %d", column.Name, maxWidth)
		case !fixed && column.Width > 0:
			refuseForFormat(at.Get("width"), "width", format.Name)
		}
		if parsed, err := rows.ParseType(cmp.Or(column.Type, "timestamptz")); err != nil {
			at.Get("type").Fault("%v", err)
		} else if column.Format != "" && !parsed.Kind.Temporal() {
			at.Get("format").Fault("format is for date, timestamp and timestamptz, not %s", parsed)
		} else if err := rows.CheckFormat(parsed, column.Format); err != nil {
			at.Get("format").Fault("%v", err)
		}
	}
	for i, name := range e.Totals {
		if len(e.Columns) > 0 && !slices.ContainsFunc(e.Columns, func(one ExportColumn) bool { return strings.EqualFold(one.Name, name) }) {
			parent.Get("totals").Item(i).Fault("%q is not one of this export's columns", name)
		}
	}
}

const maxWidth = 1 << 20

// Check implements spec.Definition.
func (e *Export) Check(c spec.Checker, n *decode.Node) {
	if !n.Has("from") || !n.Has("to") {
		return
	}
	from, to := n.Get("from"), n.Get("to")
	engines := c.Database(from.Get("connection"), e.From.Connection)
	c.Name(from, "table", e.From.Table)
	if from.Has("query") && from.Filled("query", e.From.Query) {
		c.Query(from.Get("query"), e.From.Query, engines)
	}
	if from.Has("where") {
		c.Query(from.Get("where"), e.From.Where, engines)
	}
	// The stand-in is as long as the macro, so that a fault after it keeps its column.
	file := partMacro.ReplaceAllStringFunc(e.To.File, func(macro string) string { return strings.Repeat("0", len(macro)) })
	c.OutputPath(to, "file", file)
	c.OutputPath(to, "manifest", e.To.Manifest)
	if e.To.Manifest == file && file != "" {
		to.Get("manifest").Fault("the manifest needs another name than the file")
	}
	for key, name := range map[string]string{"file": file, "manifest": e.To.Manifest} {
		if strings.Contains(strings.ReplaceAll(name, " ", ""), "{{attempt}}") || strings.Contains(strings.ReplaceAll(name, " ", ""), "{{version}}") {
			to.Get(key).Fault("a redo replaces the step's files, so their names cannot hold {{attempt}} or {{version}}")
		}
	}
	if to.Has("sheet") {
		if sheet, ok := c.Text(to.Get("sheet"), e.To.Sheet); ok && xlsx.CheckSheet(sheet) != nil {
			to.Get("sheet").Fault("%v", xlsx.CheckSheet(sheet))
		}
	}
}
