package publish

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// versioner keeps each version of a key's row. A change ends the current version at the start of the cycle, and begins
// another there. A version keeps the stamps of the load that brought it.
type versioner struct {
	rules      mergeRules
	maxDeletes string
	// complete is set if a key that the source lacks has been deleted.
	complete bool
}

// validity gives the columns valid_from and valid_to of a new table: dates, unless cycles are shorter than a day.
func validity(cycle calendar.Cycle) []warehouse.Column {
	t := rows.Type{Kind: rows.Date}
	if cycle.End.Sub(cycle.Begin) < 23*time.Hour {
		t.Kind = rows.TimestampTZ
	}
	return []warehouse.Column{{Name: steps.ValidFrom, Type: t}, {Name: steps.ValidTo, Type: t}}
}

// cycleStart gives the start of the job's cycle as a value of valid_from, and of valid_to.
func (t *openTable) cycleStart() (start [2]warehouse.Constant, err error) {
	begin := t.job.Macros.Cycle.Begin
	for i, usual := range validity(t.job.Macros.Cycle) {
		column, found := t.target.Column(usual.Name)
		if !found {
			return start, fmt.Errorf("mode: scd2 needs the columns valid_from and valid_to in %s. Add them as %s, and put "+
				"valid_from in its primary key; or drop the table", t.table, t.dialect.TypeName(usual.Type))
		}
		if column.Untyped {
			column.Type = usual.Type
		}
		layout := time.DateTime
		if column.Type.Kind == rows.TimestampTZ {
			layout = time.RFC3339
		} else if usual.Type.Kind == rows.Date {
			layout = time.DateOnly
		}
		if start[i], err = t.constant(column, begin.Format(layout), usual.Type); err != nil {
			return start, err
		}
	}
	return start, nil
}

func (v versioner) publish(ctx context.Context, to *openTable, from incoming) (outcome, error) {
	start, err := to.cycleStart()
	if err != nil {
		return outcome{}, err
	}
	d := to.dialect
	versions := history.Versions{
		From: d.Quote(start[0].Name), To: d.Quote(start[1].Name), Begins: start[0].SQL(d), Ends: start[1].SQL(d),
	}
	m, err := newMerge(ctx, to, from, v.rules)
	if err != nil {
		return outcome{}, err
	}
	change, err := to.begin(ctx, to.slice())
	if err != nil {
		return outcome{}, err
	}
	if err := change.Versions(ctx, versions); err != nil {
		return outcome{}, err
	}
	m.pairs, m.pairedBy = m.pairs.And("t."+versions.To+" is null"), []warehouse.Column{start[1].Column}
	w := &versionWriter{mergeWriter: mergeWriter{merge: m, change: change}, versions: versions, begins: start[0]}
	if err := w.count(ctx, v); err != nil {
		return outcome{}, err
	}
	return w.write(ctx)
}

// versionWriter makes the changes of an scd2. Its merge pairs the batch with the current versions.
type versionWriter struct {
	mergeWriter
	versions history.Versions
	begins   warehouse.Constant
	// ending is the condition for the versions that end.
	ending string
}

// count finds what the batch changes, and takes a sample of that.
func (w *versionWriter) count(ctx context.Context, v versioner) error {
	if err := w.compare(ctx); err != nil {
		return err
	}
	w.changing, w.changingOuter = w.pairs, w.outer
	table, b := w.target.SQL, w.batch
	current := w.slice() + " and " + w.versions.To + " is null"
	inBatch := func(from, condition string) string {
		return fmt.Sprintf("exists (select 1 from %s s where %s and %s)",
			from, w.dialect.SameKey("s", table, b.key), condition)
	}
	w.ending = current + " and " + inBatch(b.accepted, "("+b.deletes+" or not "+w.sameAs(table)+")")
	deleted := current + " and " + inBatch(b.accepted, b.deletes)
	if v.complete {
		deleted = current + " and not " + inBatch(b.table, everyRow)
		if err := w.countGone(ctx, current, deleted, v.maxDeletes); err != nil {
			return err
		}
	}
	if v.complete && w.counts.Deleted > 0 {
		// The row of a key whose new one was rejected stays current.
		w.ending = current + " and not " + inBatch(b.table, "(s."+b.row+" = 0 or "+w.sameAs(table)+")")
	}
	if !v.rules.sampled {
		return nil
	}
	return w.takeSample(ctx, deletion{rows: "select " + w.dialect.Names(w.columns(), nil) + " from " + table + " where " + deleted})
}

func (w *versionWriter) write(ctx context.Context) (outcome, error) {
	if err := w.claimBeforeMerge(ctx); err != nil {
		return outcome{}, err
	}
	c := w.counts
	ended, begun := c.Updated+c.Deleted, c.Updated+c.Inserted
	if ended+begun > 0 {
		changed := w.book.Where(w.slice() + " and " + w.versions.Touched())
		err := w.book.Move(ctx, w.book.Where(w.ending), changed, func() error { return w.endAndBegin(ctx, ended, begun) })
		if err != nil {
			return outcome{}, err
		}
	}
	if err := w.checkSlice(ctx, outsideSlice); err != nil {
		return outcome{}, err
	}
	if err := w.verifyTotals(ctx); err != nil {
		return outcome{}, err
	}
	did := outcome{
		changed: jobs.TableChange{Inserted: c.Inserted, Updated: c.Updated, Deleted: c.Deleted},
		remarks: " (" + describeMerge(c) + ")", merged: &c, sample: w.sample,
	}
	return did, w.change.Record(ctx, begun)
}

func (w *versionWriter) endAndBegin(ctx context.Context, ended, begun int64) error {
	d, v := w.dialect, w.versions
	end := fmt.Sprintf("update %s set %s = %s where %s", w.target.SQL, v.To, v.Ends, w.ending)
	if err := w.execChecked(ctx, "update", ended, end); err != nil {
		return err
	}
	unpaired, err := w.outerOf(ctx, w.pairs)
	if err != nil {
		return err
	}
	constants := append(slices.Clip(w.stamps), w.begins)
	query := fmt.Sprintf("select %s%s from %s where %s and %s",
		d.NamesOf("s", w.columns()), d.Constants(constants), unpaired, w.unpaired(), w.batch.writes)
	return w.execChecked(ctx, "insert", begun, d.InsertFrom(w.target.SQL, d.Names(w.columns(), constants), query))
}
