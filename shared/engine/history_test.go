package engine

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// bulkWriter is a store that only passes writes on.
type bulkWriter struct {
	store.Store
	write func(...store.Write) error
}

func (b bulkWriter) Commit(_ context.Context, writes ...store.Write) error { return b.write(writes...) }

// CopyHistory gives a group so many runs before a cycle, each with the records of a finished run that has the same
// steps. It is much quicker than running them.
func (e *Engine) CopyHistory(ctx context.Context, model, before jobs.RunID, count int, write func(...store.Write) error) error {
	v, err := e.records.View(ctx, model)
	if err != nil {
		return err
	}
	cycles, err := v.Version.Project.Calendar(before.Group)
	if err != nil {
		return err
	}
	copies := state.New(bulkWriter{write: write}, nil, nil, nil)
	cycle, err := cycles.Parse(before.Cycle)
	for ; err == nil && count > 0; count-- {
		cycle = cycles.Previous(cycle)
		run := *v.Run
		run.ID = jobs.RunID{Group: before.Group, Cycle: cycle.Name}
		run.Begins, run.Ends, run.Created = cycle.Begin.UTC(), cycle.End.UTC(), cycle.End.UTC()
		run.Stored, run.Ledger = state.Stored{}, ledger.Chain{}
		var c state.Change
		created := ledger.Entry{Actor: ledger.Weir, Event: "created", Version: run.Version}
		c.PutRun(&run, created, ledger.Entry{Actor: ledger.Weir, Event: string(run.Outcome)})
		for _, name := range v.Recorded() {
			id, step := run.ID.Step(name), *v.Step(name)
			step.Stored, step.Ledger = state.Stored{}, ledger.Chain{}
			step.Latest.Started, step.Latest.Ended = run.Created, run.Created
			c.PutStep(id, &step, step.Latest.Entry("started"), step.Latest.Entry(string(step.Latest.Status)))
			c.LogResult(&state.Work{ID: id, Record: &step, Definition: v.Graph.Step(name)})
		}
		err = copies.Commit(ctx, &c)
	}
	return err
}
