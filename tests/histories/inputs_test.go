package histories

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

// ids is how many keys there are: few, so that cycles meet on them.
const ids = 4

// ownInput names the file or table that a load's definition gives it.
func (l *load) ownInput(day string) string {
	if l.incremental() {
		return l.name + "_source"
	}
	return l.name + "_" + day + ".csv"
}

func correctedFile(own string) string { return "corrected_" + own }

// inputOf names what a load should read in a cycle.
func (w *world) inputOf(l *load, day string) string {
	if own := l.ownInput(day); !w.corrected[own] {
		return own
	}
	return correctedFile(l.ownInput(day))
}

func (w *world) deliver() {
	for _, l := range w.loads {
		for _, day := range w.days {
			var rows []row
			for range 3 {
				rows = w.changed(l, day, rows)
			}
			w.write(l, l.ownInput(day), rows)
		}
	}
}

// changed adds, changes, spoils or removes one row. Only a load that has an audit is sent bad rows.
func (w *world) changed(l *load, day string, rows []row) []row {
	if len(rows) > 1 && !l.incremental() && w.oneIn(3) {
		gone := pick(w.dice, rows...)
		return where(rows, func(r row) bool { return r != gone })
	}
	r := row{day: day, id: 1 + w.IntN(ids), n: 1 + w.IntN(3)}
	if l.merges() {
		r.day = anyDay
	}
	if l.audit != "" && w.oneIn(12) {
		r.n = badValue
	}
	return upsert(rows, []row{r})
}

// correct changes what a load reads in a cycle, and writes the result under a name.
func (w *world) correct(l *load, day, name string) {
	w.write(l, name, w.changed(l, day, w.inputs[w.inputOf(l, day)]))
}

// moveSources gives each incremental load something new to read.
func (w *world) moveSources() {
	for _, l := range w.loads {
		if l.incremental() {
			w.correct(l, anyDay, l.ownInput(anyDay))
		}
	}
}

// mend takes the bad rows out of every input, or gives them good values.
func (w *world) mend() {
	for _, l := range w.loads {
		for _, day := range w.days {
			for _, name := range []string{l.ownInput(day), correctedFile(l.ownInput(day))} {
				if !slices.ContainsFunc(w.inputs[name], row.bad) {
					continue
				}
				rows := where(w.inputs[name], func(r row) bool { return !r.bad() })
				if len(rows) == 0 || l.incremental() || w.oneIn(2) {
					for _, r := range where(w.inputs[name], row.bad) {
						rows = append(rows, row{day: r.day, id: r.id, n: 1})
					}
				}
				w.write(l, name, rows)
			}
		}
	}
}

func (w *world) write(l *load, name string, rows []row) {
	old, own := w.inputs[name], strings.TrimPrefix(name, correctedFile(""))
	w.past[own] = append(w.past[own], rows...)
	if l.incremental() {
		w.inputs[name] = upsert(old, rows)
		for _, r := range where(rows, func(r row) bool { return !slices.Contains(old, r) }) {
			w.changes++
			w.execute(fmt.Sprintf("delete from %s where id = %d", name, r.id), fmt.Sprintf("insert into %s values ('%s', %d, %d, %d)", name, r.day, r.id, r.n, 10*w.changes))
		}
		return
	}
	w.inputs[name] = rows
	text := "day,id,n\n"
	for _, r := range rows {
		text += fmt.Sprintf("%s,%d,%d\n", r.day, r.id, r.n)
	}
	w.note("printf %q >%s", text, name)
	w.must(os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o666))
}

func (w *world) execute(statements ...string) {
	w.note("# in the warehouse: %s", strings.Join(statements, "; "))
	w.must(w.db.Transact(w.ctx, io.Discard, func(tx warehouse.Tx) error {
		for _, statement := range statements {
			if _, err := tx.Exec(w.ctx, statement); err != nil {
				return err
			}
		}
		return nil
	}))
}
