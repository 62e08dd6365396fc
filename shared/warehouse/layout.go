package warehouse

import "context"

// Layout holds what differs between engines in how a table is built. An engine leaves out what it cannot do.
type Layout struct {
	// Create gives the statements that make a table to a design, to be run by the function Create.
	Create func(ctx context.Context, reader Reader, design Design) ([]string, error)
	// Lists is nil if the engine has no partitions.
	Lists ListPartitions
	// AlterLockWait, where DDL commits, is a statement that bounds how long a session then waits to alter a table.
	AlterLockWait string
	// Indexes lists the indexes of a table that enforce nothing, and so can be dropped for a while.
	Indexes func(ctx context.Context, reader Reader, table Table) ([]Index, error)
}

// Design describes a new table.
type Design struct {
	// Table is SQL.
	Table string
	// Template, if set, is a table whose columns, defaults, checks and indexes come first.
	Template *Table
	Columns  []Column
	// Key, if any, is to be unique.
	Key []Column
	// Storage is the user's SQL.
	Storage string
	// PartitionBy, if set, divides the table: by list, or else into Hashes partitions.
	PartitionBy *Column
	Hashes      int
}

// Definitions lists the design's own columns and its key.
func (design Design) Definitions(d Dialect) string {
	definitions := d.Definitions(design.Columns)
	if len(design.Key) == 0 {
		return definitions
	}
	if definitions != "" {
		definitions += ", "
	}
	return definitions + "primary key (" + d.Names(design.Key, nil) + ")"
}

// ListPartitions looks after tables that have a partition for each value of a column.
type ListPartitions interface {
	// Of lists a table's partitions. It gives false if the table is not partitioned by a list of that column's values.
	Of(ctx context.Context, reader Reader, table Table, column Column) ([]Partition, bool, error)
	// Add gives the statements that make a partition for a value. value is SQL, and label its text.
	Add(ctx context.Context, reader Reader, table Table, value, label, storage string) ([]string, error)
}

// Partition is one part of a table that is partitioned by a list of values.
type Partition struct {
	// Holds is a condition on the column, by its bare name, for the values that belong here.
	Holds string
	// Drop is the statement that drops it with its rows. It is empty unless the partition is for just one value.
	Drop string
}

// Index is an index that can be dropped and made again. It is a stored format, where DDL commits.
type Index struct {
	Name   string   `json:"name"`
	Drop   string   `json:"drop"`
	Create []string `json:"create"`
}
