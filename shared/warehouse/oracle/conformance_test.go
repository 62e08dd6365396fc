package oracle_test

import (
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/oracle"
	"github.com/weir-etl/weir/shared/warehouse/warehousetest"
	"github.com/weir-etl/weir/tests/services/vendors"
)

var quirks = warehousetest.Quirks{
	UnplacedFaults: true,
	Endless:        "begin insert into t values (1); dbms_session.sleep(3600); end;",
	Upkeep:         "truncate table spare",
	Computed:       "b varchar2(4) generated always as (upper(a))",
	Doubler:        "create function doubled(n number) return number as begin return 2 * n; end;",
	Incomparable:   "blob",
	LateSnapshot:   true, TrimsDecimals: true,
}

func TestConformance(t *testing.T) {
	warehousetest.Run(t, quirks, func(t *testing.T) warehouse.Database {
		db, err := oracle.Open(t.Context(), vendors.Oracle(t), "")
		if err != nil {
			t.Fatal(err)
		}
		return db
	})
}

func TestWithoutAServer(t *testing.T) { warehousetest.Unreachable(t, "oracle", oracle.Open) }
