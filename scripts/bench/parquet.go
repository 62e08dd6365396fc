package main

import (
	"strings"
)

// parquetIntoPostgres loads the same rows from Parquet and from CSV in turn. An export makes the Parquet file.
func parquetIntoPostgres(b *bench, verify bool) error {
	t, s := b.newTrial(), b.shape
	db := t.postgresDatabase("dw")
	t.fillSource(db, "source")
	t.define(map[string]string{"dw": db}, map[string]string{
		"send":    "export: {from: {connection: dw, table: source}, to: {file: data.parquet}}",
		"csv":     s.fileLoad("from_csv") + "}",
		"parquet": strings.Replace(s.fileLoad("from_parquet"), dataFile, "data.parquet", 1) + "}",
	})
	t.timeWeir("Export to Parquet", "send", 1)
	for i, into := range []string{"a new PostgreSQL table", "that table's next cycle"} {
		fromCSV := t.timeWeir("CSV into "+into, "csv", i+1)
		t.timeWeir("Parquet into "+into, "parquet", i+1)
		t.record("Parquet into "+into, "Weir, from CSV", fromCSV)
	}
	if verify {
		t.same(s.postgresDigest(db, "from_csv"), s.postgresDigest(db, "from_parquet"))
	}
	return t.end()
}
