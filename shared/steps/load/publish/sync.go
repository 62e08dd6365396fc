package publish

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// syncer is an upsert that also deletes the rows of its slice whose keys the source lacks.
type syncer struct {
	rules      mergeRules
	maxDeletes string
}

func (s syncer) publish(ctx context.Context, to *openTable, from incoming) (outcome, error) {
	m, err := startMerge(ctx, to, from, s.rules)
	if err != nil {
		return outcome{}, err
	}
	// The table has no alias in this condition, and its own name may be s.
	isGone := fmt.Sprintf("%s and not exists (select 1 from %s weir_batch where %s)",
		to.slice(), m.batch.table, to.dialect.SameKey("weir_batch", to.target.SQL, m.batch.key))
	if err := m.countGone(ctx, m.slice(), isGone, s.maxDeletes); err != nil {
		return outcome{}, err
	}
	w, err := m.newWriter(ctx, to.slice())
	if err != nil {
		return outcome{}, err
	}
	gone := deletion{
		rows:      "select " + to.dialect.Names(to.target.Columns, nil) + " from " + to.target.SQL + " where " + isGone,
		statement: "delete from " + to.target.SQL + " where " + isGone,
	}
	// A sync stands for its whole slice, so the history needs only the keys that it changes.
	keys := fmt.Sprintf("%s where %s <> %d", m.keysOf(m.action(), w.changingOuter), m.action(), history.Unchanged)
	if err := w.keepOld(ctx, gone, keys, m.counts.Inserted+m.counts.Updated); err != nil {
		return outcome{}, err
	}
	did, err := w.write(ctx, gone)
	if err != nil || to.created {
		return did, err
	}
	return did, to.claimSlice(ctx, digests.FromRows)
}

// fewDeletes is how many rows a sync may delete by default from a table so small that they are over a tenth of it.
const fewDeletes = 10

// countGone counts those among some rows whose keys the source lacks, and refuses too many.
func (m *merge) countGone(ctx context.Context, among, isGone, maxDeletes string) error {
	all, err := warehouse.Count(ctx, m.tx, m.target.SQL, among)
	if err != nil || all == m.counts.Updated+m.counts.Unchanged {
		return err
	}
	gone, err := warehouse.Count(ctx, m.tx, m.target.SQL, isGone)
	if err != nil || gone == 0 {
		return err
	}
	if m.batch.tally.Keyless > 0 {
		m.warn("kept %s of %s that the source seems to lack, since it has %s whose key could not be read",
			steps.Count(gone, "row"), m.table, steps.Count(m.batch.tally.Keyless, "rejected row"))
		return nil
	}
	m.counts.Deleted = gone
	limit := "max_deletes is " + maxDeletes
	switch {
	case maxDeletes != "":
		given, err := steps.ParseLimit("max_deletes", maxDeletes)
		if err != nil || !given.Over(gone, all) {
			return err
		}
	case gone*2 > all:
		limit = "without max_deletes it may delete half at most"
	case gone > fewDeletes && gone*10 > all:
		limit = fmt.Sprintf("without max_deletes it may delete %d rows or 10%% at most", fewDeletes)
	default:
		return nil
	}
	return fmt.Errorf("the %s would delete %d of %s of %s, and %s, so nothing was loaded. If %s is complete, "+
		"raise max_deletes",
		m.job.Step.Traits().Fills.Mode, gone, steps.Count(all, "row"), m.table, limit, m.batch.shape.Source)
}
