package catalogue

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

const layers = `
name: p
connections: {dw: "postgres://u@h/dw", same: "postgres://u@h/dw", shop: "mysql://u:${secret:P}@h/shop"}
groups:
  daily:
    steps:
      - name: land
        load:
          from: {file: calls.csv}
          to: {connection: dw, table: public.calls}
          description: One row a call.
          columns:
            region: text
            seconds: {type: int, from: Length, description: How long it took.}
            fen: {type: int, expr: seconds * 2}
            plan_id: {type: int, from: Plan, lookup: {table: raw.plans, key: code, value: id}}
          summary: {by: [region], values: {n: count(*), most: max(fen)}, to: by_region}
        checks: [{not_null: [seconds]}, {range: {column: seconds, min: 0}, enabled: false}, {row_count: {min: 1}}]
      - {name: loose, load: {from: {file: regions.csv}, to: {connection: dw, table: regions}}}
      - {name: people, load: {from: {connection: shop, table: shop.customers}, to: {connection: dw, table: customers}}}
      - {name: all, load: {from: {connection: same, query: 'select * from "Calls"'}, to: {connection: dw, table: copy}}}
      - name: mart
        load:
          from:
            connection: dw
            query: |
              with c as (select * from copy) select name, count(*) as n, sum(fen) as fen, '{{cycle}}' as day
              from c join regions using (region) group by name
          to: {connection: dw, table: mart}
      - {name: script, sql: {connection: dw, run: "insert into scripted (a) select n from mart"}}
      - name: vague
        load:
          from: {connection: dw, query: "select s.a, b, r.* from scripted s, raw.customers r"}
          to: {connection: dw, table: vague}
      - name: screen
        match:
          from: {connection: dw, query: "select id, upper(name) as name from customers", id: id, fields: [name]}
          against: {connection: shop, table: banned, id: id}
          on: [name]
          to: {connection: dw, table: hits}
      - name: merge
        match:
          from: {connection: dw, table: customers, fields: [phone, name]}
          merge: [{connection: shop, table: leads}]
          on: [phone]
          to: {connection: dw, table: everyone}
  monthly:
    needs: [daily]
    steps:
      - {name: roll, load: {from: {connection: dw, query: "select n + 1 as n from rolling"}, to: {connection: dw, table: rolling}}}
      - {name: off, enabled: false, load: {from: {file: a.csv}, to: {connection: dw, table: never}}}
  yearly:
    needs: [monthly]
    steps: [{name: ship, shell: {run: ./ship}}]
`

func parse(t *testing.T) *spec.Project {
	t.Helper()
	project, err := spec.Parse(spec.Files{spec.MainFile: layers}, "")
	if err != nil {
		t.Fatal(err)
	}
	return project
}

func traced(project *spec.Project, table string) *Table {
	return Of(project).Traced(Name{"dw", table})
}

// path writes how a column is made, each hop with its checks, and where they end.
func path(column Column) string {
	made := func(origins []Origin) (text string) {
		for _, origin := range origins {
			text += " " + string(origin.Kind)
			for _, expression := range origin.Expressions {
				text += " `" + expression.Text + "`"
			}
		}
		return text
	}
	text := made(column.Origins)
	for _, hop := range column.Lineage.Hops {
		text += " < " + hop.Input.String() + made(hop.Origins)
		for _, check := range hop.Checks {
			text += " +" + check.Text
		}
	}
	return fmt.Sprint(text[1:], " ", column.Lineage.Sources, strings.Repeat("?", strings.Count(column.Lineage.Summary(), "cannot tell")))
}

func names(table *Table) (all []string) {
	for _, column := range table.Columns {
		all = append(all, column.Name)
	}
	return all
}

func TestEachColumnLeadsBack(t *testing.T) {
	project := parse(t)
	const fen = "public.calls.fen computed `computed as seconds * 2` < public.calls.seconds copy +not_null +range (disabled) [the field Length of calls.csv]"
	for column, want := range map[string]string{
		"mart.fen":         "aggregate `sum(fen)` < copy.fen copy < " + fen,
		"mart.name":        "copy < regions.name copy [the field name of regions.csv]",
		"mart.n":           "aggregate `count(*)` < the table copy rows < the table regions rows < the table public.calls rows [the file regions.csv the file calls.csv]",
		"mart.day":         "constant `'{{cycle}}'` []",
		"by_region.most":   "aggregate `max(fen)` < " + fen,
		"by_region.n":      "aggregate `count(*)` < the table public.calls rows [the file calls.csv]",
		"calls.plan_id":    "computed `looked up in raw.plans, from code to id` < raw.plans.id [the field Plan of calls.csv raw.plans.id]",
		"vague.a":          "copy < scripted.a unknown []?",
		"vague.b":          "unknown []?",
		"hits.source_name": "computed `upper(name)` < customers.name copy < shop.customers.name [shop.customers.name]",
		"hits.matched_on":  "weir []",
		"everyone.name":    "copy < customers.name copy < leads.name < shop.customers.name [leads.name shop.customers.name]",
		"rolling.n":        "computed `n + 1` []",
	} {
		table, name, _ := strings.Cut(column, ".")
		if got := path(*traced(project, table).column(name)); got != want {
			t.Errorf("%s\n got %s\nwant %s", column, got, want)
		}
	}
}

func TestTablesAndTheirColumns(t *testing.T) {
	project := parse(t)
	c, calls, vague := Of(project), traced(project, "calls"), traced(project, "vague")
	for want, got := range map[string]any{
		"[region seconds fen plan_id]":                                                names(traced(project, "copy")),
		"[name n fen day]":                                                            names(traced(project, "mart")),
		"[One row a call. How long it took.]":                                         []string{calls.Description, calls.Columns[1].Description},
		"[{daily land.checks row_count}]":                                             calls.Checks,
		"[the file regions.csv]":                                                      traced(project, "regions").OtherColumns[0].Inputs,
		"[b may be a column of scripted or raw.customers]":                            vague.Columns[1].Origins[0].Doubts,
		"select s.a, b, r.* from scripted s, raw.customers r":                         vague.Columns[1].Origins[0].SQL,
		"[the query takes all the columns of raw.customers, which are not all known]": vague.OtherColumns[0].Doubts,
		"[true true false]": []bool{
			c.key(Name{"same", `"Public".calls`}) == c.key(Name{"dw", "calls"}),
			c.key(Name{"shop", "shop.customers"}) == c.key(Name{"shop", "customers"}),
			c.key(Name{"dw", "raw.customers"}) == c.key(Name{"dw", "customers"}),
		},
		"[{dw rolling monthly [roll]} {  yearly [ship]}]": WrittenAfter(project, "daily"),
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
	vague.WithholdSQL()
	if encoded, err := json.Marshal(vague); err != nil || strings.Contains(string(encoded), "select ") {
		t.Errorf("the SQL is still in %s, %v", encoded, err)
	}
}

func TestAModelHasEveryColumnOfItsQuery(t *testing.T) {
	project := parse(t)
	model := loadspec.Of(project.Groups["daily"].Step("mart"))
	model.Model, model.Mode, model.Columns = true, "scd2", loadspec.Columns{{Name: "fen", Description: "Money."}}
	mart := traced(project, "mart")
	got := fmt.Sprint(names(mart), mart.Columns[2].Origins[0].Kind, " ", mart.Columns[2].Description, mart.Columns[5].Origins[0].Kind)
	if want := "[name n fen day valid_from valid_to]aggregate Money.weir"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// view stands for any step that makes one.
type view struct{ loadspec.Load }

func (*view) Uses() spec.Uses {
	return spec.Uses{Tables: []spec.TableUse{
		{Connection: "dw", SQL: "select * from calls"}, {Connection: "dw", Table: "copy", Writes: true, View: true},
	}}
}

func TestAViewPassesEvenTheStampsOn(t *testing.T) {
	project := parse(t)
	project.Groups["daily"].Step("all").Definition = &view{}
	table := traced(project, "copy")
	if got, want := path(*table.column("etl_cycle")), "copy < public.calls.etl_cycle weir []"; !table.View || got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
