// Package marks says how far the watermark of an incremental load or export may go. A mark is a value of the
// incremental column.
//
// A row gets its mark when it is written, and can be read only once it is committed. So a transaction that is open
// while a run reads may later commit rows that lie below all that the run has seen, by any distance.
package marks

import (
	"context"
	"fmt"
	"math"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// None is below every mark.
const None = math.MinInt64

// Source is an incremental column, and what the run before this one knew of it.
type Source struct {
	DB warehouse.Database
	// Query selects all the source's rows, and Range, unless empty, is the condition for those that this run reads.
	// They and Column are SQL.
	Query, Range, Column string
	// Parser reads the column's text as marks.
	Parser *rows.Parser
	// Present is, for a column of times, the highest mark that does not lie in the future.
	Present int64
	// OwnOverlap is set if the step has an overlap, so that Weir need not guess what a number stands for.
	OwnOverlap bool

	// High and Open are the previous run's highest mark, and the transactions that it found open.
	High int64
	Open Open
}

// Limit is how far a run may count on having seen every row.
type Limit struct {
	// Ceiling caps the run's highest mark. A transaction that begins later writes above it.
	Ceiling int64
	Open    Open
}

// Limit finds how far this run's watermark may go. Call it before the run takes the snapshot from which it reads.
func (s Source) Limit(ctx context.Context) (limit Limit, err error) {
	limit.Ceiling = s.Present
	if s.holdsNumbers() {
		if limit.Ceiling, err = s.numberCeiling(ctx); err != nil {
			return limit, err
		}
	}
	switch db := s.DB.(type) {
	case warehouse.TransactionLister:
		limit.Open, err = s.openTransactions(ctx, db, !s.holdsNumbers() ||
			ticksPerSecond(max(limit.Ceiling, s.High)) > 0)
	case warehouse.DirtyReader:
		limit.Open, err = s.uncommittedRows(ctx, db, limit.Ceiling)
	}
	if err != nil {
		return limit, fmt.Errorf("cannot tell which transactions are open: %w", err)
	}
	return limit, nil
}

func (s Source) holdsNumbers() bool { return s.Parser.Type.Kind == rows.Int }

func (s Source) selectOf(list, condition string) string {
	query := fmt.Sprintf("select %s from (%s) marked", list, s.Query)
	if condition != "" {
		query += " where " + condition
	}
	return query
}

// parse reads a mark. It gives None for NULL, and for a value that is no mark. The run itself reports those.
func (s Source) parse(text *string) int64 {
	var mark rows.Value
	if err := s.Parser.Parse([]byte(warehouse.Text(text)), &mark); err != nil || mark.Null {
		return None
	}
	return mark.Int
}
