package queries

import (
	"context"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/seals"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/spec"
)

// RunStatus is where a run stands.
type RunStatus struct {
	Run    string       `json:"run"`
	Status state.Status `json:"status"`
	Reason string       `json:"reason,omitempty"`
	// Active is true while the run can go further without a person.
	Active  bool              `json:"active"`
	Version string            `json:"version"`
	Params  map[string]string `json:"params,omitempty"`
	Created time.Time         `json:"created"`
	// Link leads to the run's execution, on a runtime that has one.
	Link string `json:"link,omitempty"`
	// Frequency is the group's kind of cycle.
	Frequency string `json:"frequency"`
	// Arrivals are the watched files that the run took.
	Arrivals []jobs.Input `json:"arrivals,omitempty"`
	// WaitsFor is the run that a pending one waits for, if that needs a person.
	WaitsFor string `json:"waits_for,omitempty"`
	// Rollback is the run or step whose rollback is unfinished.
	Rollback string `json:"rollback,omitempty"`
	// Deletion is the decision that deleted the run. RowsRemain is then set if it has left rows in the warehouse.
	Deletion   *ledger.Decision `json:"deletion,omitempty"`
	RowsRemain bool             `json:"rows_remain,omitempty"`
	seals.SealStatus
	advice.Remarks
	// ChangedSince names the earlier cycles that were redone after this run had begun.
	ChangedSince []string `json:"changed_since,omitempty"`
	// Through is the later cycle that a rerun has to go through, where the status is one that may call for a rerun.
	Through string       `json:"through,omitempty"`
	Steps   []StepStatus `json:"steps,omitempty"`
}

// StepStatus is where a step stands. A step that is to be redone is pending, and shows nothing of its void attempt.
type StepStatus struct {
	Name     string                 `json:"name"`
	Kind     spec.Kind              `json:"kind"`
	Layer    string                 `json:"layer,omitempty"`
	Tags     map[string]spec.Scalar `json:"tags,omitempty"`
	Host     string                 `json:"host,omitempty"`
	Needs    []string               `json:"needs,omitempty"`
	Optional bool                   `json:"optional,omitempty"`
	Status   state.Status           `json:"status"`
	Reason   string                 `json:"reason,omitempty"`
	Next     []advice.Action        `json:"next,omitempty" doc:"The actions that the reason names."`
	Attempt  int                    `json:"attempt"`
	Started  time.Time              `json:"started,omitzero"`
	Ended    time.Time              `json:"ended,omitzero"`
	Progress *jobs.Progress         `json:"progress,omitempty"`
	jobs.Result
	Evidence string           `json:"evidence,omitempty"`
	Decision *ledger.Decision `json:"decision,omitempty"`
	// Missing is how many more people must approve at the gate.
	Missing int `json:"missing,omitempty"`
}

// Status returns where a run stands, with its steps.
func (r *Reader) Status(ctx context.Context, id jobs.RunID) (RunStatus, error) {
	v, err := r.admission.View(ctx, id)
	if err != nil {
		return RunStatus{}, err
	}
	status := RunStatus{
		Run:       id.String(),
		Status:    shownStatus(v),
		Reason:    v.RunReason(),
		Active:    v.Active(),
		Version:   v.Run.Version,
		Params:    v.Run.Params,
		Created:   v.Run.Created,
		Link:      r.orchestrator.Link(v.Run.CurrentPass(), v.Run.Machine),
		Frequency: v.Group().Cycle,
		Arrivals:  v.Run.Arrivals,
		WaitsFor:  stuckBehind(v),
	}
	for _, step := range v.Graph.Steps {
		status.Steps = append(status.Steps, StatusOfStep(v, step.Name))
	}
	if status.Status == state.Deleted {
		status.Reason = v.Run.Closed.Account() + "; " + v.FateOfRows()
		status.Deletion = v.Run.Closed
		status.RowsRemain = v.RowsRemain()
		return status, nil
	}
	if v.NextUndo() != "" {
		status.Rollback = v.Run.Closed.On
	}

	status.SealStatus, err = seals.StatusOf(ctx, r.records, v.Run)
	if err != nil {
		return status, err
	}
	if status.Sealing != "" && status.Seal == nil {
		status.Remark("%s", v.Run.DescribeLock())
	}
	if v.Run.Spared != "" {
		status.Remark("A redo that concerned this run left it out, since it was sealed. It may be out of date.")
	}
	if v.Run.Locked() {
		// What follows would suggest reruns, which the seal refuses.
		return status, nil
	}

	onNeeds, err := r.remarksOnNeeds(ctx, v)
	if err != nil {
		return status, err
	}
	status.AddRemarks(onNeeds)
	status.AddRemarks(starts.EarlyNotices(v))
	status.Next = append(status.Next, v.RunActions()...)

	status.ChangedSince, err = redos.ChangedSince(ctx, r.records, v)
	if err != nil {
		return status, err
	}
	mayCallForRerun := len(status.ChangedSince) > 0 || status.Status == state.Failed || status.Status == state.Skipped
	if !mayCallForRerun {
		return status, nil
	}
	last, err := redos.LastReplacer(ctx, r.records, v, v.Run.Summary())
	if last.ID != id {
		status.Through = last.ID.Cycle
	}
	return status, err
}

// shownStatus is the word that people are shown for a run.
func shownStatus(v *state.View) state.Status {
	if v.Run.ClosedBy(ledger.ChoiceDelete) {
		return state.Deleted
	}
	return v.Status()
}

// stuckBehind names the first other run that holds up one of a run's steps, and will not move without a person.
func stuckBehind(v *state.View) string {
	for _, name := range v.StepsThatAre(state.StepStuck) {
		if cause := v.WaitOf(name).Cause; cause.Cycle != "" {
			return cause.String()
		}
	}
	return ""
}

// StatusOfStep returns where one step of a run stands.
func StatusOfStep(v *state.View, name string) StepStatus {
	definition := v.Graph.Step(name)
	step := v.Step(name)
	attempt := step.Latest
	status := StepStatus{
		Name:     name,
		Kind:     definition.Kind(),
		Layer:    definition.Layer,
		Tags:     definition.Tags,
		Host:     definition.Host,
		Needs:    definition.Needs,
		Optional: definition.Optional,
		Status:   v.StepStatus(name),
		Reason:   v.Reason(name),
		Attempt:  attempt.Number,
	}
	switch {
	case v.ShowsAttempt(name):
		status.Reason = attempt.Reason
		status.Started, status.Ended = attempt.Started, attempt.Ended
		status.Result = attempt.Result
		status.Evidence = attempt.Evidence
		status.Decision = attempt.Decision
		status.Missing = gates.ApprovalsMissing(v, name)
	case status.Status == state.Running:
		status.Started = attempt.Started
		if step.Lease.Progress != (jobs.Progress{}) {
			status.Progress = &step.Lease.Progress
		}
	case v.ToSkip(name):
		skips := v.Run.Skips[name]
		status.Reason = skips[len(skips)-1].Account()
	}
	status.Next = advice.Named(status.Reason, v.ActionsFor(name))
	return status
}

// remarksOnNeeds tells of each needed group that has gained runs in this run's period since this run began, and of
// each that has no run there at all.
func (r *Reader) remarksOnNeeds(ctx context.Context, v *state.View) (remarks advice.Remarks, err error) {
	if !v.Run.Admitted {
		return remarks, nil
	}
	for _, group := range v.Group().Needs {
		runs, err := r.records.RunsWithin(ctx, group, v.Run.Begins, v.Run.Ends)
		if err != nil {
			return remarks, err
		}
		if late := v.Run.BeganWithout(runs); len(late) > 0 {
			rerun, err := redos.RerunToSuggest(ctx, r.records, v.Run.ID.Step(""))
			if err != nil {
				return remarks, err
			}
			remarks.Remark("This run began without %s. To take that in: %s", lists.Some(late), rerun)
		} else if len(runs) == 0 {
			remarks.Remark("This run waited for no run of %s, whose schedule produces none in its cycle.", group)
		}
	}
	return remarks, nil
}
