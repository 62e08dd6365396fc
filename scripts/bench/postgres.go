package main

import "fmt"

var postgresTypes = map[string]string{"int": "bigint"}

func psql(address string, statements ...string) []string {
	command := []string{"psql", "-XqAt", "-v", "ON_ERROR_STOP=1", "-d", address}
	for _, sql := range statements {
		command = append(command, "-c", sql)
	}
	return command
}

func (t *trial) postgresDatabase(name string) string {
	t.checkpoint = psql(t.postgres, "checkpoint")
	return t.database(t.postgres, name, psql)
}

func (s shape) createInPostgres(table string) string {
	return fmt.Sprintf("create table %s (%s)", table, s.definitions(postgresTypes))
}

func (s shape) copyFile(table string) string {
	return fmt.Sprintf(`\copy %s (%s) from '%s' csv header`, table, s.names(), dataFile)
}

// postgresDigest allows for the types that pgloader chooses.
func (s shape) postgresDigest(address, table string) []string {
	values := s.list(func(c column) string {
		switch c.kind {
		case "bool":
			return c.name + "::int"
		case "timestamp":
			return c.name + "::timestamp"
		}
		return c.name
	})
	return psql(address, fmt.Sprintf("select count(*), sum(hash_record_extended(row(%s), 0)) from %s", values, table))
}

func filesIntoPostgres(b *bench, verify bool) error {
	const first, next, peer = "CSV into a new PostgreSQL table", "The next cycle into that table", `psql \copy`
	t, s := b.newTrial(), b.shape
	db := t.postgresDatabase("dw")
	t.define(map[string]string{"dw": db}, map[string]string{"land": s.fileLoad("ours") + "}"})
	t.time(first, peer, psql(db, s.createInPostgres("peer"), s.copyFile("peer"))...)
	t.timeWeir(first, "land", 1)
	t.time(next, peer, psql(db, s.copyFile("peer"))...)
	t.timeWeir(next, "land", 2)
	if verify {
		t.same(s.postgresDigest(db, "peer"), s.postgresDigest(db, "ours"))
	}
	return t.end()
}

// fillSource fills a table as a source would have it: with its hint bits set, so that its first reader does not pay for
// them.
func (t *trial) fillSource(address, table string) {
	t.run(psql(address, t.shape.createInPostgres(table), t.shape.copyFile(table), "vacuum analyze "+table)...)
}

const copyTable = "load: {from: {connection: %s, table: source}, to: {connection: dw, table: ours}}"

func postgresToPostgres(b *bench, verify bool) error {
	const work = "PostgreSQL to PostgreSQL"
	t, s := b.newTrial(), b.shape
	from := t.postgresDatabase("from")
	to := t.postgresDatabase("to")
	t.fillSource(from, "source")
	t.define(map[string]string{"from": from, "dw": to}, map[string]string{"copy": fmt.Sprintf(copyTable, "from")})
	for _, format := range []string{"text", "binary"} {
		const pipe = `psql -Xq -d "$1" -c "copy source to stdout (format $3)" | psql -Xq -v ON_ERROR_STOP=1 -d "$2" ` +
			`-c "$4" -c "copy piped_$3 from stdin (format $3)"`
		t.time(work, format+" COPY pipe", "sh", "-c", pipe, "sh", from, to, format, s.createInPostgres("piped_"+format))
	}
	t.timeWeir(work, "copy", 1)
	if verify {
		t.same(s.postgresDigest(from, "source"), s.postgresDigest(to, "ours"),
			s.postgresDigest(to, "piped_text"), s.postgresDigest(to, "piped_binary"))
	}
	return t.end()
}

func insidePostgres(b *bench, verify bool) error {
	const copying, replacing = "One table into another", "Replacing that, with a rollback copy"
	t, s := b.newTrial(), b.shape
	db := t.postgresDatabase("dw")
	t.fillSource(db, "source")
	t.define(map[string]string{"dw": db}, map[string]string{
		"copy": fmt.Sprintf(copyTable, "dw"), "replace": s.fileLoad("ours") + ", mode: replace}",
	})
	t.time(copying, "create table as", psql(db, "create table peer as select * from source")...)
	t.timeWeir(copying, "copy", 1)
	if verify {
		t.same(s.postgresDigest(db, "peer"), s.postgresDigest(db, "ours"))
	}
	t.time(replacing, `delete and \copy`, psql(db, "begin", "delete from peer", s.copyFile("peer"), "commit")...)
	t.timeWeir(replacing, "replace", 1)
	if verify {
		t.same(s.postgresDigest(db, "peer"), s.postgresDigest(db, "ours"))
	}
	return t.end()
}
