package engine

import (
	"context"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// CopyHistory gives a group so many runs before a cycle, each with the records of a finished run that has the same
// steps. It is much quicker than running them.
func (e *Engine) CopyHistory(ctx context.Context, model jobs.RunID, before jobs.RunID, count int, write func(...store.Write) error) error {
	v, err := e.viewAlone(ctx, model)
	if err != nil {
		return err
	}
	cycles, err := v.version.Project.Calendar(before.Group)
	if err != nil {
		return err
	}
	cycle, err := cycles.Parse(before.Cycle)
	for ; err == nil && count > 0; count-- {
		cycle = cycles.Previous(cycle)
		var c change
		run := *v.run
		run.ID, run.Begins, run.Ends, run.Created = jobs.RunID{Group: before.Group, Cycle: cycle.Name}, cycle.Begin.UTC(), cycle.End.UTC(), cycle.End.UTC()
		run.stored, run.Ledger = stored{}, chain{}
		c.putRun(&run, Entry{Actor: weir, Event: "created", Version: run.Version}, Entry{Actor: weir, Event: string(run.Outcome)})
		for name, original := range v.steps {
			step := *original
			step.stored, step.Ledger, step.Latest.Started, step.Latest.Ended = stored{}, chain{}, run.Created, run.Created
			c.putStep(run.ID.Step(name), &step, step.Latest.entry("started"), step.Latest.entry(string(step.Latest.Status)))
			result := newResultEntry(&claimed{id: run.ID.Step(name), record: &step, definition: v.graph.byName[name]})
			c.put(result.key(), store.Any, result)
		}
		err = write(c.writes...)
	}
	return err
}
