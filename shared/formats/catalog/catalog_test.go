package catalog_test

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/rows"
)

func TestNoTwoFormatsShareANameOrAnExtension(t *testing.T) {
	for i, name := range catalog.Names() {
		if slices.Index(catalog.Names(), name) != i {
			t.Errorf("two formats are named %s", name)
		}
		format, _ := catalog.ForLoad(name, "")
		for _, extension := range slices.Concat(format.Extensions, format.Load.OtherExtensions) {
			if got, found := catalog.ForLoad("", "a"+strings.ToUpper(extension)+".gz"); !found || got.Name != name {
				t.Errorf("%s is an extension of %s, and is loaded as %s", extension, name, got.Name)
			}
		}
	}
}

func TestAnExportTakesOnlyWhatItCanWrite(t *testing.T) {
	for file, want := range map[string]string{"a.NDJSON.zip": "jsonl", "a.json": "", "a.xlsm": "", "a.dbf": ""} {
		if got, found := catalog.ForExport("", file); got.Name != want || found != (want != "") {
			t.Errorf("%s is exported as %q, want %q", file, got.Name, want)
		}
	}
}

// A format is tested here as soon as the catalog lists it.
func TestEveryFormatReadsWhatItWrites(t *testing.T) {
	options := formats.WriteOptions{
		Names: []string{"id", "name", "day"}, Widths: []int{6, 6, 10}, Types: make([]rows.Type, 3),
		Charset: unicode.UTF8, Newline: "\n", Sheet: "Calls",
	}
	for _, name := range catalog.ExportNames() {
		format, _ := catalog.ForExport(name, "")
		written := file{name: "a." + name, format: name}
		if format.Load.Takes("fields") {
			written.options.Fields = places
		}

		written.content = write(t, *format.Export, options,
			formats.TextCells([]string{"1", "Wuhu", "2026-11-30"}),
			[]formats.Cell{{Text: "2"}, {Null: true}, {Text: `<"a",&>`}})
		written.reads(t, `id|name|day: 1|Wuhu|2026-11-30; 2|∅|<"a",&>`)

		if format.Export.KeepsNullRows {
			written.content = write(t, *format.Export, options, slices.Repeat([]formats.Cell{{Null: true}}, 3))
			written.reads(t, "id|name|day: ∅|∅|∅")
		}
	}
}

func write(t *testing.T, format formats.Exporting, options formats.WriteOptions, rows ...[]formats.Cell) string {
	if format.NewEncoder == nil {
		var file strings.Builder
		w, err := format.NewRowWriter(&file, options)
		formatstest.Must(t, err)
		for _, row := range rows {
			formatstest.Must(t, w.WriteRow(row))
		}
		formatstest.Must(t, w.Close())
		return file.String()
	}
	encoder := format.NewEncoder(options)
	text, err := encoder.Head()
	formatstest.Must(t, err)
	for i, row := range rows {
		text, err = encoder.AppendRow(text, int64(i+1), row)
		formatstest.Must(t, err)
	}
	text = append(text, encoder.Tail("")...)
	if format.Wrap == nil {
		return string(text)
	}
	var wrapped strings.Builder
	inside, err := format.Wrap(&wrapped, options)
	formatstest.Must(t, err)
	_, err = io.Copy(inside, bytes.NewReader(text))
	formatstest.Must(t, err)
	formatstest.Must(t, inside.Close())
	return wrapped.String()
}
