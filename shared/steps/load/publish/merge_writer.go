package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/history"
	"github.com/weir-etl/weir/shared/warehouse"
)

// mergeWriter makes the changes that a merge has counted: first keepOld, and then write.
type mergeWriter struct {
	*merge
	change *history.Change
	// set is what an update assigns.
	set []warehouse.Field
	// changing and changingOuter are the merge's pairs and outer. They may leave out the rows that change nothing.
	changing      warehouse.Pairing
	changingOuter string
	// allKeys is a query of each key of the whole batch, with its action.
	allKeys string
	sample  jobs.HeldChange
}

// deletion is the rows that a merge deletes, as a query and as the statement that deletes them.
type deletion struct{ rows, statement string }

// newWriter starts the merge's entry in the history. slice is empty for an upsert.
func (m *merge) newWriter(ctx context.Context, slice string) (*mergeWriter, error) {
	change, err := m.begin(ctx, slice)
	if err != nil {
		return nil, err
	}
	w := &mergeWriter{merge: m, change: change, changing: m.pairs, changingOuter: m.outer}
	written := slices.Clone(m.values)
	for _, column := range m.values {
		name := m.dialect.Quote(column.Name)
		w.set = append(w.set, warehouse.Field{Name: name, SQL: "s." + name})
	}
	for _, stamp := range m.stamps {
		w.set = append(w.set, warehouse.Field{Name: m.dialect.Quote(stamp.Name), SQL: stamp.SQL(m.dialect)})
		written = append(written, stamp.Column)
	}
	change.Merges(m.batch.key, written)
	if err := m.claimBeforeMerge(ctx); err != nil {
		return nil, err
	}
	return w, w.narrow(ctx)
}

// narrowFrom is how many unchanged rows for each changing one make it pay to set the changing ones apart.
const narrowFrom = 3

// narrow sets apart the rows that change something, if those are few. That spares each statement its own comparison of
// the whole batch with the table.
func (w *mergeWriter) narrow(ctx context.Context) (err error) {
	switch changing := w.batch.tally.Loaded - w.counts.Superseded - w.counts.Unchanged; {
	case changing == 0:
		w.allKeys = w.keysOf(fmt.Sprint(int(history.Unchanged)), w.pairs.Source+" s")
		return nil
	case w.counts.Unchanged < narrowFrom*changing:
		w.allKeys = w.keysOf(w.action(), w.outer)
		return nil
	}
	d, key := w.dialect, w.batch.key
	action := RowColumn(d)
	action.Name = d.Stored("weir_action")
	from := fmt.Sprintf("(select s.*, %s as weir_action from %s) s where weir_action <> %d",
		w.action(), w.outer, history.Unchanged)
	w.changing.Source, err = warehouse.CopyJoinable(ctx, w.tx, append(w.batch.shape.Sent(d), action), key, "s", from)
	if err != nil {
		return err
	}
	w.allKeys = w.keysOf(fmt.Sprintf("coalesce(t.weir_action, %d)", history.Unchanged),
		d.Pair(w.changing.Source, w.pairs.Source, key).Outer())
	w.changingOuter, err = w.outerOf(ctx, w.changing)
	return err
}

// updated pairs the rows that are to be updated.
func (w *mergeWriter) updated() warehouse.Pairing {
	return w.changing.And(w.batch.writes).And(w.differs)
}

// inserted is the FROM clause, with its condition, of the rows that are to be inserted.
func (w *mergeWriter) inserted() string {
	return fmt.Sprintf("%s where %s and %s", w.changingOuter, w.unpaired(), w.batch.writes)
}

// keepOld reads the rows that are about to change, for a sample and for a rollback. keys is a query of keyCount keys,
// each with its action.
func (w *mergeWriter) keepOld(ctx context.Context, gone deletion, keys string, keyCount int64) error {
	if w.batch.rules.sampled {
		if err := w.takeSample(ctx, gone); err != nil {
			return err
		}
	}
	if keyCount > 0 {
		if err := w.change.KeepKeys(ctx, keys, w.counts.Inserted); err != nil {
			return err
		}
	}
	if w.counts.Deleted > 0 {
		if err := w.change.KeepDoomed(ctx, gone.rows); err != nil {
			return err
		}
	}
	if w.counts.Updated == 0 {
		return nil
	}
	return w.change.KeepRows(ctx, w.rowsOf(w.updated()))
}

// outsideSlice is the format for checkSlice, once the rows have been written.
const outsideSlice = "%[1]s has a row outside to.where, with the key %[3]s, so nothing was loaded into %[2]s"

// write deletes, updates and inserts, and checks what the table then holds.
func (w *mergeWriter) write(ctx context.Context, gone deletion) (outcome, error) {
	c := w.counts
	if err := w.remove(ctx, gone); err != nil {
		return outcome{}, err
	}
	if c.Updated+c.Inserted > 0 {
		err := w.book.Change(ctx, w.book.Paired(w.changing), func() error { return w.updateAndInsert(ctx) })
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
	return did, w.change.Record(ctx, c.Inserted+c.Updated)
}

func (w *mergeWriter) updateAndInsert(ctx context.Context) error {
	d := w.dialect
	if err := w.execChecked(ctx, "update", w.counts.Updated, d.UpdatePaired(w.updated(), w.set)); err != nil {
		return err
	}
	query := fmt.Sprintf("select %s%s from %s", d.NamesOf("s", w.columns()), d.Constants(w.stamps), w.inserted())
	insert := d.InsertFrom(w.target.SQL, d.Names(w.columns(), w.stamps), query)
	return w.execChecked(ctx, "insert", w.counts.Inserted, insert)
}

func (w *mergeWriter) remove(ctx context.Context, gone deletion) error {
	if w.counts.Deleted == 0 {
		return nil
	}
	var done int64
	err := w.book.Remove(ctx, w.book.Query(gone.rows), func() (err error) {
		done, err = w.exec(ctx, "delete", w.counts.Deleted, gone.statement)
		return err
	})
	if err == nil && done < w.counts.Deleted {
		// Some engines do not count a row that a cascade within the table reached first.
		var left int64
		left, err = warehouse.Count(ctx, w.tx, "("+gone.rows+") doomed", everyRow)
		done = w.counts.Deleted - left
	}
	return cmp.Or(err, w.checkDone("delete", w.counts.Deleted, done))
}

// execChecked runs a statement that must affect want rows.
func (w *mergeWriter) execChecked(ctx context.Context, verb string, want int64, statement string) error {
	done, err := w.exec(ctx, verb, want, statement)
	return cmp.Or(err, w.checkDone(verb, want, done))
}

func (w *mergeWriter) exec(ctx context.Context, verb string, want int64, statement string) (int64, error) {
	if want == 0 {
		return 0, nil
	}
	done, err := w.tx.Exec(ctx, statement)
	if err != nil {
		return 0, fmt.Errorf("the table %s refused to %s a row, so nothing was loaded: %w", w.table, verb, err)
	}
	return done, nil
}

func (w *mergeWriter) checkDone(verb string, want, done int64) error {
	if done != want {
		return Mismatch{fmt.Sprintf("the table %s was to %s %s and did %d, "+
			"perhaps because of a trigger or another writer",
			w.table, verb, steps.Count(want, "row"), done)}
	}
	return nil
}

// describeMerge words a merge's counts.
func describeMerge(c jobs.Merged) string {
	text := fmt.Sprintf("%s inserted, %s updated, %s unchanged, %s deleted",
		humanize.Comma(c.Inserted), humanize.Comma(c.Updated), humanize.Comma(c.Unchanged), humanize.Comma(c.Deleted))
	if c.Superseded > 0 {
		text += ", " + humanize.Comma(c.Superseded) + " superseded"
	}
	return text
}
