package publish

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

const everyRow = history.EveryRow

// publisher puts rows in a table as one mode of load does. It checks what the table then holds, and records in the
// history how to take the change back.
type publisher interface {
	publish(ctx context.Context, to *openTable, from incoming) (outcome, error)
}

// outcome is what a publisher did.
type outcome struct {
	changed jobs.TableChange
	// remarks follow "loaded 5 rows into calls".
	remarks string
	// merged and sample are set only by an upsert or a sync.
	merged *jobs.Merged
	sample jobs.HeldChange
}

// publisher gives each mode the settings that it goes by.
func (t *Target) publisher(sampled bool) publisher {
	step := t.step
	rules := mergeRules{
		changes: step.Changes, winner: step.Winner(), unordered: step.From.InDatabase(), sampled: sampled,
	}
	switch step.Mode {
	case spec.Replace:
		return replacer{receipt: t.receipt, indexes: &t.Indexes}
	case spec.Upsert:
		redone := t.job.Attempt != 1 || t.receipt.Redo
		return upserter{rules: rules, supersedes: redone && step.Incremental == nil}
	case spec.Sync:
		return syncer{rules: rules, maxDeletes: string(step.MaxDeletes)}
	case spec.SCD2:
		return versioner{rules: rules, maxDeletes: string(step.MaxDeletes), complete: step.DeletesMissing()}
	}
	return appender{receipt: t.receipt, indexes: &t.Indexes}
}

// openTable is the table within the transaction that publishes, locked and ready for rows.
type openTable struct {
	destination
	tx      warehouse.Tx
	history *history.History
	target  warehouse.Table
	// created is set if this transaction made the table. bare is set if an earlier load did, and all that loads had put
	// in it has just been taken back.
	created, bare bool
	// now is read once, since the rows and their digest must have the same time in their stamps.
	now time.Time
	// stamps are the values of those etl_ columns that the table has.
	stamps []warehouse.Constant
	// partitions is set if some must yet be added, for values that are known only once the rows have been read.
	partitions *partitions
	warnings   []string
	// filled names the columns that the rows have, and altered says how the table has changed to follow them.
	filled, altered []string
	// whileEmpty, if set, is for a replace to call once it has deleted every row.
	whileEmpty func() error

	// book keeps the table's digests, and slices gathers those for the result.
	book   *digests.Book
	slices []jobs.Slice
	// redone is set if the step has published this cycle before.
	redone bool
}

// exists is false if the table is missing, and the source has no columns to make it from.
func (t *openTable) exists() bool { return t.target.SQL != "" }

// begin starts the load's entry in the history. slice is empty for a mode that answers only for its own rows.
func (t *openTable) begin(ctx context.Context, slice string) (*history.Change, error) {
	change, err := t.history.Begin(ctx, t.tx, t.target, t.created || t.bare, slice, t.own(t.stamps))
	if err == nil {
		change.Fills(t.filled)
	}
	return change, err
}

func (t *openTable) warn(format string, args ...any) {
	t.warnings = append(t.warnings, fmt.Sprintf(format, args...))
}

// analyze tells the planner of the new cycle, which it would otherwise take to have no rows.
func (t *openTable) analyze(ctx context.Context) {
	analyzer, ok := t.tx.(warehouse.Analyzer)
	if !ok || len(t.stamps) == 0 {
		return
	}
	if err := analyzer.Analyze(ctx, t.target.SQL, t.dialect.Names(nil, t.stamps)); err != nil {
		t.logf("The statistics of %s were not renewed: %v", t.table, err)
	}
}

// incoming are the rows on their way into an openTable.
type incoming struct {
	rows  Rows
	shape Shape
	// staging, unless empty, is the staging table that has them, as SQL.
	staging string
	// nothingToSend is set if the rows' staging table has become the table, or if their files lack even a header.
	nothingToSend bool
}

// loaded counts the rows that have been sent so far.
func (in incoming) loaded() int64 { return in.rows.Tally().Loaded }

func (in incoming) send(ctx context.Context, tx warehouse.Tx, into warehouse.Insertion) error {
	if in.nothingToSend {
		return nil
	}
	return in.rows.Insert(ctx, tx, into)
}

// gather sends the rows to a new scratch table, in which they are quickly found by key.
func (in incoming) gather(ctx context.Context, tx warehouse.Tx) (string, error) {
	sent := in.shape.Sent(tx.Dialect())
	scratch, err := warehouse.Joinable(ctx, tx, sent, in.shape.key())
	if err != nil {
		return "", err
	}
	return scratch, in.send(ctx, tx, warehouse.Insertion{Table: scratch, Columns: sent})
}

// unfilled names the table's columns that do not get their values from the rows, and that may differ each time the same
// rows are published: the time of loading, and whatever a default or a trigger may fill.
func (in incoming) unfilled(table warehouse.Table, mode spec.Mode) (names []string) {
	for _, column := range table.Columns {
		filled := slices.ContainsFunc(in.shape.Columns, func(c Column) bool { return c.Name == column.Name })
		if !filled && (!steps.IsOwnColumn(mode, column.Name) || strings.EqualFold(column.Name, steps.TimeStamp)) {
			names = append(names, column.Name)
		}
	}
	return names
}
