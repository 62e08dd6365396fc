package steps

import (
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sqltext"
)

// MakesView returns a function that tells whether a step of the job's group makes a view, whose name is SQL.
func MakesView(job jobs.Job) func(view string) bool {
	var views []string
	if group := job.Project.Groups[job.ID.Group]; group != nil {
		for _, step := range group.Steps {
			for _, use := range step.Uses().Tables {
				if use.View && *step.Enabled {
					views = append(views, sqltext.FoldedBare(use.Table))
				}
			}
		}
	}
	return func(view string) bool { return slices.Contains(views, sqltext.FoldedBare(view)) }
}
