package postgres_test

import (
	"errors"
	"path"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/tests/services"
)

func TestNoSettingOfTheDatabaseChangesAValue(t *testing.T) {
	url := services.Postgres(t)
	name, _, _ := strings.Cut(path.Base(url), "?")
	for _, setting := range []string{
		"extra_float_digits = 0", "datestyle = 'German'", "intervalstyle = sql_standard", "timezone = 'Asia/Tokyo'",
		"bytea_output = escape", "client_encoding = latin1", "standard_conforming_strings = off", "array_nulls = off",
		"transform_null_equals = on", "quote_all_identifiers = on", "xmlbinary = hex",
	} {
		ask(t, open(t, url), "alter database "+name+" set "+setting)
	}
	const query = `select 1234567.1234567892::float8::text, date '2026-01-02'::text, interval '1 day 2 hours'::text,
		timestamptz '2026-01-02 23:00Z'::text, (timestamptz '2026-01-02 23:00Z')::date::text, decode('61', 'hex')::text, chr(20013), 'a\n',
		(('{NULL}'::text[])[1] is null)::text, coalesce((null = null)::text, 'unknown'), quote_ident('a'), xmlelement(name a, 'b'::bytea)::text`
	const want = `1234567.1234567892|2026-01-02|1 day 02:00:00|2026-01-02 23:00:00+00|2026-01-02|\x61|中|a\n|true|unknown|a|<a>Yg==</a>`
	expect := func(where, got string) {
		if got != want {
			t.Errorf("in %s\n got %s\nwant %s", where, got, want)
		}
	}
	in := func(where string, reader warehouse.Reader) error {
		found, err := warehouse.All(t.Context(), reader, query)
		expect(where, strings.Join(firstRow(found), "|"))
		return err
	}
	db := open(t, url)
	expect("a session", ask(t, db, query))
	err := errors.Join(
		db.Read(t.Context(), func(reader warehouse.Reader) error { return in("a snapshot", reader) }),
		db.Transact(t.Context(), nil, func(tx warehouse.Tx) error {
			return errors.Join(in("a transaction", tx), warehouse.ExecAll(t.Context(), tx, "set datestyle = German"),
				tx.Inspect(t.Context(), func(reader warehouse.Reader) error { return in("an inspection", reader) }))
		}),
		warehouse.Extract(t.Context(), db, query, func(batches warehouse.Batches) error {
			batch, err := batches.Next()
			var cells []string
			for i := range batches.Columns() {
				cells = append(cells, string(batch.Values[i].Text))
			}
			expect("an extraction", strings.Join(cells, "|"))
			return err
		}))
	if err != nil {
		t.Error(err)
	}
	for _, option := range []string{"timezone=Asia/Shanghai", "TimeZone=Asia/Shanghai", "options=-c%20timezone%3DAsia/Shanghai"} {
		if got := ask(t, open(t, url+"?"+option), "show timezone"); got != "Asia/Shanghai" {
			t.Errorf("with %s the zone is %s", option, got)
		}
	}
}

func TestMoneyIsNotMisread(t *testing.T) {
	db := open(t, services.Postgres(t))
	ask(t, db, "create table t (price money)")
	err := db.Read(t.Context(), func(reader warehouse.Reader) error {
		table, err := reader.Describe(t.Context(), "t")
		for text, fits := range map[string]bool{"12.34": true, "-$1,234.50": true, "(5)": true, "12,34": false, "1.234,56": false, "0.125": false} {
			if refusal := table.Columns[0].Check([]byte(text)); fits != (refusal == nil) {
				t.Errorf("%s gave %v", text, refusal)
			}
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
