// Package parquet reads and writes Apache Parquet files. The library parquet-go encodes and decodes their pages. This
// package gives the values Weir's types, and holds a damaged file within limits of memory.
//
// A file is a series of row groups, each with a chunk of pages for every leaf of its schema. To read it, a cursor for
// each leaf walks through those pages while the next is fetched and decoded in the background.
package parquet

import "github.com/weir-etl/weir/shared/formats"

// Magic starts and ends every file.
const Magic = "PAR1"

// Format is a Parquet file.
var Format = formats.Format{
	Name:       "parquet",
	Extensions: []string{".parquet"},
	Binary:     true,
	Load: formats.Loading{
		OtherExtensions: []string{".parq", ".pq"},
		Open:            open,
		WhyNoTrailer:    "a Parquet file has no trailer; its totals belong in a manifest or other side file",
	},
	Export: &formats.Exporting{
		Keys:             []string{"compression"},
		NewRowWriter:     newWriter,
		WhyNoSplitBySize: "a Parquet file can be split only by rows",
		KeepsNullRows:    true,
	},
}
