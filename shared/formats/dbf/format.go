package dbf

import "github.com/weir-etl/weir/shared/formats"

// Format is only read.
var Format = formats.Format{
	Name:       "dbf",
	Extensions: []string{".dbf"},
	Binary:     true,
	Load: formats.Loading{
		Keys:         []string{"encoding"},
		Open:         open,
		WhyNoTrailer: "a DBF has no trailer; the count in its header is always checked",
	},
}
