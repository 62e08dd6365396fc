package publish

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
)

// upserter inserts, updates and deletes rows by key. It reads only those of the table that have a key in the source.
type upserter struct {
	rules mergeRules
	// supersedes is set for a redo that must end as if its source had been this way from the start.
	supersedes bool
}

func (u upserter) publish(ctx context.Context, to *openTable, from incoming) (outcome, error) {
	m, err := startMerge(ctx, to, from, u.rules)
	if err != nil {
		return outcome{}, err
	}
	w, err := m.newWriter(ctx, "")
	if err != nil {
		return outcome{}, err
	}
	deleted := w.changing.And(m.batch.deletes)
	gone := deletion{rows: m.rowsOf(deleted), statement: to.dialect.DeletePaired(deleted)}
	// The unchanged keys are kept too: the upsert relies on those rows, so the load that put them there must stay.
	c := m.counts
	if err := w.keepOld(ctx, gone, w.allKeys, c.Inserted+c.Updated+c.Deleted+c.Unchanged); err != nil {
		return outcome{}, err
	}
	var earlier history.Restored
	if u.supersedes {
		if earlier, err = w.change.Supersede(ctx, m.pairs.Source); err != nil {
			return outcome{}, err
		}
	}
	did, err := w.write(ctx, gone)
	did.changed.Updated += earlier.Returned
	did.changed.Deleted += earlier.Removed
	if count := earlier.Removed + earlier.Returned; count > 0 {
		did.remarks += fmt.Sprintf("; took back %s that the source no longer has", steps.Count(count, "row"))
	}
	return did, err
}
