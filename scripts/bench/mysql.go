package main

import (
	"fmt"
	"net/url"
	"path"
	"strings"
)

var mysqlTypes = map[string]string{"int": "bigint", "timestamp": "datetime(6)"}

func mysql(address string, statements ...string) []string {
	parsed, err := url.Parse(address)
	if err != nil {
		parsed = &url.URL{}
	}
	command := []string{"mysql", "--no-defaults", "--batch", "--skip-column-names",
		"--local-infile", "--default-character-set=utf8mb4",
		"--host=" + parsed.Hostname(), "--port=" + parsed.Port(), "--user=" + parsed.User.Username(),
		"--execute=" + strings.Join(statements, ";")}
	if password, given := parsed.User.Password(); given {
		command = append(command, "--password="+password)
	}
	return append(command, path.Base(parsed.Path))
}

// mysqlDigest treats NULL as empty text, since LOAD DATA loads an empty field as that.
func (s shape) mysqlDigest(address, table string) []string {
	values := s.list(func(c column) string { return "coalesce(cast(" + c.name + " as binary), '')" })
	return mysql(address, fmt.Sprintf("select count(*), sum(crc32(concat_ws('|', %s))) from %s", values, table))
}

// throughMySQL loads the data into MySQL, and copies it from there.
func throughMySQL(b *bench, verify bool) error {
	const loading, copying = "CSV into MySQL", "MySQL to PostgreSQL"
	t, s := b.newTrial(), b.shape
	theirs := t.database(b.mysql, "from", mysql)
	ours := t.database(b.mysql, "to", mysql)
	t.define(map[string]string{"dw": ours}, map[string]string{"land": s.fileLoad("ours") + "}"})
	t.time(loading, "LOAD DATA",
		mysql(theirs, fmt.Sprintf("create table source (%s) character set utf8mb4", s.definitions(mysqlTypes)),
			fmt.Sprintf(`load data local infile '%s' into table source character set utf8mb4 fields terminated by ',' `+
				`optionally enclosed by '"' escaped by '' ignore 1 lines`, dataFile))...)
	t.timeWeir(loading, "land", 1)
	if verify {
		t.same(s.mysqlDigest(theirs, "source"), s.mysqlDigest(ours, "ours"))
	}
	t.run(mysql(ours, "drop table ours")...)

	to := t.postgresDatabase("to")
	t.define(map[string]string{"from": theirs, "dw": to}, map[string]string{"copy": fmt.Sprintf(copyTable, "from")})
	t.timeWeir(copying, "copy", 1)
	if t.err != nil || !b.has("pgloader") {
		return t.end()
	}
	t.time(copying, "pgloader", "pgloader", "--quiet", "--root-dir", t.folder, theirs, to)
	if t.err != nil && strings.Contains(t.err.Error(), "Heap exhausted") {
		fmt.Printf("\npgloader ran out of heap on %d %s rows, so Weir's copy is compared only by its count\n",
			b.rows, s.name)
		t.err = nil
		t.expect(fmt.Sprint(b.rows), psql(to, "select count(*) from ours")...)
	} else if verify {
		t.same(s.postgresDigest(to, path.Base(theirs)+".source"), s.postgresDigest(to, "ours"))
	}
	return t.end()
}
