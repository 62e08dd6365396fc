package replicate

import (
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

func TestEntriesPickTablesAndColumns(t *testing.T) {
	source := listing{
		{Name: "staff", Columns: []string{"id", "Password", "address"}},
		{Name: "address", Columns: []string{"id"}},
		{Name: `"Log [old]"`, Columns: []string{"a.b", "c"}},
		{Name: "in/out", Columns: []string{"id"}},
		{Name: "sales.staff", Columns: []string{"id", "password"}},
		{Name: "recent", View: true, Columns: []string{"id"}},
	}
	for _, test := range []struct{ tables, exclude, want string }{
		{"*", "", `staff(id Password address) address(id) "Log [old]"(a.b c) in/out(id)`},
		{"public.a*|sales.*|recent", "", "address(id) sales.staff(id password) recent(id)"},
		{"*.staff", "STAFF.password", "staff(id address) sales.staff(id)"},
		{"*.staff", "public.staff.pass*", "staff(id address) sales.staff(id password)"},
		{"*.staff", "sales.staff", "staff(id Password address)"},
		{"*.*", "staff|log*|in*", "address(id)"},
		{"staff|address", "*.address", "staff(id Password) address(id)"},
		{`"Log [old]"`, `log [old]."a.b"`, `"Log [old]"(c)`},
		{`"log [old]"`, "", ""},
	} {
		r := &Replicate{
			From: Schema{Connection: "shop", Tables: strings.Split(test.tables, "|"), Exclude: strings.Split(test.exclude, "|")},
		}
		var got []string
		for _, table := range source {
			columns := slices.Clone(table.Columns)
			for _, exclusion := range r.exclusions(table.Name) {
				columns = slices.DeleteFunc(columns, func(name string) bool { return loadspec.Matches(exclusion.Column, name) })
			}
			if r.picks(table) {
				got = append(got, table.Name+"("+strings.Join(columns, " ")+")")
			}
		}
		if got := strings.Join(got, " "); got != test.want {
			t.Errorf("tables %s, exclude %s: got %s, want %s", test.tables, test.exclude, got, test.want)
		}
	}
}

func TestEachTableKeepsAStepOfItsOwn(t *testing.T) {
	r := &Replicate{From: Schema{Connection: "shop", Tables: []string{"*"}}}
	long := strings.Repeat("x", 60)
	found := listing{{Name: "order_items"}, {Name: "checks"}, {Name: long + "1"}, {Name: long + "2"}, {Name: "表"}}
	before := &Replicate{From: r.From, Tables: r.choose(found, &Replicate{}, roomAfter("copy"))}
	// The new table is listed first, and its name would make the same step.
	after := r.choose(slices.Concat(listing{{Name: "Order Items"}}, found), before, roomAfter("copy"))
	steps := map[string]bool{"checks": true}
	for _, table := range after {
		if err := spec.CheckName("copy." + table.Step + ".checks"); err != nil || steps[strings.ToLower(table.Step)] {
			t.Errorf("%s has the step %s: %v", table.Name, table.Step, err)
		}
		steps[strings.ToLower(table.Step)] = true
		kept := slices.ContainsFunc(before.Tables, func(old Table) bool { return old.Name == table.Name && old.Step == table.Step })
		if isNew := table.Name == "Order Items"; kept == isNew || table.New != isNew {
			t.Errorf("got %+v, after %+v", table, before.Tables)
		}
	}
}
