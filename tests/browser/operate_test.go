package browser

import (
	"fmt"
	"strings"
	"testing"
)

const hostile = `<img src=x onerror=alert(1)>"'&amp;`

const nightProject = `
name: night
connections: {dw: "sqlite:dw.db"}
groups:
  sales:
    schedule: {cron: "0 2 1 1 *"}
    params:
      region: {type: int, default: 551}
      label: {type: text, default: plain}
      strict: {type: bool, default: false}
    steps:
      - name: land
        layer: interface
        load:
          from: {file: sales.csv}
          to: {connection: dw, table: sales}
          mode: replace
          columns: {id: int, buyer: text}
          max_rejects: 500
      - name: watched
        layer: interface
        sql: {connection: dw, run: "create table if not exists watched as select id, buyer from sales", undo: "drop table watched"}
      - name: screen
        layer: warehouse
        match:
          from: {connection: dw, table: sales, id: id, fields: [buyer]}
          against: {connection: dw, table: watched, id: id}
          on: [buyer]
          to: {connection: dw, table: hits}
      - name: send
        layer: mart
        shell: "echo sending {{params.label}}; test -e mended || { echo no route to the bank; exit 1; }"
  follow:
    needs: [sales]
    steps: [{name: wait, shell: "echo first words; until test -e more; do sleep 0.1; done; echo later words; sleep 600"}]
  ticks:
    cycle: 5 minutes
    steps: [{name: tick, shell: "true"}]
  remote:
    cycle: month
    steps: [{name: fetch, host: etl1, shell: "true"}]
`

func night(t *testing.T) *project {
	rows := "id,buyer\n0,\"" + strings.ReplaceAll(hostile, `"`, `""`) + "\"\n<script>alert(2)</script>,bad\n"
	for i := 1; i <= 120; i++ {
		rows += fmt.Sprintf("%d,buyer %d\nx%[1]d,bad\n", i, i)
	}
	return newProject(t, map[string]string{"weir.yaml": nightProject, "sales.csv": rows}).serve()
}

// comes waits for a text without reloading the page.
func (b *tab) comes(text string) {
	b.t.Helper()
	evaluate[bool](b, `new Promise((found) => setInterval(() => document.body.innerText.includes(%s) && found(true), 100))`, text)
}

func (b *tab) lacks(selector string) {
	b.t.Helper()
	if evaluate[bool](b, `document.querySelector(%s) !== null`, selector) {
		b.complain("the page has %s", selector)
	}
}

func (b *tab) pick(action string) {
	b.t.Helper()
	b.click(".page-head .menu summary")
	b.follow(".page-head .menu [href$=" + action + "]")
}

func TestAnOperatorsNight(t *testing.T) {
	t.Parallel()
	const run, markup = "/runs/sales/2026-11-30", "main img, main script"
	p := night(t)
	b := p.signIn("night-shift", "operator")
	b.press("Runs")
	b.press("sales")
	b.sees("No runs yet")
	b.press("Start")
	b.fill("[name=cycle]", "2026-11-31")
	b.press("Preview")
	b.sees("2026-11-31")
	b.lacks("[name=previewed]")
	b.fill("[name=cycle]", "2026-11-30")
	b.fill("[name='param.label']", hostile)
	b.press("Preview")
	b.sees("sales/2026-11-30 will be created, with 4 steps", "region = 551")
	b.check("start")
	b.press("Start the run")
	b.comes("Retry")
	b.sees("sending "+hostile, "no route to the bank", "loaded 121 and rejected 121")
	b.lacks(markup)
	b.check("run-failed")

	b.follow(`[data-step="land"] a`)
	b.sees("<script>alert(2)</script>")
	b.check("step-load")
	b.press("See all 121")
	b.lacks(markup)
	b.check("rejects")
	b.press("Next")
	b.sees("x120")
	b.open(run)
	b.press("Results")
	b.sees(hostile, "buyer 99")
	b.lacks(markup)
	b.check("matches")
	b.press("Next")
	b.sees("buyer 100", "buyer 120")

	b.open("/groups/follow/start?cycle=2026-11-30")
	b.press("Start the run")
	b.sees("Waits for sales/2026-11-30 (failed)")
	b.press("See sales/2026-11-30")
	p.write("mended", "")
	b.press("Retry")
	b.sees("will go on, with 1 step")
	b.press("Start the run")
	b.comes("Certificate")

	b.open("/runs/follow/2026-11-30/steps/wait")
	b.comes("first words")
	p.write("more", "")
	b.comes("later words")
	b.press("Stop")
	b.fill("[name=note]", hostile)
	b.press("Stop the step")
	b.comes("Restart")

	b.open(run + "/rerun")
	b.sees("4 steps will be done again", "1 other run will be done again", "have no undo")
	b.check("rerun")
	p.weir("delete", "follow/2026-11-30", "--yes")
	p.weir("rerun", "sales/2026-11-30/send", "--yes")
	b.press("Rerun the run")
	b.sees("has changed since the preview, so nothing was done")

	b.open("/logs/steps?q=NO+ROUTE")
	b.sees("sales/2026-11-30/send", "no route to the bank")
	b.check("logs-steps")
	b.open("/logs/ledgers?group=follow&q=onerror")
	b.sees(hostile, "night-shift")
	b.lacks(markup)
	b.check("logs-ledgers")
	b.press("Results")
	b.sees("Nothing found")
	b.press("Logs")
	b.check("logs-results")

	viewer := p.signIn("visitor", "viewer")
	viewer.open(run)
	viewer.lacks(".page-head .menu, [href$=rerun]")
	viewer.open(run + "/steps/screen/matches")
	viewer.sees("Only an operator or an auditor")
	viewer.lacks("main table")
}

func TestBackfillingPausingAndSkipping(t *testing.T) {
	t.Parallel()
	p := night(t)
	b := p.signIn("night-shift", "operator")
	b.open("/groups/ticks/backfill")
	b.fill("[name=from]", "2026-11-30T23:40")
	b.fill("[name=to]", "2026-12-01T00:10")
	b.press("Preview")
	b.sees("7 runs will be created")
	b.check("backfill")
	b.press("Start the backfill")
	b.awaits("7 of 7 cycles started")
	b.check("group")

	b.open("/groups/sales")
	b.press("Pause")
	b.check("pause")
	b.press("Pause the schedule")
	b.sees("Paused by night-shift")
	p.try("backfill", "sales", "--from", "2026-11-29", "--to", "2026-11-30")
	p.weir("run", "remote")
	b.press("Runs")
	b.sees("Every 5 minutes", "Every day", "Every month", "paused")
	b.check("grid")
	b.press("Failed")
	b.lacks("[href='/groups/ticks']")
	b.follow(".cell.failed")
	b.follow(`[data-step="send"] a`)
	b.pick("skip")
	b.fill("[name=note]", "The bank is closed")
	b.press("Skip the step")
	b.awaits("skipped by night-shift: The bank is closed")

	b.open("/runs/sales/2026-11-30")
	b.awaits("Retry")
	b.pick("rollback")
	b.sees("3 steps will be rolled back", "screen, watched, land")
	b.press("Roll back the run")
	b.awaits("Restart")
	if left := p.weir("query", "dw", "select distinct etl_cycle from sales"); strings.Contains(left, "2026-11-30") {
		t.Errorf("the rollback left %s", left)
	}
	b.pick("delete")
	b.check("delete")
	b.press("Delete the run")
	b.sees("sales/2026-11-30 was deleted.")
	b.press("Resume")
	b.press("Resume the schedule")
	b.sees("The schedule is resumed.")
	b.open("/runs/sales/2026-11-30")
	b.sees("Start afresh", "Deleted by night-shift", "it left no rows")
	b.check("deleted")
	b.open("/runs/sales/2026-11-30/ledger")
	b.sees("deleted", "night-shift")
	b.check("ledger")

	b.press("Workers")
	b.sees("No workers")
	worker := p.command("worker", "--host", "etl1", "--url", p.url)
	worker.Env = append(worker.Env, "WEIR_TOKEN="+p.weir("token", "create", "etl1", "--role", "worker"))
	if err := worker.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = worker.Process.Kill() // it may have ended
		_ = worker.Wait()
	})
	b.awaits("alive")
	b.check("workers")
}

func TestLongNamesFitAPhone(t *testing.T) {
	t.Parallel()
	const group, audit = "monthly_revenue_recognition_for_the_eastern_provinces", "reconcile_the_general_ledger_against_the_billing_system"
	const run = "/runs/" + group + "/2026-11-30"
	p := newProject(t, map[string]string{"weir.yaml": strings.NewReplacer("daily", group, "name: review", "name: "+audit).Replace(salesProject), "in.csv": badSales})
	p.weir("run", group, "--cycle", "2026-11-30")
	b := p.serve().signIn("desk", "auditor")
	b.adopt(phone)
	for _, path := range []string{run + "/steps/" + audit + "/gate", run + "/steps/" + audit + "/send-back", run, run + "/ledger", "/groups/" + group, "/logs", "/logs/project"} {
		b.open(path)
		if !evaluate[bool](b, `[document.documentElement, ...document.querySelectorAll(".scroll:has(.folding)")].every((e) => e.scrollWidth <= e.clientWidth)`) {
			b.complain("the page, or a list on it, is wider than the screen")
		}
	}
}
