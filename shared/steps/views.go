package steps

import (
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

// ViewQueries returns a function that gives the query from which a step of the job's group makes a view, whose name is
// SQL. It is empty if none does.
func ViewQueries(job jobs.Job, d warehouse.Dialect) func(view string) string {
	return func(view string) string {
		params := map[string]string{}
		for name := range job.Project.Groups[job.ID.Group].Params {
			params[name] = job.Macros.Params[name].Text
		}
		for _, step := range job.Project.Groups[job.ID.Group].Steps {
			made, query := step.MadeView()
			if made == "" || !*step.Enabled || sqltext.FoldedBare(made) != sqltext.FoldedBare(view) {
				continue
			}
			// A fault in the query is for its own step to report.
			macros, _ := job.Project.Macros(job.ID.Group, step.Name, job.ID.Cycle, params)
			macros.Env = job.Macros.Env
			text, _ := macros.SQL(query, d.Engine, d.Text)
			statement, _ := sqltext.Query(text, d.Engine)
			return statement.Text
		}
		return ""
	}
}
