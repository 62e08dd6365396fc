package postgres_test

import (
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/postgres"
	"github.com/weir-etl/weir/shared/warehouse/warehousetest"
	"github.com/weir-etl/weir/tests/services"
)

var quirks = warehousetest.Quirks{
	Endless:  "insert into t with recursive c(n) as (select 1 union all select n from c) select count(*) from c",
	Upkeep:   "vacuum",
	Begin:    "begin",
	Numbered: "id serial primary key",
	Computed: "b text generated always as (a) stored",
	Trigger: []string{
		"create function f() returns trigger language plpgsql as 'begin return new; end'",
		"create trigger g before insert on t for each row execute function f()",
	},
	Doubler: "create function doubled(n int) returns int language sql return 2 * n",
}

func TestConformance(t *testing.T) {
	warehousetest.Run(t, quirks, func(t *testing.T) warehouse.Database {
		db, err := postgres.Open(t.Context(), services.Postgres(t), "")
		if err != nil {
			t.Fatal(err)
		}
		return db
	})
}

func TestBadURLShowsNoPassword(t *testing.T) {
	for _, url := range []string{"postgres://u:hush/hush@127.0.0.1/db", "postgres://u:hush%zz@127.0.0.1/db", "postgres://u:a@hush@127.0.0.1/db"} {
		if _, err := postgres.Open(t.Context(), url, ""); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}
