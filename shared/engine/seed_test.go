package engine_test

import (
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/store"
	"github.com/weir-etl/weir/tests/skip"
)

var (
	seedProject = flag.String("seed-project", "", "the `folder` of a project for TestSeedAProject")
	seedGroups  = flag.Int("seed-groups", 0, "how many groups it has, named from g0")
)

// TestSeedAProject serves scripts/bench. It gives each group a hundred runs like g0/2026-11-30, and before it.
func TestSeedAProject(t *testing.T) {
	if *seedProject == "" {
		skip.Inapplicable(t, "it is a benchmark, which make bench runs")
	}
	runtime, err := local.Open(t.Context(), local.Options{Dir: *seedProject, Env: "default"})
	if err != nil {
		t.Fatal(err)
	}
	defer runtime.Close()
	model := jobs.RunID{Group: "g0", Cycle: "2026-11-30"}
	seedSQLite(t, filepath.Join(*seedProject, ".weir", "state", "default", "state.db"), func(write func(...store.Write) error) {
		for i := range *seedGroups {
			if err := runtime.Engine.CopyHistory(t.Context(), model, jobs.RunID{Group: fmt.Sprint("g", i), Cycle: model.Cycle}, 100, write); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// TestSeedAYear serves scripts/bench too. It gives each group the rest of the year that its run of 2026-12-31 ends.
func TestSeedAYear(t *testing.T) {
	if *seedProject == "" {
		skip.Inapplicable(t, "it is a benchmark, which make bench runs")
	}
	runtime, err := local.Open(t.Context(), local.Options{Dir: *seedProject, Env: "default"})
	if err != nil {
		t.Fatal(err)
	}
	defer runtime.Close()
	seedSQLite(t, filepath.Join(*seedProject, ".weir", "state", "default", "state.db"), func(write func(...store.Write) error) {
		for i := range *seedGroups {
			model := jobs.RunID{Group: fmt.Sprint("g", i), Cycle: "2026-12-31"}
			if err := runtime.Engine.CopyExactly(t.Context(), model, 364, write); err != nil {
				t.Fatal(err)
			}
		}
	})
}

// seedSQLite makes all the writes in one transaction, in a tenth of the time that the store's own commits would take.
func seedSQLite(t testing.TB, path string, seed func(write func(...store.Write) error)) {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := sql.Open("sqlite3", "file:"+path+"?_pragma=cache_size(-64000)")
	must(err)
	tx, err := db.Begin()
	must(err)
	insert, err := tx.Prepare("insert into items values (?, ?, 'seeded', ?)")
	must(err)
	seed(func(writes ...store.Write) (err error) {
		for _, write := range writes {
			if write.Value != nil && err == nil {
				_, err = insert.Exec(write.Key.Partition, write.Key.Sort, write.Value)
			}
		}
		return err
	})
	must(errors.Join(insert.Close(), tx.Commit(), db.Close()))
}
