package export_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/weir-etl/weir/shared/formats/formatstest"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

func openParquet(t *testing.T, site *stepstest.Site, name string) *parquet.File {
	content := folder(t, site).Get(name)
	file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
	formatstest.Must(t, err)
	return file
}

func TestParquetHasTheSourcesTypesInItsOrder(t *testing.T) {
	site := stepstest.Open(t, "postgres")
	makeCalls(t, site)
	const query = `{from: {connection: dw, query: "select id::int, charge, %s as total, day, day as shown, now() as at, ` +
		`day::timestamp as local, '{}'::json as extra, 1200::numeric(2,-2) as round, 0.001::numeric(2,4) as tiny from calls"}, to: {file: a.parquet, compression: zstd}, ` +
		`columns: {id: {}, charge: {}, total: {}, day: {}, shown: {format: DD/MM/YYYY}, at: {}, local: {}, extra: {}, round: {}, tiny: {}}}`
	succeeds(t, site, job(t, fmt.Sprintf(query, "charge * 2"), "30", 1))
	file := openParquet(t, site, "a.parquet")
	var got []string
	for _, field := range file.Schema().Fields() {
		got = append(got, field.Name()+" "+field.Type().String())
	}
	const want = "id INT(64,true); charge DECIMAL(6,2); total DECIMAL(38,9); day DATE; shown STRING; " +
		"at TIMESTAMP(isAdjustedToUTC=true,unit=MICROS); local TIMESTAMP(isAdjustedToUTC=false,unit=MICROS); extra STRING; " +
		"round DECIMAL(4,0); tiny DECIMAL(4,4)"
	if codec := file.Metadata().RowGroups[0].Columns[0].MetaData.Codec; strings.Join(got, "; ") != want || codec.String() != "ZSTD" {
		t.Errorf("the file has %q, in %v", got, codec)
	}
	fails(t, site, job(t, fmt.Sprintf(query, "charge / 7"), "30", 2), "row 1, column total")
}

func TestParquetRefusesValuesThatSQLiteLeavesUntyped(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	site.Exec(t, "create table odd (n bigint)", "insert into odd values (1), ('x')")
	fails(t, site, job(t, `{from: {connection: dw, table: odd}, to: {file: a.parquet}}`, "30", 1), `row 2, column n: "x"`)
	fails(t, site, job(t, `{from: {connection: dw, query: "select 1 + 1 as n"}, to: {file: a.parquet}}`, "30", 1), "has no type")
	folder(t, site).Lists("*.parquet")
}

func TestParquetKeepsLongValuesOutOfItsFooter(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	succeeds(t, site, job(t, `{from: {connection: dw, query: "select hex(zeroblob(500000)) as a"}, to: {file: a.parquet}}`, "30", 1))
	if size := openParquet(t, site, "a.parquet").Size(); size > 100_000 {
		t.Errorf("a million zeros took %d bytes", size)
	}
}

func TestAPartitionHoldsOnlyItsCyclesFiles(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	makeCalls(t, site)
	const to = `to: {file: "t/%s={{cycle}}/{{part}}.parquet", split: {rows: 2}}, allow_empty: true}`
	definition, place := fromCalls+fmt.Sprintf(to, "cycle"), folder(t, site)
	succeeds(t, site, job(t, definition, "29", 1))
	succeeds(t, site, job(t, definition, "30", 1))
	site.Exec(t, "delete from calls")
	succeeds(t, site, job(t, definition, "30", 2))
	place.Lists("t/*/*", "t/cycle=2026-11-29/0001.parquet", "t/cycle=2026-11-29/0002.parquet", "t/cycle=2026-11-30/0001.parquet")
	if file := openParquet(t, site, "t/cycle=2026-11-30/0001.parquet"); file.NumRows() != 0 {
		t.Errorf("the redone partition has %d rows", file.NumRows())
	}

	back := job(t, definition, "29", 2)
	back.Rollback = true
	succeeds(t, site, back)
	place.Lists("t/*/*", "t/cycle=2026-11-30/0001.parquet")
	place.Lists("t/*/.*")
	fails(t, site, job(t, fromCalls+fmt.Sprintf(to, "Day"), "30", 3), "leave day out of columns")
}
