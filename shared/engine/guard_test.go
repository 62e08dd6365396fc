package engine_test

import (
	"context"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

const (
	reviewStep = "{name: review, needs: [land], audit: {connection: dw, table: t, where: a > 0, checks: [{name: c, not_null: [a]}]}},"
	gated      = "[{name: land, shell: x}, " + reviewStep + " {name: mart, needs: [review], shell: x}]"
)

// heldOnce returns a run that waits at its gate, and whose checks will pass from now on.
func heldOnce(t *testing.T) *world {
	w := setUp(t, gated)
	pass := w.work
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		return finding(job, jobs.CheckFailed), nil
	}
	w.start()
	if status := w.settle(); status.Status != state.Waiting {
		t.Fatalf("the run is %s", status.Status)
	}
	w.work = pass
	return w
}

func TestAWeakerVersionNeedsAnApproval(t *testing.T) {
	for name, edit := range map[string][]string{
		"severity":         {"name: c,", "name: c, severity: warn,"},
		"check disabled":   {"name: c,", "name: c, enabled: false,"},
		"check replaced":   {"not_null: [a]", "not_null: [b]"},
		"check narrowed":   {"name: c,", "name: c, where: a > 9,"},
		"where":            {"a > 0", "a > 9"},
		"table":            {"table: t", "table: u"},
		"connection":       {"connection: dw", "connection: other"},
		"allow_empty":      {"table: t", "table: t, allow_empty: true"},
		"audit disabled":   {"name: review,", "name: review, enabled: false,"},
		"audit first":      {"review, needs: [land]", "review, needs: []"},
		"audit removed":    {reviewStep, "", "[review]", "[land]"},
		"audit renamed":    {"review", "check"},
		"follower moved":   {"[review]", "[land]"},
		"follower copied":  {"{name: mart,", "{name: copy, needs: [land], shell: x}, {name: mart,"},
		"follower swapped": {"{name: mart,", "{name: copy, needs: [], shell: x}, {name: mart, enabled: false,"},
		"follower renamed": {"mart, needs: [review]", "mart2, needs: [land]"},
	} {
		t.Run(name, func(t *testing.T) {
			w := heldOnce(t)
			w.apply(strings.NewReplacer(edit...).Replace(gated))
			// The second rerun must not forget what the first one found.
			for range 2 {
				w.must(w.rerun(""))
				status := w.settle()
				for _, step := range status.Steps {
					if status.Status != state.Waiting || step.Kind == "shell" && step.Name != "land" && step.Attempt != 0 {
						t.Fatalf("the run is %s, and has %+v", status.Status, step)
					}
				}
			}
			w.must(w.decide("review", ledger.ChoiceApprove, ""))
			if status := w.settle(); status.Status != state.Succeeded {
				t.Fatalf("after the approval the run is %s: %s", status.Status, status.Reason)
			}
			w.must(w.rerun(""))
			if status := w.settle(); status.Status != state.Succeeded {
				t.Fatalf("the approved version is held again: %s", status.Reason)
			}
		})
	}
}

func TestAVersionAsStrictNeedsNone(t *testing.T) {
	for name, edit := range map[string][]string{
		"other step":    {"name: land, shell: x", "name: land, shell: y"},
		"severity":      {"name: c,", "name: c, severity: error,"},
		"check renamed": {"name: c,", "name: d, message: hello,"},
		"check added":   {"checks: [", "checks: [{unique: [a]}, "},
		"step added":    {"[{name: land", "[{name: extra, shell: x}, {name: land"},
	} {
		t.Run(name, func(t *testing.T) {
			w := heldOnce(t)
			w.apply(strings.NewReplacer(edit...).Replace(gated))
			w.must(w.decide("review", ledger.ChoiceSendBack, "land"))
			if status := w.settle(); status.Status != state.Succeeded {
				t.Fatalf("the run is %s: %s", status.Status, w.step("review").Reason)
			}
		})
	}
}

func TestAVersionThatCannotBeGuardedIsRefused(t *testing.T) {
	for want, steps := range map[string]string{
		"is now a shell step":    "[{name: land, shell: x}, {name: review, shell: x}, {name: mart, shell: x}]",
		"mart2 would run before": "[{name: land, shell: x}, {name: mart2, shell: x}, " + strings.Replace(reviewStep, "[land]", "[mart2]", 1) + "]",
		"would run before":       "[{name: land, shell: x}, {name: mart, shell: x}, " + strings.Replace(reviewStep, "[land]", "[mart]", 1) + "]",
	} {
		w := heldOnce(t)
		w.apply(steps)
		if err := w.rerun(""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestRerunningAFollowerPassesNoGate(t *testing.T) {
	w := heldOnce(t)
	w.apply("[{name: land, shell: x}, {name: mart, shell: x}]")
	w.must(w.rerun("mart"))
	if status := w.settle(); status.Status != state.Waiting || w.step("mart").Attempt != 0 {
		t.Fatalf("%+v", status)
	}
}

func TestSwitchingFourEyesOffOpensNoHeldGate(t *testing.T) {
	w := heldOnce(t)
	w.applyFile("{name: p, four_eyes: false, connections: {dw: 'sqlite:a.db'}, groups: {g: {steps: " + strings.Replace(gated, "table: t", "table: u", 1) + "}}}")
	w.must(w.rerun(""))
	w.settle()
	request := gates.DecisionRequest{Choice: ledger.ChoiceApprove, Evidence: w.step("review").Evidence}
	if _, err := w.Gates.Decide(t.Context(), ledger.Requester{Actor: ledger.Actor{Name: "Operator"}, MayAudit: true}, theRun.Step("review"), request); err == nil || !strings.Contains(err.Error(), "four-eyes") {
		t.Fatalf("got %v", err)
	}
}

func TestANewNeedVoidsWhatRanWithoutIt(t *testing.T) {
	w := setUp(t, "[{name: land, shell: x}, {name: mart, shell: x}, {name: cube, shell: x}]")
	w.start()
	w.settle()
	w.apply("[{name: land, shell: x}, " + reviewStep + "{name: mart, shell: x}, {name: cube, shell: x}]")
	w.must(w.rerun("cube"))
	w.settle()
	if land, mart := w.step("land").Attempt, w.step("mart").Attempt; land != 1 || mart != 2 {
		t.Fatalf("land has had %d attempts, and mart %d", land, mart)
	}
}
