package delimited

import (
	"cmp"

	"github.com/weir-etl/weir/shared/formats"
)

// CSV and TSV differ only in the delimiter that they take when the settings and the file leave a choice.
var (
	CSV = describe("csv", ",", open)
	TSV = describe("tsv", "\t", openTabbed)
)

func describe(name, usual string, open func(formats.File, formats.Options) (formats.Reader, error)) formats.Format {
	return formats.Format{
		Name:       name,
		Extensions: []string{"." + name},
		Load: formats.Loading{
			Keys: []string{"encoding", "delimiter", "quote", "header", "footer"}, Open: open, MayBeEmpty: true,
		},
		Export: &formats.Exporting{
			Keys: []string{"encoding", "bom", "newline", "header", "delimiter", "null_text", "formulas"},
			NewEncoder: func(options formats.WriteOptions) formats.Encoder {
				delimiter, _ := Delimiter(cmp.Or(options.Delimiter, usual)) // Validation has checked it.
				return encoder{
					header: options.HeaderRow(true), delimiter: delimiter, newline: options.Newline,
					null: options.NullText, formulas: options.Formulas,
				}
			},
		},
	}
}
