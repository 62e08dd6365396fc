package catalogue

import (
	"fmt"
	"testing"

	"github.com/weir-etl/weir/shared/spec"
	_ "github.com/weir-etl/weir/shared/steps/kinds"
)

const project = `
name: p
connections: {dw: "sqlite:a.db"}
groups:
  g:
    steps:
      - name: land
        layer: interface
        load:
          from: {file: in.csv}
          to: {connection: dw, table: calls}
          columns: {id: {type: int, required: true}, region: {type: text, from: Area, expr: upper(region)}}
          rules: [id > 0]
      - {name: review, audit: {connection: dw, table: calls, checks: [{relationships: {column: region, to: regions, field: code}}]}}
      - {name: sum, sql: {connection: dw, run: "insert into totals select count(*) from CALLS; delete from other"}}
      - name: mend
        for_each: {kind: [x]}
        update: {to: {connection: dw, table: "with_{{params.kind}}"}, rules: [{set: {a: trim(a)}, where: a <> ''}]}
`

func TestBuild(t *testing.T) {
	parsed, err := spec.Parse(spec.Files{spec.MainFile: project}, "")
	if err != nil {
		t.Fatal(err)
	}
	tables := Build(parsed)
	var names, found []string
	for _, table := range tables {
		names = append(names, table.Name)
		if table.Matches("UPPER region") {
			found = append(found, table.Name)
		}
	}
	calls, region := tables[0], tables[0].Columns[1]
	for want, got := range map[string]any{
		"[calls other regions totals with_x]":       names,
		"[{g mend.x set to trim(a) where a <> ''}]": tables[4].Columns[0].Rules,
		"[calls]":   found,
		"interface": calls.Layer,
		"[region text false [{g land from Area; computed as upper(region)}] [{g review relationships}]]": []any{
			region.Name, region.Type, region.Required, region.Rules, region.Checks,
		},
		"[{g land load [mode append from the file in.csv rejects rows unless id > 0 its rows are held until review passes] [] }]": calls.Writers,
		"{g sum sql [] [{dw totals}] }": calls.Readers[1],
	} {
		if fmt.Sprint(got) != want {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}
