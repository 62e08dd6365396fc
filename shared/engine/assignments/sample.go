package assignments

import (
	"cmp"
	"context"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// SampleRequest asks for a group's loads to be tried on their first rows.
type SampleRequest struct {
	Group  string            `json:"group"`
	Cycle  string            `json:"cycle,omitempty" doc:"Default: the last complete cycle."`
	Params map[string]string `json:"params,omitempty"`
	Env    string            `json:"env,omitempty" doc:"Counts only until a version has been applied."`
	Rows   int               `json:"rows" minimum:"1" maximum:"10000" doc:"How many rows each load reads."`
}

// SampleJobs describes each enabled load of a group as a run would give it. It stores nothing.
func SampleJobs(
	ctx context.Context, records *state.Store, project *spec.Project, request SampleRequest,
) (loads []jobs.Job, err error) {
	cycle, err := (&state.Version{Project: project}).Cycle(request.Group, request.Cycle)
	if err != nil {
		return nil, err
	}
	env := cmp.Or(request.Env, spec.DefaultEnv)
	if _, newest, err := records.Newest(ctx); err == nil {
		env = newest.Env
	}
	run := jobs.RunID{Group: request.Group, Cycle: cycle.Name}
	for _, step := range project.Groups[run.Group].Steps {
		if !step.CanBeSampled() || !*step.Enabled {
			continue
		}
		job, err := jobs.Assignment{
			ID: run.Step(step.Name), Project: project, Params: request.Params, Attempt: 1, Version: "sample", Env: env,
		}.Job()
		if err != nil {
			return nil, refusal.Invalidf("%s", err)
		}
		loads = append(loads, job)
	}
	if len(loads) == 0 {
		return nil, refusal.Invalidf("the group %s has no load to try", run.Group)
	}
	return loads, nil
}
