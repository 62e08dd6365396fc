package jobs

import (
	"fmt"
	"strings"
)

// RunID names one group's run for one cycle.
type RunID struct {
	Group string `json:"group"`
	Cycle string `json:"cycle"`
}

// String gives the run as people write it, such as daily/2026-11-30.
func (id RunID) String() string { return id.Group + "/" + id.Cycle }

// Step names one of the run's steps.
func (id RunID) Step(name string) StepID { return StepID{RunID: id, Name: name} }

// StepID names one step of a run.
type StepID struct {
	RunID
	Name string `json:"step"`
}

// String gives the step as people write it, such as daily/2026-11-30/review.
func (id StepID) String() string { return id.RunID.String() + "/" + id.Name }

// ParseID reads GROUP/CYCLE/STEP, or GROUP/CYCLE, which leaves Name empty.
func ParseID(text string) (StepID, error) {
	parts := strings.Split(strings.TrimSuffix(text, "/"), "/")
	if len(parts) == 2 {
		parts = append(parts, "")
	}
	if len(parts) != 3 || parts[0] == "" || parts[1] == "" {
		return StepID{}, fmt.Errorf(
			"%q is neither a run, like daily/2026-11-30, nor a step, like daily/2026-11-30/review", text)
	}
	return RunID{Group: parts[0], Cycle: parts[1]}.Step(parts[2]), nil
}

// Pass is one execution over a run. The first is number 1.
type Pass struct {
	RunID
	Number int `json:"pass"`
}
