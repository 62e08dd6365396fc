package main

import (
	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/shared/jobs"
)

// scene is one command of the demo. Before it, generate.sh makes up the day that generate asks for, and
// the statement byHand is run in the warehouse.
type scene struct {
	story    string
	generate []string
	byHand   string
	command  []string
	want     exit.Code
	// brief leaves out a run's table of steps, and the commands that it suggests.
	brief bool
	// into names a file in the project that takes what the command prints, and output one that the command writes.
	into, output string
}

const (
	demoGate        = "daily/2026-11-29/interface_gate"
	demoCertificate = "certificate.json"
	demoMonth       = "monthly/2026-11"
	demoWarehouse   = "sqlite:warehouse.db"
	demoQuery       = "select max(day) as latest_day from mart_customers"
)

var demoWaiting = jobs.RunID{Group: "daily", Cycle: "2026-12-01"}.Step("customers_gate")

// demoRun is the command that runs a cycle. It names someone other than the reader, who may then approve the run.
func demoRun(group, cycle string) []string {
	return []string{"run", group, "--cycle", cycle, "--as", "operator"}
}

// demoEdit adds 1,000 fen to one row of revenue, or takes it off.
func demoEdit(sign string) string {
	return "update mart_revenue set charge_fen = charge_fen " + sign +
		" 1000 where day = '2026-11-29' and region = 'Wuhu' and plan = 'prepaid'"
}

var scenes = []scene{
	{
		story:    "Clean days pass every gate unattended. The first is a year old, to compare with later.",
		generate: []string{"2025-12-01"}, command: demoRun("daily", "2025-12-01"), brief: true,
	},
	{generate: []string{"2026-11-28"}, command: demoRun("daily", "2026-11-28")},
	{
		story:    "The next day's calls arrive with a region missing. The run stops at its first gate.",
		generate: []string{"2026-11-29", "missing-region"}, command: demoRun("daily", "2026-11-29"),
		want: exit.Waiting, brief: true,
	},
	{story: "The auditor reads the evidence, and sends the data back.", command: []string{"evidence", demoGate}},
	{command: []string{"send-back", demoGate, "--to", "billing.calls", "--note", "Wuhu is missing", "--as", "auditor"}},
	{
		story: "Billing exports its calls again. Every region is in, but a few callers are not yet on the " +
			"subscriber list.",
		generate: []string{"2026-11-29", "unknown-subscribers"}, command: demoRun("daily", "2026-11-29"),
		want: exit.Waiting, brief: true,
	},
	{
		story:   "The auditor accepts that, and the run goes on.",
		command: []string{"approve", demoGate, "--note", "New subscribers; billing confirms them", "--as", "auditor"},
	},
	{command: demoRun("daily", "2026-11-29"), brief: true},
	{
		story:   "The month's statements, one for each region, wait until its last day is in.",
		command: demoRun("monthly", "2026-11"), want: exit.Waiting, brief: true,
	},
	{generate: []string{"2026-11-30"}, command: demoRun("daily", "2026-11-30"), brief: true},
	{command: demoRun("monthly", "2026-11"), brief: true},
	{
		story: "On 1 December, one region loses 8% of its active subscribers. " +
			"The total hides it; the check by region does not.",
		generate: []string{"2026-12-01", "regional-fall"}, command: demoRun("daily", "2026-12-01"),
		want: exit.Waiting, brief: true,
	},
	{command: []string{"evidence", demoWaiting.String()}},
	{
		story:   "Until someone approves those rows, they are held, and readers do not see them.",
		command: []string{"query", "dw", demoQuery},
	},
	{story: "The auditor can read the table as the gate would leave it.", command: []string{
		"query", demoWaiting.String(), demoQuery,
	}},
	{story: "The audit tree shows where everything stands, by frequency, business and layer.",
		command: []string{"status"}},
	{
		story:   "A signed certificate proves what was loaded and checked, and who decided what.",
		command: []string{"certificate", "daily/2026-11-29"}, into: demoCertificate,
	},
	{command: []string{"verify", demoCertificate}},
	{
		story:   "The auditor closes the books on November. The seal locks the month and its days.",
		command: []string{"seal", demoMonth, "--note", "November is closed", "--as", "auditor"},
	},
	{command: []string{"rerun", "daily/2026-11-29", "--yes"}, want: exit.Failed},
	{
		story:   "Someone with the database's password takes 1,000 fen off a signed-off figure. That shows.",
		byHand:  demoEdit("-"),
		command: []string{"verify", demoCertificate, "--data"}, want: exit.Failed,
	},
	{
		story:   "The figure is put back, and the auditor writes the quarter's report. The demo has run few of its days.",
		byHand:  demoEdit("+"),
		command: []string{"report", "--from", "2026-10-01", "--to", "2026-12-31"}, output: "q4.html",
	},
}
