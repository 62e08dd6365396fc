package main

import "fmt"

func filesIntoSQLite(b *bench, verify bool) error {
	const work = "CSV into SQLite"
	t, s := b.newTrial(), b.shape
	t.define(map[string]string{"dw": "sqlite:dw.db"}, map[string]string{"land": s.fileLoad("ours") + "}"})
	t.time(work, "sqlite3 .import", "sqlite3", "-bail", "peer.db", "pragma journal_mode = wal",
		"pragma synchronous = full",
		"create table peer ("+s.definitions(nil)+")", ".import --csv --skip 1 "+dataFile+" peer")
	t.timeWeir(work, "land", 1)
	if verify {
		// sqlite3 reads an empty cell as empty text.
		equal := fmt.Sprintf("(%s) is (%s)", s.list(func(c column) string { return "ours." + c.name }),
			s.list(func(c column) string { return "nullif(peer." + c.name + ", '')" }))
		t.expect(fmt.Sprintf("%d|%[1]d", b.rows), "sqlite3", "-bail", "dw.db", "attach 'peer.db' as p",
			"select (select count(*) from ours), count(*) from ours join p.peer on ours.rowid = peer.rowid where "+
				equal)
	}
	return t.end()
}
