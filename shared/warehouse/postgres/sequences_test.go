package postgres_test

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/postgres"
	"github.com/weir-etl/weir/tests/services"
)

func open(t *testing.T, url string) warehouse.Database {
	t.Helper()
	db, err := postgres.Open(t.Context(), url, "")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

// ask runs statements, and gives the last one's first row.
func ask(t *testing.T, db warehouse.Database, statements ...string) string {
	t.Helper()
	var cells []string
	err := db.Session(t.Context(), nil, func(w warehouse.Writer) error {
		last := len(statements) - 1
		if err := warehouse.ExecAll(t.Context(), w, statements[:last]...); err != nil {
			return err
		}
		found, err := warehouse.All(t.Context(), w, statements[last])
		cells = firstRow(found)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return strings.Join(cells, "|")
}

func firstRow(found [][]*string) (cells []string) {
	if len(found) > 0 {
		for _, value := range found[0] {
			cells = append(cells, warehouse.Text(value))
		}
	}
	return cells
}

func TestSequences(t *testing.T) {
	db := open(t, services.Postgres(t))
	role := "weir_test_" + strings.ToLower(rand.Text())
	ask(t, db, "create role "+role)
	defer ask(t, db, "drop owned by "+role, "drop role "+role)
	const serial, identity = "create table t (id bigserial, n int)", "create table t (id int generated always as identity, n int)"
	errUndone := errors.New("rolled back")
	for name, c := range map[string]struct {
		setup        []string
		loaded, next string
		asRole       bool
		end          error
		warning      string
	}{
		"identity":    {setup: []string{identity}, loaded: "2", next: "3"},
		"first value": {setup: []string{serial}, loaded: "1", next: "2"},
		"far":         {setup: []string{serial}, loaded: "9000000000000", next: "9000000000001"},
		"ahead":       {setup: []string{serial, "select setval('t_id_seq', 100)"}, loaded: "2", next: "101"},
		"below":       {setup: []string{serial}, loaded: "-5", next: "1"},
		"rolled back": {setup: []string{serial}, loaded: "2", next: "1", end: errUndone},
		"downwards": {
			setup:  []string{`create sequence "Down" increment -10`, `create table t (id numeric default nextval('"Down"'), n int)`},
			loaded: "-25", next: "-31",
		},
		"usage":         {setup: []string{serial, "grant usage on t_id_seq to " + role}, asRole: true, loaded: "20000", next: "20001"},
		"usage and far": {setup: []string{serial, "grant usage on t_id_seq to " + role}, asRole: true, loaded: "1e9", next: "1", warning: "UPDATE on t_id_seq"},
		"no privilege":  {setup: []string{identity}, asRole: true, loaded: "2", next: "1", warning: "sequence of t.id was not moved"},
	} {
		ask(t, db, append(append([]string{"drop table if exists t"}, c.setup...), "grant all on t to "+role)...)
		var warnings []string
		err := db.Transact(t.Context(), nil, func(tx warehouse.Tx) error {
			statements := []string{"insert into t overriding system value values (" + c.loaded + ", 0)"}
			if c.asRole {
				statements = append(statements, "set local role "+role)
			}
			table, err := tx.Describe(t.Context(), "t")
			if err := errors.Join(err, warehouse.ExecAll(t.Context(), tx, statements...)); err != nil {
				return err
			}
			warnings, err = warehouse.AdvanceSequences(t.Context(), tx, table, table.Columns)
			return errors.Join(err, c.end)
		})
		warning := strings.Join(warnings, "")
		if !errors.Is(err, c.end) || !strings.Contains(warning, c.warning) || c.warning == "" && warning != "" {
			t.Errorf("%s gave %v, and the warning %q", name, err, warning)
		}
		if next := ask(t, db, "insert into t (n) values (1) returning id"); next != c.next {
			t.Errorf("%s: the next id is %s, not %s", name, next, c.next)
		}
	}
}
