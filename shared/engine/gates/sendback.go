package gates

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
)

// sendBack adds the writes of the runs that a send-back voids directly, and lists all that it will void.
func sendBack(
	ctx context.Context, records *state.Store, c *state.Change, v *state.View, id jobs.StepID, decision ledger.Decision,
) ([]redos.Affected, error) {
	target := v
	redo := []string{decision.To, id.Name}
	// A step that is named in full is in another run.
	if to, err := jobs.ParseID(decision.To); err == nil {
		if target, err = neededRun(ctx, records, v, to); err != nil {
			return nil, err
		}
		redo = []string{to.Name}
	}
	switch to := redo[0]; {
	case !target.Graph.Has(to):
		return nil, refusal.Invalidf("%s", target.NoStep(to))
	case target == v && to != id.Name && !v.Graph.Before(id.Name)[to] && !v.NeedsNoWork(id.Name):
		return nil, refusal.Invalidf("%s does not come before %s, so redoing it would not change what was audited",
			to, id.Name)
	}
	affected, err := redos.ByHand(ctx, records, target, redos.Renewal{Redo: redo})
	if err != nil {
		return nil, err
	}
	notice := redos.NewNotice(target, nil, affected.Steps)
	others, err := redos.Foresee(ctx, records, target, notice, &affected)
	if err != nil {
		return nil, err
	}
	entry := ledger.Entry{
		Actor: decision.Actor, Event: "redo", Version: target.Run.Version, Note: decision.Note,
		Detail: lists.Some(affected.Steps) + ", sent back from " + id.String(),
	}
	redos.PutRedone(c, target.Run, notice, entry)
	if target != v {
		steps, err := redos.VoidAll(ctx, records, v)
		if err != nil {
			return nil, err
		}
		entry.Version = v.Run.Version
		entry.Detail = "every step, since " + decision.To + " is being redone"
		redos.PutRedone(c, v.Run, redos.NewNotice(v, nil, steps), entry)
	}
	return append([]redos.Affected{affected}, others...), nil
}

// neededRun finds the run of a step among those that v was built on, directly or not.
func neededRun(ctx context.Context, records *state.Store, v *state.View, to jobs.StepID) (*state.View, error) {
	seen := map[string]bool{}
	for queue := []*state.Run{v.Run}; len(queue) > 0; queue = queue[1:] {
		if _, needed := queue[0].Built[to.RunID.String()]; needed {
			return records.View(ctx, to.RunID)
		}
		for name := range queue[0].Built {
			if seen[name] {
				continue
			}
			id, _ := jobs.ParseID(name) // it was written from a RunID
			run, err := records.ReadRun(ctx, id.RunID)
			if err != nil {
				return nil, err
			}
			seen[name] = true
			queue = append(queue, run)
		}
	}
	return nil, refusal.Invalidf("%s does not need %s, so redoing that would not change what was audited",
		v.Run.ID, to.RunID)
}
