package engine

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/exceptions"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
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

// CopyExactly gives a finished run's group so many runs before it. Each has its own ledger, evidence and slices, as
// large as the model's, and takes the versions in turn, a week at a time.
func (e *Engine) CopyExactly(ctx context.Context, model jobs.RunID, count int, write func(...store.Write) error) error {
	h, err := exceptions.Read(ctx, e.records, model)
	if err != nil {
		return err
	}
	versions, err := e.Definitions.Versions(ctx)
	if err != nil {
		return err
	}
	copies := state.New(bulkWriter{write: write}, nil, nil, nil)
	for back := 1; back <= count && err == nil; back++ {
		run := *h.Run
		run.Begins, run.Ends = run.Begins.AddDate(0, 0, -back), run.Ends.AddDate(0, 0, -back)
		run.ID.Cycle, run.Created = run.Begins.Format(time.DateOnly), run.Ends
		run.Version = versions[min(back/7, len(versions)-1)].Version
		run.Stored, run.Ledger = state.Stored{}, ledger.Chain{}
		entries := map[string][]ledger.Entry{}
		for _, entry := range h.Entries {
			entry.Hash = ""
			entries[entry.Step] = append(entries[entry.Step], entry)
		}
		var c state.Change
		c.PutRun(&run, entries[""]...)
		for _, name := range h.Recorded() {
			step := *h.Step(name)
			step.Stored, step.Ledger = state.Stored{}, ledger.Chain{}
			step.Latest.Slices = slices.Clone(step.Latest.Slices)
			for i := range step.Latest.Slices {
				step.Latest.Slices[i].Run = run.ID.String()
			}
			if evidence, audited := h.Evidence[step.Latest.Evidence]; audited {
				evidence.Run = run.ID.String()
				if step.Latest.Evidence, err = e.putEvidence(ctx, evidence); err != nil {
					return err
				}
			}
			c.PutStep(run.ID.Step(name), &step, entries[name]...)
		}
		err = copies.Commit(ctx, &c)
	}
	return err
}

// putEvidence appends, which does not wait for the disk.
func (e *Engine) putEvidence(ctx context.Context, evidence gates.FrozenEvidence) (digest string, err error) {
	encoded, err := json.Marshal(evidence)
	if err != nil {
		return "", err
	}
	digest = proof.SHA256(encoded)
	blob, err := e.records.Blobs.Append(ctx, "evidence/"+digest+".json")
	if err != nil {
		return "", err
	}
	_, err = blob.Write(encoded)
	return digest, errors.Join(err, blob.Close())
}
