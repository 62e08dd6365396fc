package publish

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Rows are what a load brings. Their methods are called in this order, within one transaction.
type Rows interface {
	// Open is given the table, or nil if that is missing. It then returns the columns for a new one, or none if there
	// is nothing to make one from.
	Open(ctx context.Context, tx warehouse.Tx, table *warehouse.Table) ([]warehouse.Column, error)
	// Fit says what the rows will be like once they are converted for a table. A Shape with no columns has no rows.
	Fit(table warehouse.Table) (Shape, error)
	// Insert sends them all, with the columns of Shape.Sent, to the table or to one that stands in for it.
	Insert(ctx context.Context, tx warehouse.Tx, into warehouse.Insertion) error
	Tally() Tally
	Report() (Report, error)
}

// Shape describes rows that fit a table. It is a stored format, as part of a Staged.
type Shape struct {
	// Source names where the rows come from, for messages.
	Source  string   `json:"source"`
	Columns []Column `json:"columns"`
	Totals  []Total  `json:"totals,omitempty"`
	// For a merge, these index Columns: its key, the kind of a change, and what picks the winner.
	Key   []int `json:"key,omitempty"`
	Kind  int   `json:"kind,omitempty"`
	Order int   `json:"order,omitempty"`
}

// Column is the table's column for one of the rows' values.
type Column struct {
	warehouse.Column
	// Declared is the type that the values were read as.
	Declared rows.Type
	// Carried is set if a merge needs the value, and the table does not get it.
	Carried bool
}

// Total is a column whose exact sum must survive the load.
type Total struct {
	// Name is as the step has it.
	Name   string `json:"name"`
	Column int    `json:"column"`
}

// Tally counts the rows that were inserted. It is a stored format, as part of a Staged.
type Tally struct {
	Loaded int64 `json:"loaded"`
	// Of the rejected rows of a sync, Spared counts those whose key was inserted too, and Keyless those whose key is
	// unreadable.
	Spared  int64 `json:"spared,omitempty"`
	Keyless int64 `json:"keyless,omitempty"`
	// Sums has one for each of the shape's totals.
	Sums []*rows.Sum `json:"sums,omitempty"`
	// Digest is that of the rows that were hashed as they passed, which may not be all.
	Digest digests.Sum `json:"digest,omitzero"`
	// Groups, if set, were gathered for a summary as the rows passed.
	Groups *Groups `json:"-"`
}

// Report is the source's part of a load's result. It is a stored format, as part of a Staged.
type Report struct {
	// Result gets its Target from the publisher, and its Summary too unless it has one.
	Result jobs.Result `json:"result"`
	// Remarks end that Summary.
	Remarks string `json:"remarks,omitempty"`
	// Memo is for Memory.Remember.
	Memo json.RawMessage `json:"memo,omitempty"`
}

// RowColumn is the further column that rows get on their way to a merge: their number, from 1. Among them go rows
// numbered 0, which hold only the key of a rejected row, so that a sync does not take that row to be gone.
func RowColumn(d warehouse.Dialect) warehouse.Column {
	number := rows.Type{Kind: rows.Int}
	return warehouse.Column{Name: d.Stored(warehouse.RowNumber), Type: number, Native: d.TypeName(number)}
}

// Sent lists the columns that the database is sent.
func (s Shape) Sent(d warehouse.Dialect) []warehouse.Column {
	var sent []warehouse.Column
	for _, column := range s.Columns {
		sent = append(sent, column.Column)
	}
	if len(s.Key) > 0 {
		sent = append(sent, RowColumn(d))
	}
	return sent
}

// stored lists the columns that the table gets.
func (s Shape) stored() (columns []warehouse.Column) {
	for _, column := range s.Columns {
		if !column.Carried {
			columns = append(columns, column.Column)
		}
	}
	return columns
}

func (s Shape) key() []warehouse.Column {
	key := make([]warehouse.Column, len(s.Key))
	for i, at := range s.Key {
		key[i] = s.Columns[at].Column
	}
	return key
}

// Mismatch lists differences between sender, file and table. Each is raised as an alert, so none quotes a row.
type Mismatch []string

func (m Mismatch) Error() string { return strings.Join(m, "; ") + ", so nothing was loaded" }
