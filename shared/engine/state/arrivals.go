package state

import (
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Picks tells whether a file that arrived is for a load. If the load's path does not expand it is, so that the load
// gets to say why.
func Picks(version *Version, run *Run, load *spec.Step, file jobs.Input) bool {
	macros, err := jobs.MacrosOf(version.Project, run.ID.Step(load.Name), run.Params)
	if err != nil {
		return true
	}
	pattern, err := macros.Path(load.LoadedFile())
	return err != nil || file.Matches(pattern)
}

// PassedBy tells whether a step loads watched files, and none of those that the run took is for it.
func PassedBy(version *Version, run *Run, step *spec.Step) bool {
	watch := version.Project.Groups[run.ID.Group].Watch()
	return watch != nil && watch.Feeds(step) && run.Files[step.Name] == "" &&
		!slices.ContainsFunc(run.Arrivals, func(file jobs.Input) bool { return Picks(version, run, step, file) })
}
