package sqlite_test

import (
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlite"
	"github.com/weir-etl/weir/shared/warehouse/warehousetest"
)

var quirks = warehousetest.Quirks{
	Endless:  "insert into t with recursive c(n) as (select 1 union all select n from c) select count(*) from c",
	Upkeep:   "vacuum",
	Begin:    "begin",
	Trigger:  []string{"create trigger g after insert on t begin select 1; end"},
	Numbered: "id integer primary key autoincrement",
	Computed: "b text generated always as (a) stored",
}

func TestConformance(t *testing.T) {
	warehousetest.Run(t, quirks, func(t *testing.T) warehouse.Database {
		db, err := sqlite.Open(t.Context(), "sqlite:new/dw.db", t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		return db
	})
}
