package main

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"
)

// fileFormat has the keys that it needs, and the arguments of \copy where psql can do the same.
type fileFormat struct {
	name, extension   string
	to, from, columns string
	copyTo, copyFrom  string
}

// mixedWidths fit the mixed data's values as text.
var mixedWidths = []int{9, 11, 6, 19, 10, 4, 6, 5, 18}

func (s shape) fixedFormat() fileFormat {
	var fields, widths []string
	last := 0
	for i, c := range s.columns {
		fields = append(fields, fmt.Sprintf("%s: %d-%d", c.name, last+1, last+mixedWidths[i]))
		widths = append(widths, fmt.Sprintf("%s: {width: %d}", c.name, mixedWidths[i]))
		last += mixedWidths[i]
	}
	return fileFormat{name: "fixed-width text", extension: "txt", to: "format: fixed",
		from:    ", unit: characters, fields: {" + strings.Join(fields, ", ") + "}",
		columns: ", columns: {" + strings.Join(widths, ", ") + "}"}
}

// formats exports the data in each format, and verifies that by loading it again.
func (w workbench) formats() {
	for i, f := range []fileFormat{
		{extension: "csv", copyTo: "source to 'out/peer' csv header", copyFrom: "'out/peer' csv header"},
		{
			extension: "csv.gz", copyTo: "source to program 'gzip > out/peer' csv header",
			copyFrom: "program 'gunzip < out/peer' csv header",
		},
		{extension: "csv.zip"},
		w.shape.fixedFormat(),
		{extension: "jsonl", copyTo: "(select row_to_json(source) from source) to 'out/peer'"},
		{extension: "xml", to: "record: calls/call"},
		{extension: "xlsx"},
	} {
		name := cmp.Or(f.name, f.extension)
		w.run("mkdir", "out")
		if f.copyTo != "" {
			w.timeSQL("Export to "+name, `psql \copy`, `\copy `+f.copyTo)
		}
		w.timeStep("Export to "+name, fmt.Sprint("write", i), 1, fmt.Sprintf(
			`export: {from: {connection: dw, table: source}, to: {file: "out/{{part}}.%s", split: {rows: `+
				`1000000}, %s}%s}`, f.extension, f.to, f.columns))
		if f.copyFrom != "" {
			w.timeSQL("Load from "+name, `psql \copy`, w.shape.createInPostgres("peer"), `\copy peer from `+f.copyFrom)
		}
		w.loadBack(name, fmt.Sprint("read", i), `"out/*.`+f.extension+`"`+f.from)
	}
	w.run("mkdir", "out")
	if w.err == nil {
		w.err = w.shape.writeDBF(filepath.Join(w.folder, dataFile), filepath.Join(w.folder, "out", "data.dbf"), w.rows)
	}
	w.loadBack("dbf", "dbf", "out/data.dbf")
}

func (w workbench) loadBack(format, group, file string) {
	w.timeStep("Load from "+format, group, 1, strings.Replace(w.shape.fileLoad("ours"), dataFile, file, 1)+"}")
	w.sameRows("source", "ours")
	w.dropResults()
	w.run("rm", "-r", "out")
}
