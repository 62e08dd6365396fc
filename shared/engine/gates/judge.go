package gates

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/spec"
)

// Judgement is what an audit's attempt comes to.
type Judgement struct {
	// Status is Succeeded, Waiting or Failed. Final is set if another attempt would fail too.
	Status state.Status
	Final  bool
	Reason advice.Message
	// Result is the attempt's, with a summary and warnings added.
	Result jobs.Result
	// Evidence is the digest under which the findings have been stored.
	Evidence string
}

// Judge turns an audit's findings into evidence, and into a pass, a gate or a failure.
func Judge(ctx context.Context, records *state.Store, w *state.Work, result jobs.Result) (Judgement, error) {
	if result.Findings == nil {
		return Judgement{}, errors.New("the audit returned no findings")
	}
	doubts, leftovers, err := Doubts(ctx, records, w)
	if err != nil {
		return Judgement{}, err
	}
	// A doubt that arose after the rows were published comes too late to hold them.
	if result.Release != nil && len(result.Release.Published) > 0 {
		doubts = advice.Remarks{}
		leftovers = nil
	}
	findings := *result.Findings
	objections := jobs.Weigh(w.Definition.Audit, findings)
	objections.Doubts = append(objections.Doubts, doubts.Notices...)
	judgement := Judgement{Status: state.Succeeded, Final: objections.Final, Result: summarised(result, findings)}
	judgement.Reason.Next = doubts.Next
	switch {
	case len(objections.Faults) > 0:
		judgement.Status = state.Failed
		judgement.Reason.Text = strings.Join(objections.Faults, "; ")
	case len(objections.Doubts) > 0:
		judgement.Status = state.Waiting
		judgement.Reason.Text = strings.Join(objections.Doubts, "; ")
	}
	restatement, err := restatementOf(ctx, records, w, findings)
	if err != nil {
		return Judgement{}, err
	}
	layouts, err := layoutChanges(ctx, records, w, findings.Held)
	if err != nil {
		return Judgement{}, err
	}
	attempt := w.Record.Latest
	judgement.Evidence, err = freeze(ctx, records, FrozenEvidence{
		Format: state.Format, Run: w.ID.RunID.String(), Step: w.ID.Name, Attempt: attempt.Number, At: state.Now(),
		Version: attempt.Version, Params: attempt.Params, Needed: attempt.Needed, NeededRuns: w.Run.Built,
		Leftovers:     leftovers,
		Rechecked:     w.Record.PassLapsed && !w.Record.RowsUnread,
		Reasons:       slices.Concat(objections.Faults, objections.Doubts),
		Restatement:   restatement,
		LayoutChanges: layouts,
		Findings:      findings,
	})
	if err != nil {
		return Judgement{}, fmt.Errorf("cannot keep the evidence: %w", err)
	}
	return judgement, nil
}

// maxWarnings keeps a step's record small, however many tests dbt has.
const maxWarnings = 50

// summarised counts the checks, and warns of those that did not pass and hold nothing back.
func summarised(result jobs.Result, findings jobs.Findings) jobs.Result {
	var ran, passed, uncompared int
	var warnings []string
	for _, check := range findings.Checks {
		if check.Status.Tried() {
			ran++
		}
		if check.Uncompared != "" {
			uncompared++
		}
		if check.Status == jobs.CheckPassed {
			passed++
		} else if check.Status.Tried() && check.Severity == spec.SeverityWarn {
			warnings = append(warnings, state.Clip(check.Trouble()))
		}
	}
	if more := len(warnings) - maxWarnings; more > 1 {
		warnings = append(warnings[:maxWarnings], fmt.Sprintf("%d more checks warn; the evidence has them", more))
	}
	result.Warnings = append(result.Warnings, warnings...)
	result.Summary = fmt.Sprintf("%d of %d checks passed", passed, ran)
	if ran == 0 && result.Release != nil && len(result.Release.Published) > 0 {
		result.Summary = "published the rows of " + lists.Some(slices.Sorted(maps.Keys(result.Release.Published)))
	}
	if uncompared > 0 {
		result.Summary += fmt.Sprintf("; %d lacked a baseline", uncompared)
	}
	return result
}
