package spec

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/formats/delimited"
	"github.com/weir-etl/weir/shared/formats/xlsx"
	"github.com/weir-etl/weir/shared/formats/xml"
	"github.com/weir-etl/weir/shared/rows"
)

func (p *parser) decodeExportColumns(n *node, into *ExportColumns) {
	if n.kind != mapNode && n.kind != listNode {
		p.refuse(n, `columns needs a list of names, or a mapping with "name: type" for each column`)
		return
	}
	for i, item := range n.items {
		var column ExportColumn
		if n.kind == listNode {
			p.decode(item, reflect.ValueOf(&column.Name).Elem(), "an entry of columns")
		} else if column.Name = n.keys[i].text; item.kind != nullNode {
			p.decode(item, reflect.ValueOf(&column).Elem(), column.Name)
		}
		*into = append(*into, column)
	}
}

func (p *parser) resolveExport(n *node, export *Export) {
	if !n.has("to") || !n.get("to").has("file") || n.get("to", "format").faulty {
		return
	}
	to, at := &export.To, n.get("to")
	p.location(at, to.Connection)
	format, known := catalog.ForExport(to.Format, to.File)
	if !known {
		names := english.WordSeries(catalog.ExportNames(), "or")
		p.fault(at.get("file"), "the file's extension does not tell its format; set format to %s", names)
		return
	}
	to.Format = format.Name
	for _, key := range catalog.ExportKeys() {
		if at.has(key) && !format.Export.Takes(key) {
			p.refuseForFormat(at.key(key), key, format.Name)
		}
	}
	p.checkExportText(at, to)
	p.checkSplit(at, to, format)
	p.checkExportColumns(n, export, format)
	p.checkOverlap(n.get("incremental"), export.Incremental)
}

func (p *parser) refuseForFormat(at *node, key, format string) {
	p.fault(at, "%s is for %s, but this file is %s", key, strings.Join(catalog.ExportNamesTaking(key), ", "), format)
}

func (p *parser) checkExportText(n *node, to *ExportTarget) {
	if _, err := rows.Encoding(to.Encoding); err != nil {
		p.fault(n.get("encoding"), "%v", err)
	}
	if _, err := delimited.Delimiter(to.Delimiter); err != nil && n.has("delimiter") {
		p.fault(n.get("delimiter"), "%v", err)
	}
	if strings.ContainsAny(to.NullText, "\",\t\r\n") || to.Delimiter != "" && strings.Contains(to.NullText, to.Delimiter) {
		p.fault(n.get("null_text"), "null_text cannot hold a delimiter, a quote or a line break")
	}
	if err := xml.CheckRecord(to.Record); err != nil {
		p.fault(n.get("record"), "%v", err)
	}
}

func (p *parser) checkSplit(n *node, to *ExportTarget, format formats.Format) {
	switch around := to.AroundPart(); {
	case len(around) > 2 || len(around) == 2 && strings.Contains(around[1], "/"):
		p.fault(n.get("file"), "{{part}} may stand once, in the file's own name")
	case len(around) == 1 && to.Split != nil:
		p.fault(n.get("file"), "with split, the name needs {{part}}, as in calls_{{date}}_{{part}}.csv")
	}
	if to.Split == nil {
		return
	}
	switch size, err := humanize.ParseBytes(to.Split.Size); {
	case !n.get("split").has("size"):
		if to.Split.Rows == 0 {
			p.fault(n.get("split"), "split needs a number of rows, a size, or both")
		}
	case err != nil || size == 0:
		p.fault(n.get("split", "size"), "size needs a number of bytes such as 100MB or 1GiB, not %q", to.Split.Size)
	case format.Export.WhyNoSplitBySize != "":
		p.fault(n.get("split", "size"), "%s", format.Export.WhyNoSplitBySize)
	}
}

func (p *parser) checkExportColumns(parent *node, export *Export, format formats.Format) {
	n, fixed, seen := parent.get("columns"), format.Export.Takes("width"), nameSet{}
	if fixed && len(export.Columns) == 0 {
		p.fault(parent.get("to", "format"), "fixed-width text needs columns, each with its width")
	}
	for i, column := range export.Columns {
		key, at := n.item(i), n.item(i)
		if n.kind == mapNode {
			key, at = n.key(column.Name), n.get(column.Name)
		}
		p.noMacros(key, "a column's name", Scalar(column.Name))
		p.distinct(seen, key, "column", column.Name)
		switch {
		case strings.TrimSpace(column.Name) == "":
			p.fault(key, "a column needs a name")
		case fixed && (column.Width == 0 || column.Width > maxWidth):
			p.fault(key, "in fixed-width text, %s needs a width from 1 to %d", column.Name, maxWidth)
		case !fixed && column.Width > 0:
			p.refuseForFormat(at.get("width"), "width", format.Name)
		}
		if parsed, err := rows.ParseType(cmp.Or(column.Type, "timestamptz")); err != nil {
			p.fault(at.get("type"), "%v", err)
		} else if err := rows.CheckFormat(parsed, column.Format); err != nil {
			p.fault(at.get("format"), "%v", err)
		}
	}
	for i, name := range export.Totals {
		if len(export.Columns) > 0 && !slices.ContainsFunc(export.Columns, func(c ExportColumn) bool { return strings.EqualFold(c.Name, name) }) {
			p.fault(parent.get("totals").item(i), "%q is not one of this export's columns", name)
		}
	}
}

const maxWidth = 1 << 20

func (p *parser) checkExport(n *node, export *Export, macros calendar.Macros) {
	if !n.has("from") || !n.has("to") {
		return
	}
	from, to := n.get("from"), n.get("to")
	engines := p.database(from.get("connection"), export.From.Connection)
	if from.has("table") && p.filled(from, "table", export.From.Table) {
		p.template(from.get("table"), export.From.Table, macros.Name)
	}
	if from.has("query") && p.filled(from, "query", export.From.Query) {
		p.sql(from.get("query"), export.From.Query, engines, macros, oneStatement)
	}
	if from.has("where") {
		p.sql(from.get("where"), export.From.Where, engines, macros, oneStatement)
	}
	// The stand-in is as long as the macro, so that a fault after it keeps its column.
	file := partMacro.ReplaceAllStringFunc(export.To.File, func(macro string) string { return strings.Repeat("0", len(macro)) })
	p.checkOnePath(to, "file", file, macros)
	p.checkOnePath(to, "manifest", export.To.Manifest, macros)
	if export.To.Manifest == file && file != "" {
		p.fault(to.get("manifest"), "the manifest needs another name than the file")
	}
	for key, name := range map[string]string{"file": file, "manifest": export.To.Manifest} {
		if strings.Contains(strings.ReplaceAll(name, " ", ""), "{{attempt}}") || strings.Contains(strings.ReplaceAll(name, " ", ""), "{{version}}") {
			p.fault(to.get(key), "a redo replaces the step's files, so their names cannot hold {{attempt}} or {{version}}")
		}
	}
	if to.has("sheet") {
		if sheet, ok := p.template(to.get("sheet"), export.To.Sheet, macros.Text); ok && xlsx.CheckSheet(sheet) != nil {
			p.fault(to.get("sheet"), "%v", xlsx.CheckSheet(sheet))
		}
	}
}
