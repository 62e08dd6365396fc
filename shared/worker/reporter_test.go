package worker

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weir-etl/weir/shared/engine/attempts"
	"github.com/weir-etl/weir/shared/jobs"
)

// These promises take minutes of a real clock, so they are tested on a simulated one, with an API that never answers.

var errAway = errors.New("the API is away")

func unreachable() *reporter {
	return &reporter{lastAnswer: time.Now(), send: func(attempts.Dispatch) (jobs.Halt, error) { return "", errAway }}
}

func TestAStepThatIsCutOffHaltsBeforeItsLeaseEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := unreachable(), time.Now()
		for r.beat(jobs.Pulse{}) != jobs.HaltCutOff && time.Since(began) < time.Hour {
			time.Sleep(time.Second)
		}
		if ran := time.Since(began); ran < attempts.WorkerLease/2 || ran >= attempts.WorkerLease {
			t.Errorf("the step ran on for %s, of a lease of %s", ran, attempts.WorkerLease)
		}
	})
}

func TestOutputThatCannotBeSentDoesNotPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := unreachable()
		for range 4 {
			if _, err := r.Write(make([]byte, partBytes)); errors.Is(err, errAway) {
				return
			}
		}
		t.Error("a step wrote four parts although none was sent")
	})
}

func TestAResultIsOfferedForMinutesAndNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err := unreachable().finish(jobs.WorkReport{})
		if offered := time.Since(began); !errors.Is(err, errAway) || offered < 5*time.Minute || offered > time.Hour {
			t.Errorf("after %s, got %v", offered, err)
		}
	})
}
