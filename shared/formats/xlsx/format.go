package xlsx

import "github.com/weir-etl/weir/shared/formats"

// Format is one worksheet of a workbook.
var Format = formats.Format{
	Name:       "xlsx",
	Extensions: []string{".xlsx"},
	Binary:     true,
	Load: formats.Loading{
		Keys:            []string{"sheet", "header", "footer", "merged"},
		OtherExtensions: []string{".xlsm"},
		Open:            open,
	},
	Export: &formats.Exporting{
		Keys:             []string{"header", "sheet"},
		NewEncoder:       newEncoder,
		Wrap:             newWorkbook,
		WhyNoSplitBySize: "a workbook can be split only by rows",
	},
}
