package state

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/engine/lifecycle"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
	"github.com/weir-etl/weir/shared/store/storetest"
)

const aTime = `"2026-11-30T00:00:00Z"`

// storedSteps has a record in each state, with the keys that are stored.
var storedSteps = map[lifecycle.State]string{
	lifecycle.NotStarted:  `{}`,
	lifecycle.Running:     `{"latest": {"status": "running"}, "lease": {"id": "a"}, "checkpoint": {}}`,
	lifecycle.Paused:      `{"latest": {"status": "running"}, "checkpoint": {}}`,
	lifecycle.Held:        `{"latest": {"status": "succeeded", "held": {"by": ["review"]}}}`,
	lifecycle.Discarded:   `{"latest": {"status": "succeeded", "held": {"discarded": ` + aTime + `}}}`,
	lifecycle.Succeeded:   `{"latest": {"status": "succeeded", "held": {"published": ` + aTime + `}}}`,
	lifecycle.Skipped:     `{"latest": {"status": "skipped", "decision": {"decision": "skip"}}}`,
	lifecycle.Failed:      `{"latest": {"status": "failed"}, "reopened": true}`,
	lifecycle.Stopped:     `{"latest": {"status": "stopped", "rollback": true}}`,
	lifecycle.Waiting:     `{"latest": {"status": "waiting", "expires": ` + aTime + `}}`,
	lifecycle.Unconfirmed: `{"latest": {"status": "succeeded"}, "unconfirmed": true}`,
	lifecycle.Confirming:  `{"latest": {"status": "succeeded"}, "unconfirmed": true, "lease": {"id": "a"}}`,
	lifecycle.Rejected:    `{"latest": {"status": "failed", "expires": ` + aTime + `, "decision": {"decision": "reject"}}}`,
	lifecycle.SentBack:    `{"latest": {"status": "failed", "decision": {"decision": "send_back"}}}`,
	lifecycle.Expired:     `{"latest": {"status": "failed", "expires": ` + aTime + `}}`,
	lifecycle.Lapsed:      `{"latest": {"status": "failed", "decision": {"decision": "approve"}}, "reopened": true}`,
}

func TestAStateIsDerivedFromTheStoredRecord(t *testing.T) {
	for want, stored := range storedSteps {
		var step Step
		if err := json.Unmarshal([]byte(stored), &step); err != nil || step.State() != want {
			t.Errorf("%s is %s, not %s: %v", stored, step.State(), want, err)
		}
	}
	for _, transition := range lifecycle.Transitions {
		if storedSteps[transition.To] == "" {
			t.Errorf("no record is %s", transition.To)
		}
	}
}

func TestARejectedGateCannotBeStoredAsPassed(t *testing.T) {
	id := jobs.RunID{Group: "g", Cycle: "2026-11-30"}.Step("review")
	items := storetest.NewMemory()
	rejected := store.Write{Key: stepKey(id), If: store.Absent, Value: []byte(storedSteps[lifecycle.Rejected])}
	if err := items.Commit(t.Context(), rejected); err != nil {
		t.Fatal(err)
	}
	records := New(items, nil, nil, nil)
	step, err := records.ReadStep(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}

	step.Latest.Status = Succeeded
	var c Change
	c.PutStep(id, step, step.Latest.Entry("succeeded"))
	err = records.Commit(t.Context(), &c)
	if err == nil || !strings.Contains(err.Error(), "cannot go from rejected to succeeded") {
		t.Errorf("got %v", err)
	}
	if step, err = records.ReadStep(t.Context(), id); err != nil || step.State() != lifecycle.Rejected {
		t.Errorf("the step is %s: %v", step.State(), err)
	}
}
