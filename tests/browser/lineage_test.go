package browser

import (
	"strings"
	"testing"
)

const layeredProject = `name: layers
four_eyes: false
connections: {dw: "sqlite:dw.db"}
groups:
  daily:
    steps:
      - name: land
        load:
          from: {file: in.csv}
          to: {connection: dw, table: calls}
          columns: {region: text, charge: {type: int, from: Amount, required: true}}
      - {name: review, audit: {connection: dw, table: calls, review: always, checks: [not_null: [charge], row_count: {min: 1}]}}
      - name: revenue
        load:
          from:
            connection: dw
            query: |
              with summed as (select region, count(*) as calls, sum(charge) as fen from main.calls group by region)
              select region, calls, fen / 100.0 as yuan, '<b>' as mark from summed
          to: {connection: dw, table: revenue}
          description: What each region earned.
  monthly:
    cycle: month
    needs: [daily]
    steps:
      - name: statement
        load:
          from: {connection: dw, query: "select r.region, sum(yuan) as yuan, manager from revenue r, areas, staff"}
          to: {connection: dw, table: statements}
`

func TestAGateLeadsToTheTablesBehindItAndTheirSources(t *testing.T) {
	t.Parallel()
	const gate = "daily/2026-11-30/review"
	p := newProject(t, map[string]string{"weir.yaml": layeredProject, "in.csv": "region,Amount\nWuhu,150\n"})
	p.weir("run", "daily", "--cycle", "2026-11-30")
	if text := p.weir("evidence", gate); !strings.Contains(text, "wait behind this gate") || !strings.Contains(text, "monthly: statement") {
		t.Errorf("weir evidence printed:\n%s", text)
	}
	if text := p.weir("evidence", gate, "--json"); !strings.Contains(text, `"behind"`) {
		t.Errorf("no tables wait behind the gate:\n%s", text)
	}
	server := p.serve()
	b := server.signIn("desk", "auditor")
	b.open("/runs/daily/2026-11-30/steps/review/gate")
	b.sees("Tables that wait behind this gate", "daily: revenue", "monthly: statement")
	b.check("gate-behind")
	b.press("statements")
	evaluate[bool](b, `document.querySelectorAll(".lineage details").forEach((d) => d.open = true); true`)
	b.sees("sum(yuan)", "Leads back to the field Amount of in.csv", "fen / 100.0", "sum(charge)", "not_null in daily/review",
		"Weir cannot tell: manager may be a column of areas or staff.", "from revenue r, areas, staff")
	b.check("catalogue-lineage")
	b.open("/catalogue/table?connection=dw&name=main.revenue")
	b.sees("What each region earned.", "count(*)", "'<b>'")

	viewer := server.signIn("guest", "viewer")
	viewer.open("/catalogue/table?connection=dw&name=statements")
	viewer.sees("sum(yuan)", "Weir cannot tell")
	if evaluate[bool](viewer, `document.body.textContent.includes("from revenue r")`) {
		t.Error("a viewer is shown the whole query")
	}

	b.open("/runs/daily/2026-11-30/steps/review/gate")
	b.press("Approve")
	if text := p.weir("evidence", gate, "--json"); strings.Contains(text, `"behind"`) {
		t.Errorf("tables still wait behind an approved gate:\n%s", text)
	}
}
