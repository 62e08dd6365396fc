package sqlserver_test

import (
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlserver"
	"github.com/weir-etl/weir/shared/warehouse/warehousetest"
	"github.com/weir-etl/weir/tests/services/vendors"
)

var quirks = warehousetest.Quirks{
	UnplacedFaults: true,
	Endless:        "insert into t values (1); waitfor delay '01:00'",
	Upkeep:         "truncate table spare",
	Begin:          "begin transaction",
	Numbered:       "id int identity primary key",
	Computed:       "b as a",
	Doubler:        "create function doubled(@n int) returns int as begin return 2 * @n end",
	LateSnapshot:   true, UnnamedRow: true, FailureEndsTransaction: true,
}

func TestConformance(t *testing.T) {
	warehousetest.Run(t, quirks, func(t *testing.T) warehouse.Database {
		db, err := sqlserver.Open(t.Context(), vendors.SQLServer(t), "")
		if err != nil {
			t.Fatal(err)
		}
		return db
	})
}

func TestWithoutAServer(t *testing.T) { warehousetest.Unreachable(t, "sqlserver", sqlserver.Open) }
