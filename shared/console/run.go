package console

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/console/graph"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// runHead is the top of each of a run's tabs, for the template "run-head".
type runHead struct {
	queries.RunStatus
	ID      jobs.RunID
	Tab     string
	Actions []operatorAction
}

func (h runHead) Path() string { return runPath(h.ID.String()) }

// Refresh is the seconds between looks, or zero once only a person can change the run.
func (h runHead) Refresh() int {
	switch {
	case h.Active:
		return 2
	case h.Status == state.Pending || h.Status == state.Waiting:
		return 10
	}
	return 0
}

func readRunHead(v *visit, tab string) (head runHead, err error) {
	head = runHead{ID: v.run(), Tab: tab}
	if head.RunStatus, err = api.GetRun.Call(v.ctx, v.api, api.Run(head.ID)); err == nil {
		head.Actions = append(sealActions(v.caller, head.RunStatus), actionsOn(v.caller, head.RunStatus, nil)...)
	}
	return head, err
}

// stepLine is a step as the run's page lists it.
type stepLine struct {
	queries.StepStatus
	Run string
	// Log holds the last lines of one that runs or has failed.
	Log string
}

// Detail is what is most worth saying of the step.
func (s stepLine) Detail() string {
	switch progress := s.Progress; {
	case progress != nil && progress.TotalBytes > 0:
		return fmt.Sprintf("%s rows so far, %d%% of the input", humanize.Comma(progress.Rows),
			100*progress.Bytes/progress.TotalBytes)
	case progress != nil:
		return humanize.Comma(progress.Rows) + " rows so far"
	case s.Reason != "":
		return s.Reason
	}
	return s.Summary
}

// Took counts on while the step runs.
func (s stepLine) Took() string {
	if s.Status == state.Running {
		return took(s.Started, time.Now())
	}
	return took(s.Started, s.Ended)
}

func unpublished(hold *jobs.Hold) bool { return hold != nil && hold.Published.IsZero() }

type runView struct {
	runHead
	Graph graph.Graph
	// Notable steps have failed, run, or wait at a gate.
	Notable []stepLine
	Lines   []stepLine
	Counts  []statusCount
	Only    state.Status
	Pager   pager
	Rows    jobs.RowCounts
	// Unpublished counts the loaded rows that are held or discarded.
	Unpublished int64
	Held        evidence.Batches
	Exceptions  exceptionList
}

type statusCount struct {
	Status state.Status
	Count  int
}

const (
	stepsPerPage = 100
	notableSteps = 3
	notableLines = 12
)

func runPage(v *visit) error {
	head, err := readRunHead(v, "Steps")
	if err != nil {
		return err
	}
	page := runView{runHead: head, Only: state.Status(v.query("status")), Held: evidence.StillHeld(head.Steps)}
	page.Graph = graph.Draw("The steps of "+head.Run, head.Steps, func(n *graph.Node) {
		n.Link = stepPath(head.Run, n.Name)
		if unpublished(n.Held) {
			n.Note = fmt.Sprintf("%s · rows %s", n.Kind, evidence.FateOf(n.Held))
		}
	})
	byStatus := map[state.Status][]stepLine{}
	for _, step := range head.Steps {
		line := stepLine{StepStatus: step, Run: head.Run}
		byStatus[step.Status] = append(byStatus[step.Status], line)
		if page.Only == "" || page.Only == step.Status {
			page.Lines = append(page.Lines, line)
		}
		if rows := step.Rows; rows != nil && step.Kind.CopiesRows() {
			page.Rows.Read += rows.Read
			page.Rows.Loaded += rows.Loaded
			page.Rows.Rejected += rows.Rejected
			if unpublished(step.Held) {
				page.Unpublished += rows.Loaded
			}
		}
	}
	for _, status := range byUrgency {
		if count := len(byStatus[status]); count > 0 {
			page.Counts = append(page.Counts, statusCount{status, count})
		}
	}
	page.Lines, page.Pager = pageThrough(v, page.Lines, stepsPerPage)
	page.Notable = slices.Concat(byStatus[state.Failed], byStatus[state.Waiting], byStatus[state.Running])
	page.Notable = page.Notable[:min(len(page.Notable), notableSteps)]
	for i, step := range page.Notable {
		if step.Status == state.Waiting || !v.caller.SeesRows() {
			continue
		}
		log, err := api.GetLogExcerpt.Call(v.ctx, v.api, api.Excerpt(head.ID.Step(step.Name), logs.Page{Offset: -1}))
		if err != nil {
			return err
		}
		lines := slices.Collect(strings.Lines(log.Text))
		page.Notable[i].Log = strings.Join(lines[max(0, len(lines)-notableLines):], "")
	}
	if page.Exceptions, err = readExceptions(v, head); err != nil {
		return err
	}
	return v.show("run", head.Run, page)
}

// ledgerLines is for the template "ledger".
type ledgerLines struct {
	Entries []ledger.Entry
	// Within is set if they are all of one run.
	Within    bool
	OfProject bool
}

const entriesPerPage = 200

func ledgerPage(v *visit) error {
	entries, err := api.GetRunLedger.Call(v.ctx, v.api, api.Run(v.run()))
	if err != nil {
		return err
	}
	head, err := readRunHead(v, "Ledger")
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(entry ledger.Entry) bool { return !entry.Mentions(v.query("q")) })
	entries, pages := pageThrough(v, entries, entriesPerPage)
	return v.show("ledger", "Ledger of "+head.ID.String(), struct {
		runHead
		Ledger ledgerLines
		Pager  pager
		Text   string
	}{head, ledgerLines{Entries: entries, Within: true}, pages, v.query("q")})
}

// operatorAction is a button that leads to a preview.
type operatorAction struct {
	Label, Path string
	// Shown ones stand outside the menu.
	Shown bool
}

// actionsOn lists what the visitor may do to a step or, if that is nil, to the run. A seal leaves nothing.
func actionsOn(caller api.Caller, run queries.RunStatus, step *queries.StepStatus) (actions []operatorAction) {
	if run.Locked() {
		return nil
	}
	path := runPath(run.Run)
	status := run.Status
	audit := slices.ContainsFunc(run.Steps, func(s queries.StepStatus) bool {
		return s.Kind == spec.KindAudit && s.Status == state.Waiting
	})
	begun := slices.ContainsFunc(run.Steps, func(s queries.StepStatus) bool { return s.Attempt > 0 })
	if step != nil {
		path = stepPath(run.Run, step.Name)
		status = step.Status
		audit = step.Kind == spec.KindAudit
		begun = step.Attempt > 0
	}
	group, cycle, _ := strings.Cut(run.Run, "/")
	operator := caller.May(api.Operator)
	finished := status == state.Succeeded || status == state.Skipped
	going := status == state.Running || status == state.Pending
	offer := func(allowed bool, label, path string, shown bool) {
		if allowed {
			actions = append(actions, operatorAction{label, path, shown})
		}
	}
	if run.Status == state.Deleted {
		offer(operator && step == nil, "Start afresh", startPath(group, cycle), true)
		offer(operator && step == nil && run.RowsRemain, "Roll back", path+"/rollback", true)
		return actions
	}
	offer(operator && status == state.Failed, "Retry", startPath(group, cycle), true)
	offer(operator && status == state.Stopped, "Restart", startPath(group, cycle), true)
	offer(operator && (going || status == state.Waiting || run.Rollback != ""), "Stop", path+"/stop", going)
	offer(operator && (begun || finished), "Rerun", path+"/rerun", !going)
	offer(operator && !finished && !audit, "Skip", path+"/skip", false)
	offer(caller.May(api.Auditor) && !finished && audit, "Skip", path+"/skip-audit", false)
	offer(operator && begun && status != state.Running, "Roll back", path+"/rollback", false)
	offer(operator && (begun || step == nil), "Delete", path+"/delete", false)
	return actions
}
