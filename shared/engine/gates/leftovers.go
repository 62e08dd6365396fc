package gates

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// An abandoned run holds up no other, and nor does a later one, but either may have left rows that its audits never
// passed. The same audit in other cycles then waits for a person, until one has approved it knowing of those rows, or
// they are rolled back.

// leftover marks a run that may have left such rows.
type leftover struct {
	state.Stored
	Run jobs.RunID `json:"run"`
}

func leftoverKey(audit jobs.StepID) store.Key {
	return store.Key{Partition: leftoverPartition(audit.Group, audit.Name), Sort: audit.Cycle}
}

// markLeftover notes that an audit's run may leave rows which the audit has not passed.
func markLeftover(c *state.Change, audit jobs.StepID) {
	c.Put(leftoverKey(audit), store.Any, leftover{Run: audit.RunID})
}

// MarkLeftovers marks every audit of a run, ahead of the commit that abandons it. A needless mark is dropped later.
func MarkLeftovers(ctx context.Context, records *state.Store, v *state.View) error {
	audits := slices.DeleteFunc(slices.Clone(v.Graph.Steps), func(step *spec.Step) bool { return step.Audit == nil })
	for batch := range slices.Chunk(audits, store.MaxWrites) {
		var c state.Change
		for _, audit := range batch {
			markLeftover(&c, v.Run.ID.Step(audit.Name))
		}
		if err := records.Commit(ctx, &c); err != nil {
			return err
		}
	}
	return nil
}

// findLeftovers names the cycles whose unpassed rows may lie behind an audit.
func findLeftovers(ctx context.Context, records *state.Store, w *state.Work) (cycles []string, err error) {
	audit := w.ID
	ordered := w.Version.Project.Groups[audit.Group].Overlap != spec.OverlapAllow
	// An approval clears the marks in its own transaction, which has room for only so many.
	query := store.Query{Partition: leftoverPartition(audit.Group, audit.Name), Limit: store.MaxWrites / 2}
	marks, err := state.List[leftover](ctx, records, query)
	if err != nil {
		return nil, err
	}
	for _, mark := range marks {
		if mark.Run == audit.RunID {
			continue
		}
		v, err := records.View(ctx, mark.Run)
		if err != nil {
			return nil, err
		}
		overtook := ordered && v.Run.Place() > w.Run.Place() && v.HasBegun(audit.Name)
		if unpassed(v, audit.Name) && (v.Abandoned() || overtook) {
			cycles = append(cycles, mark.Run.Cycle)
		} else if v.Run.Ended() && v.Run.Outcome != state.Failed {
			if err := records.Remove(ctx, leftoverKey(mark.Run.Step(audit.Name)), mark.Revision()); err != nil {
				return nil, err
			}
		}
	}
	return cycles, nil
}

// unpassed tells whether a step has written rows for an audit that has not let them through. Held rows do not
// count, and nor do those that the next cycle's load replaces.
func unpassed(v *state.View, audit string) bool {
	if !v.Graph.Has(audit) || v.Standing(audit) == state.StepDone || v.ToConfirm(audit) {
		return false
	}
	stretch := v.Graph.Stretch(audit)
	if own := v.Graph.Step(audit); own.Audit != nil && own.Audit.OfLoad {
		// A load's own checks vouch for no other step's rows.
		stretch = map[string]bool{own.Needs[0]: true}
	}
	return slices.ContainsFunc(v.Graph.Steps, func(step *spec.Step) bool {
		table, _ := step.Filled()
		replaced := step.ClearsEarlierRows() && redos.TargetIn(v, step.Name, v.Run.ID.Cycle) == table+"\n"
		// The step may have been made to hold its rows after it had written some.
		unheld := step.HeldBy == nil || v.Step(step.Name).Undo && !v.Step(step.Name).WasHeld
		return unheld && v.Wrote(step.Name) && !replaced && stretch[step.Name]
	})
}

// leftoverPartition lists the abandoned runs whose rows an audit may have to point out.
func leftoverPartition(group, audit string) string { return "leftovers/" + group + "/" + audit }
