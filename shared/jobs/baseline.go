package jobs

import "github.com/weir-etl/weir/shared/spec"

// Baseline is what an audit found in another cycle.
type Baseline struct {
	Cycle    string   `json:"cycle"`
	Findings Findings `json:"findings"`
}

// BaselineRuns gives the runs that a run's audits compare with: that of the previous scheduled cycle, and that of a
// year ago.
func BaselineRuns(project *spec.Project, run RunID) (previous, lastYear RunID, err error) {
	calendar, err := project.Calendar(run.Group)
	if err != nil {
		return previous, lastYear, err
	}
	cycle, err := calendar.Parse(run.Cycle)
	if err != nil {
		return previous, lastYear, err
	}
	before, err := project.PreviousScheduled(run.Group, cycle)
	return RunID{Group: run.Group, Cycle: before.Name}, RunID{Group: run.Group, Cycle: calendar.LastYear(cycle).Name}, err
}
