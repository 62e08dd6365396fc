package marks

import (
	"cmp"
	"context"
	"maps"
	"strconv"
	"time"

	"github.com/weir-etl/weir/shared/warehouse"
)

// A run waits briefly for open transactions to end, as most do. It leaves the others to the next run.
const (
	polls        = 5
	pollInterval = 100 * time.Millisecond
)

// Open names the transactions that were open when a run read, each with the lowest mark that it may yet commit. It is a
// stored format.
type Open map[string]int64

// Watermark is a run's highest mark, held back so that it passes no open transaction.
func (o Open) Watermark(high int64) int64 {
	for _, mark := range o {
		high = min(high, mark)
	}
	return high
}

// Remark is for the log of a run that has found an open transaction.
const Remark = "A transaction is open in the source, so the watermark stays behind it. " +
	"A later run reads what it commits."

// openTransactions goes by the server's list. One that the run before did not meet began after that run's ceiling.
// A transaction takes an id when it writes, but may have taken the time when it began, so for times all of them count.
func (s Source) openTransactions(ctx context.Context, db warehouse.TransactionLister, times bool) (Open, error) {
	listed, err := db.Transactions(ctx, !times)
	if err != nil {
		return nil, err
	}
	open := Open{}
	for name := range listed {
		open[name] = s.High
		if mark, known := s.Open[name]; known {
			open[name] = mark
		}
	}
	for poll := 0; poll < polls && len(open) > 0; poll++ {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(pollInterval):
		}
		if listed, err = db.Transactions(ctx, !times); err != nil {
			return nil, err
		}
		maps.DeleteFunc(open, func(name string, _ int64) bool { return !listed[name] })
	}
	return open, nil
}

// uncommittedRows finds the lowest mark that has more rows in a dirty read than in a snapshot from just before it.
func (s Source) uncommittedRows(ctx context.Context, db warehouse.DirtyReader, ceiling int64) (open Open, err error) {
	query := s.selectOf(s.Column+", count(*)", s.Range) + " group by 1 order by 1"
	err = s.DB.Read(ctx, func(snapshot warehouse.Reader) error {
		return db.ReadUncommitted(ctx, func(dirty warehouse.Reader) error {
			committed, err := snapshot.Query(ctx, query)
			if err != nil {
				return err
			}
			defer committed.Close()
			written, err := dirty.Query(ctx, query)
			if err != nil {
				return err
			}
			if mark, found := s.firstSurplus(written, committed); found && mark <= ceiling {
				open = Open{"uncommitted rows": mark}
			}
			return cmp.Or(written.Close(), committed.Close())
		})
	})
	return open, err
}

// firstSurplus takes two lists of marks in order, each mark with its number of rows.
func (s Source) firstSurplus(written, committed warehouse.Rows) (mark int64, found bool) {
	seen, seenRows := int64(None), int64(0)
	for written.Next() {
		mark, count := s.counted(written)
		for seen < mark && committed.Next() {
			seen, seenRows = s.counted(committed)
		}
		if mark != None && (seen != mark || seenRows < count) {
			return mark, true
		}
	}
	return None, false
}

func (s Source) counted(result warehouse.Rows) (mark, count int64) {
	row := result.Values()
	count, _ = strconv.ParseInt(warehouse.Text(row[1]), 10, 64) // it is a count(*)
	return s.parse(row[0]), count
}
