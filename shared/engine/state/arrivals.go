package state

import (
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Picks is true if the load's path does not expand, so that the load gets to say why.
func Picks(version *Version, run *Run, load *spec.Step, file jobs.Input) bool {
	macros, err := jobs.MacrosOf(version.Project, run.ID.Step(load.Name), run.Params)
	if err != nil {
		return true
	}
	pattern, err := macros.Path(load.LoadedFile())
	return err != nil || file.Matches(pattern)
}

// PassedBy tells whether a step is a load of the watched files, and none of the run's is for it.
func PassedBy(version *Version, run *Run, step *spec.Step) bool {
	watch := version.Project.Groups[run.ID.Group].Watch()
	return watch != nil && watch.Feeds(step) && run.Files[step.Name] == "" &&
		!slices.ContainsFunc(run.Arrivals, func(file jobs.Input) bool { return Picks(version, run, step, file) })
}
