package fixed

import "github.com/weir-etl/weir/shared/formats"

// Format has no extension of its own. A load that sets from.fields is taken to read it.
var Format = formats.Format{
	Name: "fixed",
	Load: formats.Loading{Keys: []string{"encoding", "fields", "unit", "header", "footer"}, Open: open, MayBeEmpty: true},
	Export: &formats.Exporting{
		Keys:       []string{"encoding", "bom", "newline", "header", "unit", "width"},
		NewEncoder: newEncoder,
	},
}
