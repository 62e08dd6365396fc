package export

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/formats/parquet"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// partitionFolder matches a folder such as cycle=2026-11-30, which Athena and Trino read as a column and its value.
var partitionFolder = regexp.MustCompile(`^(\w+)=`)

// partitions gives the folder of the table that a Parquet export is part of, and the columns that its path holds. There
// are none unless the path has such folders.
func (t ExportTarget) partitions() (table string, columns []string) {
	if t.Format != parquet.Format.Name {
		return "", nil
	}
	for folder := range strings.SplitSeq(path.Dir(t.File), "/") {
		if match := partitionFolder.FindStringSubmatch(folder); match != nil {
			columns = append(columns, match[1])
		} else if columns == nil {
			table += folder + "/"
		}
	}
	return table, columns
}

// checkPartitions keeps the manifest from being read as rows. Readers pass over names that start with _ or a dot.
func checkPartitions(n *decode.Node, to *ExportTarget) {
	table, columns := to.partitions()
	within, inside := strings.CutPrefix(path.Clean(to.Manifest), table)
	hidden := strings.Contains("/"+within, "/_") || strings.Contains("/"+within, "/.")
	if columns != nil && to.Manifest != "" && inside && !hidden {
		n.Get("manifest").Fault("a reader of the partitioned table would take the manifest for Parquet; " +
			"start its name with _, as in _manifest.json, or put it outside the table's folder")
	}
}

func (e *export) checkPartitionColumns() error {
	_, partitions := e.To.partitions()
	for _, name := range partitions {
		for _, c := range e.columns {
			if strings.EqualFold(c.Name, name) {
				return fmt.Errorf("the folder %s=… gives the table a column that the file would have too; "+
					"name the folder otherwise, or leave %s out of columns", name, c.Name)
			}
		}
	}
	return nil
}
