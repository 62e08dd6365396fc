package jsonl

import "github.com/weir-etl/weir/shared/formats"

// Format is JSON Lines.
var Format = formats.Format{
	Name:       "jsonl",
	Extensions: []string{".jsonl", ".ndjson"},
	Load: formats.Loading{
		Keys:            []string{"encoding"},
		OtherExtensions: []string{".json"},
		Open:            open,
		MayBeEmpty:      true,
	},
	Export: &formats.Exporting{
		NewEncoder:    func(options formats.WriteOptions) formats.Encoder { return encoder{keys: options.Names} },
		KeepsNullRows: true,
	},
}
