package history

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Rollup says how a summary table is computed from an entry's target, which holds each load's part of it. It is a
// stored format, as part of an entry, so that a rollback needs no definitions. Its text is SQL.
type Rollup struct {
	Table   string `json:"table"`
	Columns string `json:"columns"`
	Select  string `json:"select"`
	By      string `json:"by"`
	// Created is set if a load created Table.
	Created bool `json:"created,omitempty"`
}

// Same reports whether two rollups compute the same.
func (r Rollup) Same(other Rollup) bool { return r.Select == other.Select && r.By == other.By }

// Rollup gives the rollup of the table's latest entry, or nil if it has none.
func (c *Change) Rollup() *Rollup { return c.top.Rollup }

// Feeds notes that a summary is computed from the table.
func (c *Change) Feeds(r Rollup) { c.entry.Rollup = &r }

// Refresh computes some groups of a summary again. The two conditions pick the same groups in it and in its parts.
func (h *History) Refresh(ctx context.Context, tx warehouse.Tx, r Rollup, parts, inSummary, inParts string) error {
	summary, err := warehouse.Find(ctx, tx, r.Table)
	if summary == nil || err != nil {
		return err
	}
	if _, err := h.DeleteRows(ctx, tx, *summary, inSummary); err != nil {
		return err
	}
	query, err := steps.Exact(tx, fmt.Sprintf("select %s from %s where %s group by %s", r.Select, parts, inParts, r.By))
	if err != nil {
		return err
	}
	return h.changing(ctx, tx, *summary, inSummary, func() error {
		if _, err := tx.Exec(ctx, h.dialect.InsertFrom(r.Table, r.Columns, query)); err != nil {
			return fmt.Errorf("the table %s refused a row: %w", h.show(r.Table), err)
		}
		return nil
	})
}

// Withdraw takes the job's load out of each summary that it stands in, unless kept is true of that summary.
func (h *History) Withdraw(ctx context.Context, tx warehouse.Tx, kept func(Rollup) bool) error {
	entries, err := h.entries(ctx, tx, h.ofLoad())
	for _, e := range entries {
		if err == nil && e.Rollup != nil && !e.Void && !kept(*e.Rollup) {
			_, err = h.restore(ctx, tx, e.Target)
		}
	}
	return err
}

// restoreSummary brings a summary into line with parts that have been restored, and makes done describe the summary.
func (h *History) restoreSummary(ctx context.Context, tx warehouse.Tx, l *layers, done *Restored) (err error) {
	r := *l.lifted[0].Rollup
	*done = Restored{Table: h.show(r.Table), Summary: true}
	if err := h.Refresh(ctx, tx, r, l.target, EveryRow, EveryRow); err != nil || len(l.stack) > 0 {
		return err
	}
	if _, err := h.dropIfUnused(ctx, tx, l.target); err != nil || !r.Created {
		return err
	}
	summary, err := warehouse.Find(ctx, tx, r.Table)
	if summary != nil && err == nil {
		done.Dropped, err = h.dropIfUnused(ctx, tx, r.Table)
	}
	return err
}
