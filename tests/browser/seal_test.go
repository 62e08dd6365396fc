package browser

import "testing"

const booksProject = `name: books
four_eyes: false
connections: {dw: "sqlite:dw.db"}
groups:
  daily:
    schedule: {cron: "0 2 * * *", from: 2026-12-01, until: 2026-12-02}
    steps:
      - name: land
        load:
          from: {file: in.csv}
          to: {connection: dw, table: charges}
          columns: {region: text, amount: "decimal(9,2)"}
          totals: [amount]
  monthly:
    cycle: month
    needs: [daily]
    steps:
      - name: review
        audit:
          connection: dw
          table: charges
          checks: [{not_null: [amount]}]
          reports: [{name: charges, value: sum(amount), rows: [region]}]
`

func TestSealingReopeningAndRestating(t *testing.T) {
	t.Parallel()
	const month, day = "/runs/monthly/2026-11", "/runs/daily/2026-11-30"
	p := newProject(t, map[string]string{"weir.yaml": booksProject, "in.csv": "region,amount\nNorth,1200.50\nSouth,80\n"})
	p.weir("run", "daily", "--cycle", "2026-11-30")
	p.weir("run", "monthly", "--cycle", "2026-11")
	b := p.serve().signIn("desk", "auditor")
	b.open(month)
	b.press("Seal")
	b.fill("[name=note]", "November is closed "+markup)
	b.check("seal-form")
	b.press("Seal the run")
	b.sees("monthly/2026-11 was sealed", "Sealed by desk", "November is closed "+markup, "Last verified")
	b.lacks("main img, body script")
	b.check("run-sealed")
	b.press("Verify the data")
	b.sees("The warehouse as it is now")
	b.check("verdicts")

	operator := p.signIn("night-shift", "operator")
	operator.open(day)
	operator.sees("Sealed by desk, with monthly/2026-11")
	operator.lacks(`a[href$="/rerun"], a[href$="/delete"], a[href$="/reopen"]`)
	operator.open(day + "/rerun")
	operator.sees("was sealed by desk", "reopen monthly/2026-11")
	operator.lacks(`[name=previewed], a[href$="/reopen"]`)
	operator.open("/runs?until=2026-11-30")
	operator.check("grid-sealed")
	operator.follow(`a[title="2026-11-30: succeeded, sealed"]`)

	b.open(month)
	b.press("Reopen")
	b.fill("[name=note]", "The north was overstated")
	b.check("reopen-form")
	b.press("Reopen the run")
	b.sees("Reopened by desk")
	b.check("run-reopened")

	p.write("in.csv", "region,amount\nNorth,200.25\nSouth,80\nWest,5\n")
	p.weir("rerun", "daily/2026-11-30", "--yes")
	b.open(month + "/steps/review/gate")
	b.awaits("Your decision")
	b.sees("Restatement", "The north was overstated", "-1,000.25")
	b.check("gate-restated")
	b.press("Approve")
	b.open(month)
	b.awaits("Verify the data")
}
