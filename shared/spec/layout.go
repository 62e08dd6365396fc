package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
)

// MaxPartitions caps the partitions that one load makes.
const MaxPartitions = 1000

// Layout is how a load's table is built and looked after.
type Layout struct {
	// Template is a table whose columns, defaults, checks and indexes a missing table gets.
	Template string `json:"template,omitempty"`
	// Storage is SQL that follows the columns when a table is created, such as tablespace fast.
	Storage string `json:"storage,omitempty"`
	// Partition divides a new table, and gives each new value of a list its partition.
	Partition *Partition `json:"partition,omitempty"`
	// RebuildIndexes drops the table's indexes, other than unique ones, for as long as the load inserts.
	RebuildIndexes bool `json:"rebuild_indexes,omitempty"`
}

// Partition says how a table is divided. In YAML it may be just the column of a list.
type Partition struct {
	// List is the column, which may be etl_cycle, that has a partition for each value.
	List string `json:"list,omitempty"`
	// Hash is the column that spreads rows over Count partitions.
	Hash string `json:"hash,omitempty"`
	// Count is the number of partitions, for Hash.
	Count int `json:"count,omitempty"`
}

// Column is the one that the table is divided by.
func (p Partition) Column() string { return cmp.Or(p.List, p.Hash) }

// Keep says when loaded rows expire. In YAML it may be just the length.
type Keep struct {
	// For is how long a cycle stays after its end, such as 13 months.
	For string `json:"for"`
	// Column holds each row's cycle, date or time. Default, only in a table that Weir created: etl_cycle.
	Column string `json:"column,omitempty"`
}

func (p *parser) checkLayout(n *node, load *Load, macros calendar.Macros) {
	to := n.get("to")
	if to.has("template") && p.filled(to, "template", load.To.Template) {
		p.template(to.get("template"), load.To.Template, macros.Name)
		if strings.EqualFold(load.To.Template, load.To.Table) {
			p.fault(to.get("template"), "a table cannot be its own template")
		}
	}
	if to.has("storage") && p.filled(to, "storage", load.To.Storage) {
		p.template(to.get("storage"), load.To.Storage, macros.Name)
		if strings.Contains(load.To.Storage, ";") {
			p.fault(to.get("storage"), "storage is the end of one CREATE TABLE, so it cannot hold a semicolon")
		}
	}
	if load.To.RebuildIndexes && load.Mode.Merges() {
		p.fault(to.key("rebuild_indexes"), "mode: %s finds rows through the table's indexes, so it cannot drop them", load.Mode)
	}
	if load.To.Partition != nil && !to.get("partition").faulty {
		p.checkPartition(to.get("partition"), load)
	}
	if load.Keep != nil && !n.get("keep").faulty {
		p.checkKeep(n.get("keep"), load)
	}
}

func (p *parser) checkPartition(n *node, load *Load) {
	partition := load.To.Partition
	name := partition.Column()
	switch {
	case (partition.List == "") == (partition.Hash == ""):
		p.fault(n, "partition needs a column under either list or hash")
	case partition.Hash != "" && (partition.Count < 2 || partition.Count > MaxPartitions):
		p.fault(n, "hash needs count, the number of partitions, from 2 to %d", MaxPartitions)
	case partition.List != "" && n.has("count"):
		p.fault(n.key("count"), "count is for hash; a list has a partition for each value")
	case load.Mode.Merges() && !slices.ContainsFunc(load.Key, func(key string) bool { return strings.EqualFold(key, name) }):
		p.fault(n, "a key can be unique across partitions only if it includes their column, so add %s to key", name)
	case !strings.EqualFold(name, "etl_cycle"):
		p.loadedColumn(n, load, name)
	}
}

func (p *parser) checkKeep(n *node, load *Load) {
	if _, err := calendar.ParseSpan(load.Keep.For); err != nil && load.Keep.For != "" {
		p.fault(n, "keep: %v", err)
	} else if err != nil && !n.get("for").faulty {
		p.fault(n, "keep needs a length, such as 13 months")
	}
	p.noMacros(n.get("column"), "a column's name", Scalar(load.Keep.Column))
	if load.Mode.Merges() && load.Keep.Column == "" && !strings.Contains(load.To.Table, "{{") {
		p.fault(n, "mode: %s leaves the old cycle on a row that has not changed, so keep would drop live rows; "+
			"name the column that dates a row, as in keep: {for: 13 months, column: billed_on}", load.Mode)
	}
}
