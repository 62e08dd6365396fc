package loadspec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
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
	List string `json:"list,omitempty" yaml:"short"`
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
	For string `json:"for" yaml:"short"`
	// Column holds each row's cycle, date or time. Default, only in a table that Weir created: etl_cycle.
	Column string `json:"column,omitempty"`
}

func checkLayout(c spec.Checker, n *decode.Node, load *Load) {
	to := n.Get("to")
	if to.Has("template") && to.Filled("template", load.To.Template) {
		c.Template(to.Get("template"), load.To.Template, c.Macros.Name)
		if strings.EqualFold(load.To.Template, load.To.Table) {
			to.Get("template").Fault("a table cannot be its own template")
		}
	}
	if to.Has("storage") && to.Filled("storage", load.To.Storage) {
		c.Template(to.Get("storage"), load.To.Storage, c.Macros.Name)
		if strings.Contains(load.To.Storage, ";") {
			to.Get("storage").Fault("storage is the end of one CREATE TABLE, so it cannot hold a semicolon")
		}
	}
	if load.To.RebuildIndexes && load.Mode.Merges() {
		to.Key("rebuild_indexes").Fault("mode: %s finds rows through the table's indexes, so it cannot drop them",
			load.Mode)
	}
	if load.To.Partition != nil && !to.Get("partition").Faulty() {
		checkPartition(to.Get("partition"), load)
	}
	if load.Keep != nil && !n.Get("keep").Faulty() {
		checkKeep(n.Get("keep"), load)
	}
}

func checkPartition(n *decode.Node, load *Load) {
	partition := load.To.Partition
	name := partition.Column()
	switch {
	case (partition.List == "") == (partition.Hash == ""):
		n.Fault("partition needs a column under either list or hash")
	case partition.Hash != "" && (partition.Count < 2 || partition.Count > MaxPartitions):
		n.Fault("hash needs count, the number of partitions, from 2 to %d", MaxPartitions)
	case partition.List != "" && n.Has("count"):
		n.Key("count").Fault("count is for hash; a list has a partition for each value")
	case load.Mode.Merges() && !slices.ContainsFunc(load.Key, func(key string) bool { return strings.EqualFold(key, name) }):
		n.Fault("a key can be unique across partitions only if it includes their column, so add %s to key", name)
	case !strings.EqualFold(name, "etl_cycle"):
		loadedColumn(n, load, name)
	}
}

func checkKeep(n *decode.Node, load *Load) {
	if _, err := calendar.ParseSpan(load.Keep.For); err != nil && load.Keep.For != "" {
		n.Fault("keep: %v", err)
	} else if err != nil && !n.Get("for").Faulty() {
		n.Fault("keep needs a length, such as 13 months")
	}
	spec.RefuseMacros(n.Get("column"), "a column's name", load.Keep.Column)
	if load.Mode.Merges() && load.Keep.Column == "" && !strings.Contains(load.To.Table, "{{") {
		n.Fault("mode: %s leaves the old cycle on a row that has not changed, so keep would drop live rows; "+
			"name the column that dates a row, as in keep: {for: 13 months, column: billed_on}", load.Mode)
	}
}
