package browser

import "testing"

func TestTheDemo(t *testing.T) {
	t.Parallel()
	p := newProject(t, nil)
	p.weir("demo")
	watchTheDemosRun(p.serve())
	decideTheDemosGate(p)
	previewACorrection(p)
}

func watchTheDemosRun(p *project) {
	b := p.signIn("night-shift", "operator")
	b.press("Runs")
	b.follow(".cycles .cell.waiting")
	b.sees("daily/2026-12-01", "Open the gate")
	b.checkAs("run-demo", phone, wide)
	b.adopt(look{scheme: "light", width: wide.width, height: 860})
	b.illustrate("run")
	b.open("/runs/daily/2026-11-29/timeline")
	b.check("timeline")
}

func previewACorrection(p *project) {
	const page = "/runs/daily/2026-11-29/steps/land_subscribers/rerun"
	b := p.signIn("day-shift", "operator")
	b.open(page)
	b.sees("was sealed by auditor", "reopen monthly/2026-11")
	p.weir("reopen", "monthly/2026-11", "--as", "auditor", "--note", "A correction has come")
	b.open(page)
	b.sees("These approvals will no longer count")
}

func decideTheDemosGate(p *project) {
	b := newTab(p.t, p.url)
	b.open(p.weir("console", "--as", "auditor"))
	b.sees("Waiting for you", "Bengbu is 782")
	b.checkAs("inbox", phone, wide)

	b.press("Customers gate")
	b.sees("1 of 2 checks failed", "allowed: 806.55 to 891.45", "-7.89% !", "Rows at each step on the way", "5,104")
	b.checkAs("gate", phone, wide)
	b.inView(".troubled")
	b.inView(".decide")
	b.illustrate("gate")
	b.adopt(phone)
	b.inView(".troubled .chart")
	b.adopt(wide)

	b.press("Send back")
	b.follow(`[data-step="land_subscribers"] a`)
	b.sees("steps in daily/2026-12-01", "Send back to land_subscribers")
	b.checkAs("send-back", phone, wide)

	b.open("/runs/daily/2026-11-29/steps/interface_gate/gate")
	b.sees("What changed since attempt 1", "Wuhu is missing", "Approved by auditor (unverified)")
	b.check("gate-decided")
	b.press("Audits")
	b.sees("Daily", "Monthly", "Bengbu", "Finance")
	b.check("audits")
	b.fill("[name=status]", "waiting")
	b.press("Filter")
	if audits := b.text("div.branch .name"); audits != "Customers gate daily/2026-12-01" {
		p.t.Errorf("the audits that wait are %q", audits)
	}

	b.press("Customers gate")
	b.fill("[name=note]", "The suspensions are real")
	b.press("Approve")
	b.sees("You approved this data", "Approved by auditor (unverified)")
}
