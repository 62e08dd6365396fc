// Package histories takes random pipelines through random corrections, decisions, reruns, rollbacks and crashes, with
// real rows, and compares the warehouse with a model of one clean pass over the final inputs.
package histories

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/weir-etl/weir/tests/services"
)

// onPostgres is the share of seeds that run on PostgreSQL: one in so many. The others run on SQLite.
const onPostgres = 10

func TestHistories(t *testing.T) {
	first := setting(t, "SEED", 1)
	for i := range setting(t, "HISTORIES", 300) {
		t.Run(fmt.Sprint(first+i), func(t *testing.T) {
			t.Parallel()
			play(t, first+i)
		})
	}
}

func play(t *testing.T, seed uint64) {
	open := newSQLite
	if seed%onPostgres == 0 {
		open = services.Postgres
	}
	w := newWorld(t, seed, open(t))
	w.wander()
	w.checkDigests()
	w.finish()
	w.checkTables(w.steps(), len(w.days))
	w.checkDigests()
	w.unwind()
	w.checkDigests()
}

// newSQLite keeps a connection open, since the last one to close would write the journal out after every transaction.
func newSQLite(t testing.TB) string {
	path := filepath.Join(t.TempDir(), "warehouse.db")
	idle, err := sqlite3.Open(path)
	if err == nil {
		t.Cleanup(func() { idle.Close() })
		err = idle.Exec("pragma journal_mode = wal; select count(*) from sqlite_schema")
	}
	if err != nil {
		t.Fatal(err)
	}
	return "sqlite:" + path
}

func setting(t *testing.T, name string, otherwise uint64) uint64 {
	text := os.Getenv(name)
	if text == "" {
		return otherwise
	}
	value, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		t.Fatalf("%s must be a whole number: %v", name, err)
	}
	return value
}
