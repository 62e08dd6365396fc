package main

import (
	"fmt"
	"strings"
)

const yearsGroups = 100

// yearsProject has daily groups of five steps: two loads with totals, their audit, a summary and a command.
func yearsProject() string {
	const group = `  g@:
    schedule: "30 2 * * *"
    steps:
      - name: land
        load:
          from: {file: calls.csv}
          to: {connection: dw, table: calls_@}
          columns: {id: int, region: text, plan: text, seconds: int, charge: "decimal(8,2)"}
          totals: [seconds, charge]
      - name: land_regions
        load: {from: {file: regions.csv}, to: {connection: dw, table: regions_@}, mode: replace, columns: {region: text}}
      - name: review
        audit:
          connection: dw
          table: calls_@
          where: "etl_cycle = '{{cycle}}'"
          checks: [not_null: [id, region], unique: [id], row_count: {min: 1}]
      - name: summary
        load:
          from: {connection: dw, query: "select region, count(*) as calls from calls_@ where etl_cycle = '{{cycle}}' group by region"}
          to: {connection: dw, table: summary_@}
      - {name: announce, shell: "true"}
`
	project := scaleProject
	for i := range yearsGroups {
		project += strings.ReplaceAll(group, "@", fmt.Sprint(i))
	}
	return project
}

// yearsReport times the report of a year in which every group ran each day, and the definitions changed each week.
func yearsReport(b *bench, _ bool) error {
	t := b.newTrial()
	t.write("calls.csv", "id,region,plan,seconds,charge\n1,north,basic,61,1.10\n2,south,plus,5,0.20\n")
	t.write("regions.csv", "region\nnorth\nsouth\n")
	for week := range 52 {
		t.write("weir.yaml", fmt.Sprintf("# week %d\n%s", week, yearsProject()))
		t.run(t.weir, "apply")
	}
	for i := range yearsGroups {
		t.run(t.weir, "run", fmt.Sprint("g", i), "--cycle", "2026-12-31")
	}
	t.run("go", "-C", workingDir(), "test", "./shared/engine", "-count=1",
		"-run=TestSeedAYear", "-seed-project="+t.folder, fmt.Sprint("-seed-groups=", yearsGroups))
	for _, file := range []string{"year.json", "year.html", "year.xlsx"} {
		t.time("weir report, to "+file, weir,
			t.weir, "report", "--from", "2026-01-01", "--to", "2026-12-31", "--no-data", "--output", file)
	}
	t.time("weir verify year.json", weir, t.weir, "verify", "year.json")
	t.expectPart(`"done": 36500`, t.weir, "verify", "year.json", "--json")
	return t.end()
}
