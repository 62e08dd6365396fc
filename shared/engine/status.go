package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// RunStatus is where a run stands.
type RunStatus struct {
	Run    string `json:"run"`
	Status Status `json:"status"`
	Reason string `json:"reason,omitempty"`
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
	Status   Status                 `json:"status"`
	Reason   string                 `json:"reason,omitempty"`
	Next     []advice.Action        `json:"next,omitempty" doc:"The actions that the reason names."`
	Attempt  int                    `json:"attempt"`
	Started  time.Time              `json:"started,omitzero"`
	Ended    time.Time              `json:"ended,omitzero"`
	Progress *jobs.Progress         `json:"progress,omitempty"`
	jobs.Result
	Evidence string    `json:"evidence,omitempty"`
	Decision *Decision `json:"decision,omitempty"`
	// Missing is how many more people must approve at the gate.
	Missing int `json:"missing,omitempty"`
}

// Status returns a run with its steps.
func (e *Engine) Status(ctx context.Context, id jobs.RunID) (RunStatus, error) {
	v, err := e.view(ctx, id)
	if err != nil {
		return RunStatus{}, err
	}
	if v.run.closedBy(ChoiceDelete) {
		return RunStatus{}, deletedRun(v.run)
	}
	status := RunStatus{
		Run: id.String(), Status: v.status(), Reason: v.runReason(), Active: v.active(), Version: v.run.Version,
		Params: v.run.Params, Created: v.run.Created, Link: e.options.Orchestrator.Link(v.run.pass(), v.run.Machine),
		Frequency: v.group().Cycle, Arrivals: v.run.Arrivals,
	}
	for _, step := range v.graph.steps {
		status.Steps = append(status.Steps, v.stepStatus(step.Name))
	}
	for _, name := range v.standingAt(interlocked) {
		if cause := v.clearances[name].wait.cause; cause.Cycle != "" && status.WaitsFor == "" {
			status.WaitsFor = cause.String()
		}
	}
	if v.nextUndo() != "" {
		status.Rollback = v.run.Closed.On
	}
	if status.Remarks, err = e.needsNotices(ctx, v); err != nil {
		return status, err
	}
	status.AddRemarks(v.earlyNotices())
	var ofSteps []advice.Action
	for _, step := range status.Steps {
		ofSteps = append(ofSteps, v.actionsFor(step.Name)...)
	}
	status.Next = append(status.Next, advice.Named(status.Reason, ofSteps)...)
	if status.ChangedSince, err = e.changedSince(ctx, v); err != nil {
		return status, err
	}
	if len(status.ChangedSince) > 0 || status.Status == Failed || status.Status == Skipped {
		last, err := e.lastReplacer(ctx, v, v.run.summary())
		if last.ID != id {
			status.Through = last.ID.Cycle
		}
		return status, err
	}
	return status, nil
}

func (v *view) stepStatus(name string) StepStatus {
	definition, step := v.graph.byName[name], v.step(name)
	attempt := step.Latest
	status := StepStatus{
		Name: name, Kind: definition.Kind(), Layer: definition.Layer, Needs: definition.Needs, Optional: definition.Optional,
		Tags: definition.Tags, Host: definition.Host, Status: Pending, Reason: v.reason(name), Attempt: attempt.Number,
	}
	switch standing := v.standing(name); {
	case v.toConfirm(name), standing == atGate, standing == failed, standing == done:
		status.Status, status.Reason, status.Started, status.Ended = attempt.Status, attempt.Reason, attempt.Started, attempt.Ended
		status.Result, status.Evidence, status.Decision = attempt.Result, attempt.Evidence, attempt.Decision
		status.Missing = v.approvalsMissing(name)
	case standing == running:
		status.Status, status.Started = Running, attempt.Started
		if step.Lease.Progress != (jobs.Progress{}) {
			status.Progress = &step.Lease.Progress
		}
	case v.toSkip(name):
		skips := v.run.Skips[name]
		status.Status, status.Reason = Skipped, skips[len(skips)-1].account()
	case standing == halted && v.run.closedBy(ChoiceSkip):
		status.Status = Skipped
	case standing == halted:
		status.Status = Stopped
	}
	status.Next = advice.Named(status.Reason, v.actionsFor(name))
	return status
}

// actionsFor returns those that a step's latest attempt, or its wait for another run, has named.
func (v *view) actionsFor(name string) []advice.Action {
	if wait := v.clearances[name].wait; wait != nil {
		return slices.Concat(v.step(name).Latest.Next, wait.next)
	}
	return v.step(name).Latest.Next
}

func (v *view) reason(name string) string {
	step := v.step(name)
	switch v.standing(name) {
	case held:
		if draining := v.draining(name); len(draining) > 0 {
			return "waits for " + nameSome(draining) + " to stop"
		}
		return "waits for " + nameSome(v.unmet(name))
	case blocked:
		return "held back by " + nameSome(v.unmet(name))
	case interlocked, queued:
		return v.clearances[name].wait.reason
	case ready:
		if name == v.nextUndo() {
			return "ready to be rolled back"
		}
		return "ready to start"
	case lost:
		return errLost.Error()
	case expired:
		return "the gate has expired"
	case backingOff:
		if step.Latest.Status == Running {
			break
		}
		return fmt.Sprintf("attempt %d failed (%s); the next starts at %s", step.Latest.Number, step.Latest.Reason, step.RetryAt.Format(time.RFC3339))
	case halted:
		if step.Latest.Status != Stopped {
			return ""
		}
	}
	return step.Latest.Reason
}

func (v *view) unmet(name string) []string {
	return slices.DeleteFunc(slices.Clone(v.needs(name)), func(need string) bool { return v.standing(need) == done })
}

func (v *view) runReason() string {
	switch status := v.status(); {
	case status == Pending && v.has(ready, lost, expired):
		return "ready to go on with " + nameSome(v.standingAt(ready, lost, expired))
	case status == Pending:
		return nameSome(v.waits())
	case status == Waiting:
		return "waits for a decision at " + nameSome(v.standingAt(atGate))
	case status == Failed && v.nextUndo() != "":
		return "the rollback of " + v.nextUndo() + " failed: " + v.reason(v.nextUndo())
	case status == Failed:
		names := v.standingAt(failed)
		return nameSome(names) + " failed: " + v.reason(names[0])
	case status != Running && v.run.Closed != nil:
		return v.run.Closed.account()
	case status == Stopped:
		return nameSome(v.standingAt(halted)) + " was stopped"
	}
	return ""
}

// nameSome keeps a list short enough to read.
func nameSome(names []string) string {
	const most = 8
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
}
