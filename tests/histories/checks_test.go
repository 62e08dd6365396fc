package histories

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
)

// read gives a table's rows as any reader finds them. A table that does not exist has none.
func (w *world) read(table string) []row { return w.readWhere(table, "1 = 1") }

func (w *world) readWhere(table, condition string) (rows []row) {
	w.must(w.db.Read(w.ctx, func(reader warehouse.Reader) error {
		found, err := warehouse.Find(w.ctx, reader, table)
		if found == nil || err != nil {
			return err
		}
		until := "null"
		if _, has := found.Column("until"); has {
			until = "until"
		}
		all, err := warehouse.All(w.ctx, reader, "select day, id, n, coalesce("+until+", '') from "+table+" where "+condition)
		for _, values := range all {
			rows = append(rows, row{*values[0], w.number(*values[1]), w.number(*values[2]), *values[3]})
		}
		return err
	}))
	return sorted(rows)
}

func (w *world) number(text string) int {
	n, err := strconv.Atoi(text)
	w.must(err)
	return n
}

// checkReaders fails if a table whose rows are held shows one that has not passed.
func (w *world) checkReaders() {
	for _, l := range w.loads {
		if !l.held {
			continue
		}
		for _, r := range w.read(l.table) {
			asLoaded := row{day: r.day, id: r.id, n: r.n % raise}
			if r.bad() || l.reviewed && !slices.Contains(w.approved[l.name], asLoaded) {
				w.t.Fatalf("a reader of %s sees the row %v, which has not passed", l.table, r)
			}
		}
	}
}

// noteApproval lets readers see the rows that a cycle's inputs have had so far.
func (w *world) noteApproval(day string) {
	for _, l := range w.loads {
		w.approved[l.name] = append(w.approved[l.name], w.past[l.ownInput(day)]...)
	}
}

// checkWatermarks fails if an incremental load's table has a row beyond the range of every cycle that still stands.
func (w *world) checkWatermarks() {
	for _, l := range w.loads {
		if !l.incremental() {
			continue
		}
		highest := 0
		for _, day := range w.days {
			for _, step := range w.status("daily/" + day).Steps {
				if step.Name == l.name && step.Watermark != "" {
					highest = max(highest, w.number(step.Watermark))
				}
			}
		}
		if left := w.readWhere(l.table, "changed > "+strconv.Itoa(highest)); len(left) > 0 {
			w.t.Fatalf("%s still has the rows %q, which only cycles that were rolled back have read", l.table, left)
		}
	}
}

// checkTables compares the steps' tables with a clean pass over the first days.
func (w *world) checkTables(steps []*step, days int) {
	want := w.cleanPass(days, func(name, day string) []row {
		l := w.loads[slices.IndexFunc(w.loads, func(l *load) bool { return l.name == name })]
		return w.inputs[w.inputOf(l, day)]
	})
	for _, s := range steps {
		if s.table == "" {
			continue
		}
		if got, want := w.read(s.table), sorted(want[s.table]); !slices.Equal(got, want) {
			w.t.Fatalf("%s differs from a clean pass over %d days:\n got %q\nwant %q", s.table, days, got, want)
		}
	}
}

// noteSlices remembers what the runs' certificates would say now of their rows.
func (w *world) noteSlices() {
	records := state.New(w.process.Store, w.options.Blobs, nil, nil)
	for _, run := range w.runs() {
		v, err := records.View(w.ctx, w.parseID(run).RunID)
		if refused(err) {
			continue
		}
		w.must(err)
		for _, slice := range v.Slices() {
			if !slices.ContainsFunc(w.certified, func(known jobs.Slice) bool { return reflect.DeepEqual(known, slice) }) {
				w.certified = append(w.certified, slice)
			}
		}
	}
}

// checkDigests fails if any certificate so far would raise an alarm, although only Weir has touched the tables.
func (w *world) checkDigests() {
	jobs.SortByTable(w.certified)
	verdicts, err := w.engine.Data.Verify(w.ctx, w.certified)
	w.must(err)
	for _, verdict := range verdicts {
		// Digests cover every table but one that only SQL writes, and that no audit reads.
		coverable := verdict.Table != "" && verdict.Detail != jobs.OnlyWritten
		if verdict.Status == jobs.DataAltered || verdict.Status == jobs.DataUncovered && coverable {
			w.t.Fatalf("%s of %s is %s: %s", verdict.Slice, verdict.Run, verdict.Status, verdict.Detail)
		}
	}
}
