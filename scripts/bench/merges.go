package main

import (
	"fmt"
	"strings"
)

// upsertSQL writes only the rows that differ, as Weir does.
func (s shape) upsertSQL() string {
	from := func(table string) string { return s.list(func(c column) string { return table + "." + c.name }) }
	return fmt.Sprintf(
		"insert into peer table batch on conflict (id) do update set (%s) = (%s) where (%s) is distinct from (%[2]s)",
		s.names(), from("excluded"), from("peer"))
}

// merges takes one table through each degree of change, by upsert and by sync.
func (w workbench) merges() {
	const file = "changed.csv"
	step := func(mode string) string {
		return strings.Replace(w.shape.fileLoad("ours"), dataFile, file, 1) + ", key: [id], mode: " + mode + "}"
	}
	day := 1
	w.run("cp", dataFile, file)
	w.timeSQL("Upsert into a new table", `\copy, then a key`, w.shape.createInPostgres("peer"),
		w.shape.copyFile("peer"), "alter table peer add primary key (id)")
	w.timeStep("Upsert into a new table", "merge", day, step("upsert"))
	for _, change := range []struct{ name, rows string }{
		{"no change", "false"}, {"1% changed", "id % 100 = 0"}, {"all changed", "true"},
	} {
		for _, mode := range []string{"upsert", "sync"} {
			day++
			work := "Upsert, " + change.name
			statements := []string{"begin", w.shape.upsertSQL()}
			if mode == "sync" {
				work = "Sync, " + change.name
				statements = append(statements,
					"delete from peer where not exists (select from batch where batch.id = peer.id)")
			}
			changed := strings.Replace(w.shape.names(), "seconds",
				fmt.Sprintf("seconds + (%s)::int * %d as seconds", change.rows, day), 1)
			w.sql("vacuum analyze peer, ours",
				fmt.Sprintf(`\copy (select %s from source) to '%s' csv header`, changed, file))
			w.timeSQL(work, `\copy, ON CONFLICT`, w.staged(file, append(statements, "commit")...)...)
			w.timeStep(work, "merge", day, step(mode))
			w.sameRows("peer", "ours")
		}
	}
}

// rollbacks takes back a sync that changed one row in a hundred, and a second cycle that was appended.
func (w workbench) rollbacks() {
	w.sql(fmt.Sprintf(`\copy (select %s from source) to 'changed.csv' csv header`,
		strings.Replace(w.shape.names(), "seconds", "seconds + (id % 100 = 0)::int as seconds", 1)))
	for group, keys := range []struct{ work, yaml string }{
		{"Rollback of a sync, 1% changed", ", key: [id], mode: sync}"}, {"Rollback of an append", "}"},
	} {
		name := fmt.Sprint("undo", group)
		w.defineStep(name, w.shape.fileLoad("ours")+keys.yaml)
		w.run(w.weir, "run", name, "--cycle", "2026-11-01")
		w.defineStep(name, strings.Replace(w.shape.fileLoad("ours"), dataFile, "changed.csv", 1)+keys.yaml)
		w.run(w.weir, "run", name, "--cycle", "2026-11-02")
		w.time(keys.work, weir, w.weir, "rollback", name+"/2026-11-02", "--yes")
		w.sameRows("source", "ours")
		w.dropResults()
	}
}

// increment reads from another database, which gains one row in a hundred.
func (w workbench) increment() {
	const step = "load: {from: {connection: other, table: source}, to: {connection: dw, table: ours}, key: [id], " +
		"incremental: {column: id}}"
	w.fillSource(w.other, "source")
	w.run(psql(w.other, "alter table source add primary key (id)")...)
	w.timeStep("The first of an incremental load", "increment", 1, step)
	added := strings.Replace(w.shape.names(), "id", fmt.Sprint("id + ", w.rows), 1)
	w.run(psql(w.other,
		fmt.Sprintf("insert into source select %s from source order by id limit %d", added, w.rows/100))...)
	w.timeWeir("An increment of 1%", "increment", 2)
	if w.verify {
		w.same(w.shape.postgresDigest(w.other, "source"), w.shape.postgresDigest(w.dw, "ours"))
	}
}
