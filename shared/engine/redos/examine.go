package redos

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
)

// Examine looks at each step that a run is to do again. It refuses one that would build on its own earlier work, or
// read the rows of later cycles. Otherwise it adds to affected what the steps will read, and which have no undo.
// What is true of every cycle is noted only if firstOfGroup is set.
func Examine(ctx context.Context, records *state.Store, v *state.View, affected *Affected, firstOfGroup bool) error {
	var liveSources []string
	for _, step := range v.Graph.Steps {
		name := step.Name
		redone := v.Void(name) || slices.Contains(affected.Steps, name)
		if !redone || !*step.Enabled || v.ToSkip(name) {
			continue
		}
		if v.Step(name).Undo && RepeatHarms(v, name) {
			return refuseRepeat(ctx, records, v, name)
		}
		if err := checkReadsNoLaterRows(ctx, records, v, name); err != nil {
			return err
		}
		if step.RepeatsBlindly() && v.Wrote(name) {
			affected.NoUndo = append(affected.NoUndo, name)
		}
		if file := v.Run.Files[name]; file != "" {
			notice := fmt.Sprintf("%s reads the corrected file %s, not its own.", v.Run.ID.Step(name), file)
			affected.Notices = append(affected.Notices, notice)
		} else if sources := v.Graph.RedoOf(name).Live; len(sources) > 0 {
			liveSources = append(liveSources, fmt.Sprintf("%s (%s)", strings.Join(sources, ", "), name))
		}
	}
	if !firstOfGroup || len(liveSources) == 0 {
		return nil
	}
	isOld, err := records.HasLaterRuns(ctx, v)
	if err != nil {
		return err
	}
	if isOld {
		notice := fmt.Sprintf("%s is an old cycle, but reads these as they are today: %s.",
			v.Run.ID, lists.Some(liveSources))
		affected.Notices = append(affected.Notices, notice)
	}
	return nil
}

// RepeatHarms tells whether a step, done again, would build on its earlier work. It would not if the steps that clear
// that work have all done so since, or are about to.
func RepeatHarms(v *state.View, name string) bool {
	redo := v.Graph.RedoOf(name)
	if redo.Harm == "" {
		return false
	}
	leavesWork := func(clearer string) bool {
		clearedSince := v.Step(clearer).PublishedAt().After(v.Step(name).PublishedAt())
		return !v.Void(clearer) && !v.Holds(clearer) && !clearedSince
	}
	return len(redo.With) == 0 || slices.ContainsFunc(redo.With, leavesWork)
}

func refuseRepeat(ctx context.Context, records *state.Store, v *state.View, name string) error {
	redo := v.Graph.RedoOf(name)
	var alternative advice.Message
	if len(redo.With) == 1 {
		rerun, err := RerunToSuggest(ctx, records, v.Run.ID.Step(redo.With[0]))
		if err != nil {
			return err
		}
		alternative = advice.Sprintf(". Or redo it from the step that clears its work: %s", rerun)
	}
	return refusal.Conflictf("nothing was changed, since %s %s, and nothing takes back what it did before. %s%s",
		v.Run.ID.Step(name), redo.Harm, v.Graph.Step(name).WayToRedo(), alternative)
}

// checkReadsNoLaterRows refuses to redo a step that would read rows of later cycles, which were not there the first
// time.
func checkReadsNoLaterRows(ctx context.Context, records *state.Store, v *state.View, name string) error {
	readWhole := v.Graph.RedoOf(name).Whole
	if len(readWhole) == 0 || !v.Step(name).Undo {
		return nil
	}
	for run, err := range state.Scan[state.RunSummary](ctx, records, laterRuns(v.Run)) {
		if err != nil {
			return err
		}
		later, err := records.View(ctx, run.ID)
		if err != nil {
			return err
		}
		for _, writer := range later.Graph.Names() {
			table, shared := readWhole.Shared(later.Graph.AccessOf(writer).Writes.Named())
			if shared && later.Step(writer).Undo {
				return refusal.Conflictf("nothing was changed, since %s reads %s with no last cycle, "+
					"and would now find the rows of %s there. "+
					"Give its SQL a condition on the cycle, such as etl_cycle <= '{{cycle}}'",
					v.Run.ID.Step(name), table.Name, run.ID)
			}
		}
	}
	return nil
}
