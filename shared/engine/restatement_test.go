package engine_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/seals"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// restate redoes a day, and so the month, with every step finding a total.
func (w *world) restate(total string) {
	w.t.Helper()
	w.work = func(ctx context.Context, job jobs.Job) (jobs.Result, error) {
		result, err := publishing(ctx, job)
		if result.Findings == nil {
			result.Totals = map[string]string{"charge": total}
			return result, err
		}
		result.Findings.Tables = []jobs.AuditedTable{{Table: "t", Rows: 7}}
		result.Findings.Reports = []jobs.Report{{Name: "sales", Rows: []string{"region"}, Cells: []jobs.Cell{{Figure: jobs.Figure{Value: &total}}}}}
		return result, err
	}
	w.must(w.tryRerun(aDay))
	w.drain()
}

func (w *world) approveMonth() {
	w.t.Helper()
	request := gates.DecisionRequest{Choice: ledger.ChoiceApprove, Evidence: w.statusOf(theMonth).Steps[1].Evidence}
	_, err := w.Gates.Decide(context.Background(), auditing, theMonth.Step("review"), request)
	w.must(err)
	w.drain()
}

func (w *world) history(id jobs.RunID) seals.History {
	w.t.Helper()
	records := state.New(w.store, w.options.Blobs, w.options.Observe, nil)
	v, err := records.View(context.Background(), id)
	w.must(err)
	history, err := seals.HistoryOf(context.Background(), records, v)
	w.must(err)
	return history
}

func changedFigures(restatement gates.Restatement) string {
	var changed []string
	for _, figure := range restatement.Figures {
		if figure.Changed {
			changed = append(changed, fmt.Sprintf("%s, %s: %s to %s, by %s", figure.Step, figure.What, figure.Before, figure.After, figure.Difference))
		}
	}
	return strings.Join(changed, "; ")
}

func TestARestatementShowsEachFigureBeforeAndAfter(t *testing.T) {
	w := books(t, "", plainDay)
	w.restate("100.50")
	w.seal(theMonth)
	w.reopen(theMonth)
	w.restate("1")
	w.restate("90.25")

	// The day passes by itself, and the month waits although its checks pass.
	w.wantAttempt(aDay, state.Succeeded, 4)
	w.wantAttempt(theMonth, state.Waiting, 4)
	const first = "sum, Total of charge: 100.50 to 90.25, by -10.25; review, Report sales: Total: 100.50 to 90.25, by -10.25"
	const ofItsDay = "g/1999-11-09/a, Total of charge: 100.50 to 90.25, by -10.25; "
	for id, want := range map[jobs.RunID]string{theMonth: ofItsDay + first, aDay: strings.Replace(first, "sum", "a", 1)} {
		evidence, err := w.Gates.Evidence(t.Context(), id.Step("review"), 0)
		w.must(err)
		restatement := *evidence.Restatement
		if changedFigures(restatement) != want || len(restatement.Figures) != restatement.Changed()+2 || restatement.Reopened.Note != "a file was late" || len(evidence.Overrides()) > 0 {
			t.Errorf("the evidence of %s has %+v, and the reasons %q", id, restatement, evidence.Reasons)
		}
	}
	w.approveMonth()
	w.seal(theMonth)

	w.reopen(theMonth)
	w.restate("90.250")
	w.approveMonth()
	if open := w.history(theMonth); open.Seal != nil || open.Restatements[1].Resealed != nil {
		t.Errorf("while it is open, the history is %+v", open)
	}
	w.seal(theMonth)
	history := w.history(theMonth)
	if len(history.Restatements) != 2 || changedFigures(history.Restatements[0]) != first || changedFigures(history.Restatements[1]) != "" ||
		*history.Restatements[0].Resealed != history.Restatements[1].Sealed || *history.Restatements[1].Resealed != *history.Seal {
		t.Errorf("the history is %+v", history)
	}
	if redone, untouched := w.history(aDay), w.history(dayOfMonth(1)); len(redone.Restatements) != 2 || len(untouched.Restatements) > 0 {
		t.Errorf("the day that was redone has %+v, and another %+v", redone, untouched)
	}
}
