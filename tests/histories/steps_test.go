package histories

import (
	"fmt"
	"slices"
)

// step is one step of a pipeline, with what it should do to the model.
type step struct {
	name string
	// yaml is the step's action. If an undo may be left out, it has a place for one: UNDO.
	yaml, undo string
	// needsUndo is set if every redo must be refused while the step has no undo.
	needsUndo bool
	needs     string
	// table is the one that it fills, if any. A dated one has the rows of each cycle under that cycle's day.
	table string
	dated bool
	// create makes what the step expects to find.
	create []string
	apply  func(t tables, c cycle)
}

// cycle is what a step of a clean pass is given.
type cycle struct {
	day, previous string
	input         func(load string) []row
}

// load is a step that brings rows in.
type load struct {
	*step
	mode string
	// audit, if set, checks its rows. They are held for that, and reviewed by a person whatever the checks find.
	audit          string
	held, reviewed bool
}

const columns = "day text, id int, n int"

func newLoad(name, mode string, hold bool) *load {
	l := &load{step: &step{name: name, table: name, dated: mode == "append" || mode == "slice"}, mode: mode}
	from, to, how := fmt.Sprintf(`{file: "%s_{{cycle}}.csv"}, columns: {day: text, id: int, n: int}`, name), "", "mode: "+mode
	switch mode {
	case "slice":
		to, how = `, where: "day = '{{cycle}}'"`, "mode: replace"
	case "upsert":
		how += ", key: [id]"
	case "sync":
		how += ", key: [id], max_deletes: 100%"
	case "incremental":
		from, how = fmt.Sprintf("{connection: dw, table: %s_source}", name), "key: [id], incremental: {column: changed, overlap: 1}"
		l.create = []string{fmt.Sprintf("create table %s_source (%s, changed int)", name, columns)}
	}
	if !hold {
		how += ", hold: false"
	}
	l.yaml = fmt.Sprintf("load: {from: %s, to: {connection: dw, table: %s%s}, %s}", from, name, to, how)
	l.apply = func(t tables, c cycle) {
		batch := slices.Clone(c.input(name))
		switch {
		case l.dated:
			t[name] = append(t[name], batch...)
		case l.merges() && mode != "sync":
			t[name] = upsert(t[name], batch)
		default:
			t[name] = batch
		}
	}
	return l
}

func (l *load) merges() bool { return l.mode == "upsert" || l.mode == "sync" || l.incremental() }

func (l *load) incremental() bool { return l.mode == "incremental" }

// newUpdate raises the values that a load has brought, so that doing it twice shows.
func newUpdate(l *load) *step {
	return &step{
		name: l.name + "_raise",
		yaml: fmt.Sprintf(`update: {to: {connection: dw, table: %s}, rules: [{set: {n: n + %d}, where: "day = '{{cycle}}'"}]UNDO}`, l.table, raise),
		undo: fmt.Sprintf("update %s set n = n - %d where day = '{{cycle}}'", l.table, raise),
		apply: func(t tables, c cycle) {
			for i, r := range t[l.table] {
				if r.day == c.day {
					t[l.table][i].n += raise
				}
			}
		},
	}
}

// reading is the rows that a step takes from other tables: as SQL, and from the model.
type reading struct {
	sql  string
	rows func(t tables, c cycle) []row
}

// today reads what the cycle has left in a table.
func today(from *step) reading {
	if !from.dated {
		return whole(from)
	}
	return reading{"select id, n from " + from.table + " where day = '{{cycle}}'", func(t tables, c cycle) []row { return ofDay(t[from.table], c.day) }}
}

func whole(from *step) reading {
	return reading{"select id, n from " + from.table, func(t tables, _ cycle) []row { return t[from.table] }}
}

// withYesterday adds the previous cycle's rows of a table, which may be the reader's own.
func withYesterday(r reading, table string) reading {
	return reading{r.sql + " union all select id, n from " + table + " where day = '{{previous}}'", func(t tables, c cycle) []row {
		return slices.Concat(r.rows(t, c), ofDay(t[table], c.previous))
	}}
}

func monthSoFar(from *step) reading {
	return reading{"select id, n from " + from.table + " where replace(substr(day, 1, 7), '-', '') = '{{month}}' and day <= '{{cycle}}'",
		func(t tables, c cycle) []row { return where(t[from.table], func(r row) bool { return r.day <= c.day }) }}
}

// firstDay reads an earlier cycle through a view, so that Weir cannot tell.
func firstDay(from *step) reading {
	return reading{"select id, n from first_" + from.table, func(t tables, _ cycle) []row { return ofDay(t[from.table], days[0]) }}
}

// newReader adds the sums of a reading to a table of its own. The style says how a redo is kept from adding them twice.
func newReader(name, style string, r reading) *step {
	query := "select cast('{{cycle}}' as text) as day, id, cast(sum(n) as int) as n from (" + r.sql + ") as r group by id"
	s := &step{
		name: name, table: name, dated: true,
		create: []string{fmt.Sprintf("create table %s (%s)", name, columns), fmt.Sprintf("create view first_%s as select * from %[1]s where day = '%s'", name, days[0])},
		undo:   "delete from " + name + " where day = '{{cycle}}'",
		apply:  func(t tables, c cycle) { t[name] = append(t[name], sums(r.rows(t, c), c.day)...) },
	}
	insert := "insert into " + name + " " + query
	switch style {
	case "undo":
		s.yaml = fmt.Sprintf("sql: {connection: dw, run: %q, undo: %q}", insert, s.undo)
	case "clear":
		s.yaml = fmt.Sprintf("sql: {connection: dw, run: %qUNDO}", s.undo+"; "+insert)
	case "nothing":
		s.yaml, s.needsUndo = fmt.Sprintf("sql: {connection: dw, run: %qUNDO}", insert), true
	case "load":
		s.yaml = fmt.Sprintf(`load: {from: {connection: dw, query: %q}, to: {connection: dw, table: %s, where: "day = '{{cycle}}'"}, mode: replace}`, query, name)
	}
	return s
}

// newHistory keeps the periods in which each id had each value.
func newHistory(name string, r reading) *step {
	run := fmt.Sprintf("update %s set until = '{{cycle}}' where until is null and not exists (select 1 from (%s) as r where r.id = %[1]s.id and r.n = %[1]s.n); "+
		"insert into %[1]s select '{{cycle}}', id, n, null from (%[2]s) as r where id not in (select id from %[1]s where until is null)", name, r.sql)
	undo := fmt.Sprintf("delete from %s where day = '{{cycle}}'; update %[1]s set until = null where until = '{{cycle}}'", name)
	return &step{
		name: name, table: name, create: []string{fmt.Sprintf("create table %s (%s, until text)", name, columns)},
		yaml: fmt.Sprintf("sql: {connection: dw, run: %q, undo: %q}", run, undo),
		apply: func(t tables, c cycle) {
			fresh := slices.Clone(r.rows(t, c))
			for i, old := range t[name] {
				switch at := slices.IndexFunc(fresh, func(r row) bool { return r.id == old.id && r.n == old.n }); {
				case old.until != "":
				case at < 0:
					t[name][i].until = c.day
				default:
					fresh = slices.Delete(fresh, at, at+1)
				}
			}
			t[name] = append(t[name], sums(fresh, c.day)...)
		},
	}
}

const noBadRows = "range: {column: n, min: 0}"

// newAudit checks what the cycle has left in each table.
func newAudit(name string, reviewed bool, of ...*step) *step {
	checks, review := "", ""
	for _, s := range of {
		condition := "id > 0"
		if s.dated {
			condition = "day = '{{cycle}}'"
		}
		checks += fmt.Sprintf("\n          {name: %s, table: %[1]s, where: %q, %s},", s.table, condition, noBadRows)
	}
	if reviewed {
		review = " review: always,"
	}
	return &step{name: name, yaml: fmt.Sprintf("audit: {connection: dw,%s checks: [%s]}", review, checks), apply: func(tables, cycle) {}}
}
