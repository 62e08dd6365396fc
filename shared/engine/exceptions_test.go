package engine_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine/certificates"
	"github.com/weir-etl/weir/shared/engine/exceptions"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/jobs"
)

const (
	loadAndReview = "[{name: land, sql: {connection: dw, run: 'select 1', undo: 'select 2'}}, " +
		"{name: review, audit: {connection: dw, table: t, approvals: %d, checks: [{not_null: [a]}]}}]"
	booksOfDays = "{name: p, connections: {dw: 'sqlite:a.db'}, groups: {" +
		"days: {schedule: {cron: '0 2 * * *', until: 2026-11-04}, steps: %s}, " +
		"months: {cycle: month, needs: [days], steps: [{name: sum, shell: 'true'}]}, " +
		"years: {cycle: year, needs: [months], steps: [{name: sum, shell: 'true'}]}}}"
)

func verifiedAuditor(name string) ledger.Requester {
	return ledger.Requester{Actor: ledger.Actor{Name: name, Verified: true}, MayAudit: true, MayOperate: true}
}

// doubtful has every check fail, and gives every other step a slice.
func doubtful(_ context.Context, job jobs.Job) (jobs.Result, error) {
	result := finding(job, jobs.CheckFailed)
	if job.Step.Audit == nil {
		run := job.ID.RunID.String()
		result.Slices = []jobs.Slice{{Run: run, Step: job.ID.Name, Connection: "dw", Table: job.ID.Group, Digest: run}}
	}
	result.Digested = true
	return result, nil
}

func (w *world) play(group, cycle string) jobs.RunID {
	w.t.Helper()
	_, err := w.Starts.Start(context.Background(), operator, starts.StartRequest{Group: group, Cycle: cycle})
	w.must(err)
	w.drain()
	return jobs.RunID{Group: group, Cycle: cycle}
}

// judge makes a decision at a run's gate, which is named review.
func (w *world) judge(id jobs.RunID, name string, request gates.DecisionRequest) {
	w.t.Helper()
	evidence, err := w.Gates.Evidence(context.Background(), id.Step("review"), 0)
	w.must(err)
	request.Evidence, request.Note = evidence.Digest, name+" has looked"
	_, err = w.Gates.Decide(context.Background(), verifiedAuditor(name), id.Step("review"), request)
	w.must(err)
	w.drain()
}

var approval = gates.DecisionRequest{Choice: ledger.ChoiceApprove}

func (w *world) order(choice ledger.Choice, id jobs.StepID) { w.orderAs("olga", choice, id) }

func (w *world) orderAs(name string, choice ledger.Choice, id jobs.StepID) {
	w.t.Helper()
	request := operations.OperationRequest{Note: "as told"}
	_, err := w.Operations.Operate(context.Background(), verifiedAuditor(name), choice, id, request)
	w.must(err)
	w.drain()
}

func (w *world) certificateOf(id jobs.RunID) certificates.Certificate {
	w.t.Helper()
	certificate, err := w.Certificates.Issue(context.Background(), id)
	w.must(err)
	return certificate
}

// outline gives each exception's kind and person, with a tilde before one that no longer stands.
func outline(all []exceptions.Exception) string {
	var words []string
	for _, e := range all {
		word := strings.TrimSuffix(string(e.Kind)+":"+e.Who, ":")
		if !e.Stands {
			word = "~" + word
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func expectOutline(t *testing.T, got []exceptions.Exception, want string) {
	t.Helper()
	if outline(got) != want {
		t.Fatalf("the exceptions are\n%s, not\n%s", outline(got), want)
	}
}

func TestACertificateHasEveryExceptionAndSliceOfAllThatItsRunNeeded(t *testing.T) {
	w := newWorld(t, t.TempDir())
	w.work = doubtful
	w.applyFile(fmt.Sprintf(strings.Replace(booksOfDays, "'0 2 * * *',", "'0 2 * * *', from: 2026-11-02,", 1),
		fmt.Sprintf(loadAndReview, 2)))
	for _, day := range []string{"2026-11-01", "2026-11-02", "2026-11-03"} {
		id := w.play("days", day)
		w.judge(id, "ann", gates.DecisionRequest{Choice: ledger.ChoiceApprove, Verdict: ledger.Anomaly})
		w.judge(id, "bob", approval)
	}
	for month := 1; month <= 12; month++ {
		w.play("months", fmt.Sprintf("2026-%02d", month))
	}
	year := w.certificateOf(w.play("years", "2026"))
	expectOutline(t, year.ExceptionDetails, strings.TrimSpace(strings.Repeat("override:ann override:bob anomaly:ann ", 3)))
	if want := "in the needed run days/2026-11-03: anomaly: ann approved review"; len(year.Exceptions) != 9 ||
		!strings.HasPrefix(year.Exceptions[8], want) {
		t.Errorf("the exceptions in words are %q", year.Exceptions)
	}
	// The command of the year, and of each month, is also named as work that is not covered.
	if len(year.Slices) != 2*(1+12)+3 || year.Slices[28].Run != "days/2026-11-03" || year.Steps[0].Slices != nil {
		t.Errorf("the slices are %v, and those of the step %v", year.Slices, year.Steps[0].Slices)
	}
	approvers := w.certificateOf(jobs.RunID{Group: "days", Cycle: "2026-11-01"}).Steps[1].Approvers
	if len(approvers) != 2 || approvers[0].Verdict != ledger.Anomaly || approvers[1].Name != "bob" {
		t.Errorf("the approvers are %v", approvers)
	}
}

func TestNoDecisionDropsOutOfACertificate(t *testing.T) {
	w := setUp(t, fmt.Sprintf(loadAndReview, 1))
	w.work = doubtful
	id := w.play(theRun.Group, theRun.Cycle)
	expect := func(want string, voided ...int) {
		t.Helper()
		certificate := w.certificateOf(id)
		expectOutline(t, certificate.ExceptionDetails, want)
		if !slices.Equal(certificate.Voided, voided) {
			t.Fatalf("the voided decisions are %v, not %v", certificate.Voided, voided)
		}
	}
	w.judge(id, "ann", gates.DecisionRequest{Choice: ledger.ChoiceReject})
	expect("rejection:ann failure unfinished")
	w.order(ledger.ChoiceRerun, id.Step(""))
	w.judge(id, "bob", gates.DecisionRequest{Choice: ledger.ChoiceSendBack, To: "land"})
	w.judge(id, "cat", approval)
	expect("override:cat ~rejection:ann ~send_back:bob rerun:olga", 0, 2)

	w.order(ledger.ChoiceRollback, id.Step(""))
	expect("~override:cat rollback:olga ~rejection:ann ~send_back:bob ~voided:cat rerun:olga unfinished", 0, 2, 3)
	w.order(ledger.ChoiceDelete, id.Step(""))
	expect("~override:cat deletion:olga rollback:olga ~rejection:ann ~send_back:bob ~voided:cat rerun:olga unfinished",
		0, 2, 3)
	w.play(id.Group, id.Cycle)
	w.order(ledger.ChoiceStop, id.Step(""))
	w.play(id.Group, id.Cycle)
	w.orderAs("dan", ledger.ChoiceSkip, id.Step("review"))
	expect("~override:cat ~deletion:olga ~rollback:olga skip:dan ~rejection:ann ~send_back:bob ~voided:cat rerun:olga "+
		"~stop:olga",
		0, 2, 3, 4, 5, 6)
	if lines := w.certificateOf(id).Exceptions; !strings.HasSuffix(lines[0], "(no longer stands)") {
		t.Errorf("the voided override reads %q", lines[0])
	}
}

func TestAWarningOutlastsARerunThatHasNone(t *testing.T) {
	w := setUp(t, "[{name: land, shell: 'true'}]")
	warnings := []string{"shop:orders has changed the column id from int to text"}
	w.work = func(context.Context, jobs.Job) (jobs.Result, error) { return jobs.Result{Warnings: warnings}, nil }
	id := w.play(theRun.Group, theRun.Cycle)
	if got := w.certificateOf(id).Exceptions; !slices.Equal(got, []string{"warning: land: " + warnings[0]}) {
		t.Errorf("the exceptions are %q", got)
	}
	warnings = nil
	w.order(ledger.ChoiceRerun, id.Step(""))
	expectOutline(t, w.certificateOf(id).ExceptionDetails, "rerun:olga ~warning")
}

func TestARunThatOverlapSkippedIsAnException(t *testing.T) {
	w := setUp(t, fmt.Sprintf(loadAndReview, 1)+", overlap: skip")
	w.work = doubtful
	w.play("g", "2026-11-01")
	expectOutline(t, w.certificateOf(w.play("g", "2026-11-02")).ExceptionDetails, "skip:weir unfinished")
}
