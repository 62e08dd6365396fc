package gates

import (
	"context"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// TableBehind is a table that some steps of a group will write only once a gate has let the data through.
type TableBehind struct {
	Connection string   `json:"connection,omitempty"`
	Table      string   `json:"table,omitempty" doc:"Missing if Weir cannot tell what the steps write."`
	Group      string   `json:"group"`
	Steps      []string `json:"steps"`
}

// StepsBehind gives the steps of a run that wait for an audit, directly or not, and the definitions that the run has.
func (d *Desk) StepsBehind(ctx context.Context, id jobs.StepID) (project *spec.Project, steps []*spec.Step, err error) {
	v, err := d.records.ViewOfRun(ctx, id.RunID)
	if err != nil {
		return nil, nil, err
	}
	after := v.Graph.After(id.Name)
	for _, step := range v.Graph.Steps {
		if after[step.Name] {
			steps = append(steps, step)
		}
	}
	return v.Version.Project, steps, nil
}
