package engine_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/certificates"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/store/storetest"
)

func TestOfTwoDecidingAtOnceOneWinsAndTheOtherIsTold(t *testing.T) {
	w := heldOnce(t)
	options := w.options
	options.Store = &storetest.Mortal{Store: w.store, Meanwhile: func() {
		if w.step("review").Status == state.Waiting {
			w.must(w.decide("review", ledger.ChoiceReject, ""))
		}
	}}
	request := gates.DecisionRequest{Choice: ledger.ChoiceApprove, Evidence: w.step("review").Evidence, Note: "fine"}
	_, err := engine.New(options).Gates.Decide(t.Context(), ledger.Requester{Actor: ledger.Actor{Name: "slower"}, MayAudit: true}, theRun.Step("review"), request)
	if err == nil || !strings.Contains(err.Error(), "already rejected by auditor") || w.settle().Status != state.Failed {
		t.Fatalf("got %v, and the run is %s", err, w.status().Status)
	}
}

func TestEditingTheApproversOpensNoHeldGate(t *testing.T) {
	strict := strings.Replace(gated, "table: t,", "table: t, review: always, approvals: 2, approvers: ['user:auditor', 'user:other'],", 1)
	w := setUp(t, strict)
	w.start()
	w.settle()
	w.apply(gated)
	w.must(w.rerun(""))
	w.settle()
	request := gates.DecisionRequest{Choice: ledger.ChoiceApprove, Evidence: w.step("review").Evidence}
	if _, err := w.Gates.Decide(t.Context(), ledger.Requester{Actor: ledger.Actor{Name: "outsider"}, MayAudit: true}, theRun.Step("review"), request); err == nil {
		t.Error("someone outside the approvers approved")
	}
	w.must(w.decide("review", ledger.ChoiceApprove, ""))
	if status := w.settle().Status; status != state.Waiting {
		t.Errorf("one approval of two left the run %s", status)
	}
}

func TestAnApprovalOutlivesACrashWhileItIsConfirmed(t *testing.T) {
	w := setUp(t, strings.Replace(gated, "table: t,", "table: t, review: always,", 1))
	w.work = func(context.Context, jobs.Job) (jobs.Result, error) {
		return jobs.Result{Findings: &jobs.Findings{Fingerprint: "rows"}}, nil
	}
	w.start()
	w.settle()
	w.must(w.decide("review", ledger.ChoiceApprove, ""))
	revive := w.dieIn("review")
	status := w.settle()
	revive()
	if status.Status != state.Succeeded || w.step("review").Attempt != 1 {
		t.Fatalf("%+v", status)
	}
}

func TestOnlyAnAcceptedAttemptIsABaseline(t *testing.T) {
	for choice, want := range map[ledger.Choice]bool{ledger.ChoiceApprove: true, ledger.ChoiceReject: false, "": false} {
		w := setUp(t, gated+", overlap: allow")
		var baseline *jobs.Baseline
		w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
			if job.Step.Audit != nil {
				baseline = job.Previous
			}
			return finding(job, jobs.CheckFailed), nil
		}
		w.start()
		w.settle()
		if choice != "" {
			w.must(w.decide("review", choice, ""))
		}
		_, err := w.Starts.Start(t.Context(), operator, starts.StartRequest{Group: "g", Cycle: "2026-12-01"})
		w.must(err)
		w.settle()
		if (baseline != nil) != want {
			t.Errorf("after %q the baseline is %v", choice, baseline)
		}
	}
}

func TestAnyChangeToACertificateIsNoticed(t *testing.T) {
	w := heldOnce(t)
	w.must(w.decide("review", ledger.ChoiceApprove, ""))
	w.settle()
	certificate, err := w.Certificates.Issue(t.Context(), theRun)
	w.must(err)
	key, err := w.options.Signer.PublicKey(t.Context())
	w.must(err)
	document, err := json.MarshalIndent(certificate, "", "\t")
	w.must(err)
	if _, err := certificates.Verify(key, document); err != nil {
		t.Fatal(err)
	}

	for _, at := range regexp.MustCompile(`\S`).FindAllIndex(document, -1) {
		changed := slices.Clone(document)
		changed[at[0]] ^= 1
		if _, err := certificates.Verify(key, changed); err == nil {
			t.Fatalf("this change went unnoticed: %s", changed[max(0, at[0]-30):at[1]])
		}
	}
	decision, err := json.Marshal(certificate.Decisions[0])
	w.must(err)
	for name, changed := range map[string][]byte{
		"a member added":    bytes.Replace(document, []byte("{"), []byte(`{"note": "fine",`), 1),
		"a member repeated": bytes.Replace(document, []byte("{"), []byte(`{"status": "failed",`), 1),
		"more after it":     append(slices.Clone(document), "{}"...),
		"only its decision": decision,
	} {
		if _, err := certificates.Verify(key, changed); err == nil {
			t.Errorf("%s went unnoticed", name)
		}
	}
	other, err := proof.KeyFile(t.TempDir() + "/key").PublicKey(t.Context())
	w.must(err)
	if _, err := certificates.Verify(other, document); !errors.Is(err, proof.ErrInvalid) {
		t.Errorf("with another key: %v", err)
	}
}

func TestRowsThatChangeBehindASecondGateStopItsReaders(t *testing.T) {
	gate := "audit: {connection: dw, table: t, review: always}"
	w := setUp(t, "[{name: first, "+gate+"}, {name: second, "+gate+"}, {name: mart, shell: x}]")
	rows := map[string]string{"first": "as approved", "second": "as approved"}
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		return jobs.Result{Findings: &jobs.Findings{Fingerprint: rows[job.ID.Name]}}, nil
	}
	w.start()
	w.settle()
	w.must(w.decide("first", ledger.ChoiceApprove, ""))
	w.settle()
	rows["first"] = "changed"
	w.must(w.decide("second", ledger.ChoiceApprove, ""))
	if status := w.settle(); status.Status != state.Failed || w.step("mart").Attempt != 0 || !strings.Contains(wordedWith(status.Reason, status.Next), "weir rerun") {
		t.Fatalf("%+v", status)
	}
}

func TestAGateWhoseRowsCouldNotBeReadAgainCanBeRetried(t *testing.T) {
	w := setUp(t, "[{name: review, audit: {connection: dw, table: t, review: always}}, {name: mart, shell: x}]")
	away := "mart"
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		if job.ID.Name == away {
			return jobs.Result{}, errors.New("the database is away")
		}
		return jobs.Result{Findings: &jobs.Findings{Fingerprint: "rows"}}, nil
	}
	w.start()
	w.settle()
	w.must(w.decide("review", ledger.ChoiceApprove, ""))
	w.settle()
	for _, away = range []string{"review", ""} {
		w.start()
		w.settle()
	}
	if gate := w.step("review"); gate.Status != state.Waiting || !strings.Contains(gate.Reason, "could not be read") {
		t.Fatalf("%+v", gate)
	}
	w.must(w.decide("review", ledger.ChoiceApprove, ""))
	if status := w.settle(); status.Status != state.Succeeded {
		t.Errorf("%+v", status)
	}
}
