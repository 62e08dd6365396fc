package match

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// memory is what a match knows of its other cycles, from the database of its results: the loads that it has screened,
// and the hits that it has written. It is a publish.Memory, which an audit uses to publish what the match has held.
type memory struct {
	job jobs.Job
	// name is group/step. table is that of the results, before its macros are expanded.
	name, table string
}

func memoryOf(job jobs.Job, table string) memory {
	return memory{job: job, name: job.Writer().Group + "/" + job.Writer().Step, table: table}
}

// memo is what a match leaves for the transaction that publishes its results. It is a stored format.
type memo struct {
	Progress *markChanges `json:"progress,omitempty"`
	// KnownHits, if set, counts the hits of other cycles that the results leave out.
	KnownHits *int64 `json:"known_hits,omitempty"`
}

// Remember implements publish.Memory.
func (m memory) Remember(ctx context.Context, tx warehouse.Tx, encoded json.RawMessage) error {
	var saved memo
	if err := json.Unmarshal(encoded, &saved); err != nil {
		return err
	}
	if saved.KnownHits != nil {
		if err := m.checkKnownHits(ctx, tx, *saved.KnownHits); err != nil {
			return err
		}
	}
	if saved.Progress == nil {
		return nil
	}
	return m.saveProgress(ctx, tx, *saved.Progress)
}

// Forget implements publish.Memory. It makes the next cycle screen all rows, since hits have been taken back.
func (m memory) Forget(ctx context.Context, tx warehouse.Tx) error {
	table, err := warehouse.Find(ctx, tx, screened.Name)
	if table == nil || err != nil {
		return err
	}
	return warehouse.ExecAll(ctx, tx, fmt.Sprintf("delete from %s where matcher = %d", table.SQL, m.matcher()))
}

// matcher identifies the step, whatever the cycle.
func (m memory) matcher() int64 {
	return int64(digestOf(fmt.Appendf(nil, "%q %q %q", m.job.Writer().Project, m.job.Writer().Env, m.name)) >> 1)
}

func (m memory) saveProgress(ctx context.Context, tx warehouse.Tx, changes markChanges) error {
	table, err := screened.Ensure(ctx, tx)
	if err == nil && changes.Afresh {
		err = m.Forget(ctx, tx)
	}
	if err != nil {
		return err
	}
	for some := range slices.Chunk(changes.Stale, maxListed) {
		_, err := tx.Exec(ctx, fmt.Sprintf("delete from %s where matcher = %d and etl_load in (%s)",
			table.SQL, m.matcher(), joined(some)))
		if err != nil {
			return err
		}
	}
	if len(changes.New) == 0 {
		return nil
	}
	batch := &rows.Batch{Width: len(table.Columns)}
	for id, now := range changes.New {
		copy(batch.Add(), []rows.Value{
			{Int: m.matcher()}, {Int: id}, {Int: progressFormat}, {Int: now.Records}, {Text: []byte(now.Basis)},
		})
	}
	_, err = tx.Insert(ctx, warehouse.Insertion{Table: table.SQL, Columns: table.Columns, Next: warehouse.Once(batch)})
	return err
}

// ofOtherCycles is the condition for this step's hits, less those of this cycle, which the new ones replace.
func (m memory) ofOtherCycles(d warehouse.Dialect, table warehouse.Table) (string, error) {
	by, err := steps.ColumnOf(table, m.table, matchedBy)
	condition := d.Equal(d.Quote(by.Name), d.Text(m.name), by)
	if load, has := table.Column(steps.LoadStamp); has {
		condition += " and " + warehouse.Unless(d.Quote(load.Name)+" = "+
			d.Value(strconv.FormatInt(receipts.LoadOf(m.job), 10), load.Type))
	}
	return condition, err
}

func (m memory) countHits(ctx context.Context, tx warehouse.Tx, table *warehouse.Table) (int64, error) {
	if table == nil {
		return 0, nil
	}
	condition, err := m.ofOtherCycles(tx.Dialect(), *table)
	if err != nil {
		return 0, err
	}
	return warehouse.Count(ctx, tx, table.SQL, condition)
}

// checkKnownHits refuses held hits if another cycle's have come or gone since, which may be the same ones.
func (m memory) checkKnownHits(ctx context.Context, tx warehouse.Tx, known int64) error {
	name, err := m.job.Macros.Name(m.table)
	if err != nil {
		return err
	}
	table, err := warehouse.Find(ctx, tx, name)
	if err != nil {
		return err
	}
	now, err := m.countHits(ctx, tx, table)
	if err == nil && now != known {
		err = fmt.Errorf("other cycles had %s in %s when these were found, and now have %d, "+
			"so the match has to be done again", steps.Count(known, "hit"), name, now)
	}
	return err
}
