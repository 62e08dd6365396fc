package state

import (
	"context"
	"errors"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/store"
)

// errLimited keeps a call that only reads from overwriting what it was not shown.
var errLimited = errors.New("a record that was read with a limited sight cannot be stored")

// decodeSeen is Decode, less whatever the caller may not see.
func decodeSeen(ctx context.Context, item store.Item, into any) error {
	if err := Decode(item, into); err != nil {
		return err
	}
	limit(sight.Of(ctx), into)
	return nil
}

// limit applies a sight to each kind of record that can hold a step's error.
func limit(s sight.Sight, record any) {
	if !s.Limited() {
		return
	}
	switch record := record.(type) {
	case *Step:
		record.limited = true
		limit(s, &record.Latest)
	case *Attempt:
		s.Remarks(record.Warnings)
		s.Remarks(record.LayoutChanges)
		if record.Status == Failed {
			// A routine that fails has its message in all three.
			if record.Message != "" {
				record.Message, record.Summary = s.Failure(record.Message), s.Failure(record.Summary)
			}
			record.Reason = s.Failure(record.Reason)
		}
	case *ResultEntry:
		if record.Status == Failed {
			record.Detail = s.Failure(record.Detail)
		}
	case *ledger.Entry:
		if record.Event == string(Failed) && record.Step == "" {
			record.Detail = s.RunFailure(record.Detail)
		} else if record.Event == string(Failed) {
			record.Detail = s.Failure(record.Detail)
		}
	}
}
