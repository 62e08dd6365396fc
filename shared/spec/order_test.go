package spec_test

import (
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
)

func TestModelsWaitForWhatTheyRead(t *testing.T) {
	project, err := spec.Parse(spec.Files{
		spec.MainFile: `
name: p
connections: {dw: "postgres://db/dw"}
groups:
  daily:
    steps:
      - {name: land, load: {from: {file: a.csv}, to: {connection: dw, table: raw.orders}}}
      - {name: gate, audit: {connection: dw, table: raw.orders, checks: [not_null: [id]]}}
      - {name: plans, needs: [], load: {from: {file: b.csv}, to: {connection: dw, table: plans}}}
      - name: m
        needs: []
        models:
          connection: dw
          files: "*.sql"
          settings:
            stg: {layer: model, checks: [unique: [id]]}
            orders: {checks: [relationships: {column: plan, to: priced, field: plan}]}
            constant: {layer: mart}
            last: {needs: [constant, plans]}
      - {name: after, shell: "true"}
`,
		"stg.sql":      "select * from raw.orders -- not from last",
		"orders.sql":   "with stg as (select * from public.STG) select * from stg",
		"priced.sql":   "select * from plans",
		"other.sql":    "select * from analytics.priced",
		"constant.sql": "select 1 as n",
		"last.sql":     "select 'from orders' as n",
	}, "")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, step := range project.Groups["daily"].Steps[3:] {
		got = append(got, step.Name+": "+strings.Join(step.Needs, " "))
	}
	equal(t, "the needs", strings.Join(got, "\n"), `m.stg: land gate
m.stg.checks: m.stg
m.constant: m.stg.checks
m.last: m.constant plans
m.orders: m.stg.checks
m.priced: plans
m.orders.checks: m.orders m.priced
m.other: m.priced
after: m.constant m.last m.orders.checks m.other`)
}
