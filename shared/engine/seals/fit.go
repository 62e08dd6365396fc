package seals

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
)

// runsToSeal reads a run and all that it needed, and refuses unless they are finished and current. Any redo that is
// still spreading is first taken to its end, since it may void some of them.
func (s *Sealer) runsToSeal(ctx context.Context, id jobs.RunID) ([]*state.View, error) {
	if err := s.spreadRedos(ctx); err != nil {
		return nil, err
	}
	runs, err := withNeeded(ctx, s.records, id)
	if err != nil {
		return nil, err
	}
	if named := runs[len(runs)-1].Run; named.ClosedBy(ledger.ChoiceDelete) {
		return nil, state.DeletedRun(named)
	}
	passes := map[string]int{}
	for _, v := range runs {
		passes[v.Run.ID.String()] = v.Run.Pass
	}
	flaws, err := parallel.Map(runs, func(v *state.View) (advice.Message, error) {
		if flaw := whyUnfinished(v, v.Run.ID != id); flaw.Text != "" {
			return flaw, nil
		}
		return s.whyOutdated(ctx, v, passes)
	})
	if err != nil {
		return nil, err
	}
	for _, flaw := range flaws {
		if flaw.Text != "" {
			return nil, refuseSeal(id, flaw)
		}
	}
	return runs, nil
}

func refuseSeal(id jobs.RunID, why any) error {
	return refusal.Conflictf("%s was not sealed, since %s", id, why)
}

// whyUnfinished is empty for a run that has its final results. One that was only needed may also have been skipped.
func whyUnfinished(v *state.View, needed bool) advice.Message {
	run, name := v.Run, v.Run.ID.String()
	skipped := needed && run.Outcome == state.Skipped && !run.Summary().Dropped
	switch {
	case !run.Ended():
		return advice.Sprintf("%s has not finished. To see where it is: %s", name, advice.Status(name))
	case run.Outcome != state.Succeeded && !skipped:
		return advice.Sprintf("%s has the status %s, and only what has succeeded can be sealed", name, run.Outcome)
	case run.Summary().Early:
		return advice.Sprintf("%s began before its cycle had ended. Once that has, redo it: %s", name, advice.Run(name))
	}
	return advice.Message{}
}

// whyOutdated is empty for a run that was built on all that it should have been, as that now is. passes gives the pass
// of each run that it needed.
func (s *Sealer) whyOutdated(ctx context.Context, v *state.View, passes map[string]int) (advice.Message, error) {
	var late []string
	for _, group := range v.Group().Needs {
		runs, err := s.records.RunsWithin(ctx, group, v.Run.Begins, v.Run.Ends)
		if err != nil {
			return advice.Message{}, err
		}
		late = append(late, v.Run.BeganWithout(runs)...)
	}
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(v.Run.Built)), func(name string) bool {
		return v.Run.Built[name] == passes[name]
	})
	var flaw string
	switch {
	case len(changed) > 0:
		flaw = "was built on an earlier state of " + lists.Some(changed)
	case len(late) > 0:
		flaw = "began without " + lists.Some(late)
	case v.Run.Spared != "":
		flaw = "was left out of a redo that concerned it"
	default:
		return advice.Message{}, nil
	}
	rerun, err := redos.RerunToSuggest(ctx, s.records, v.Run.ID.Step(""))
	return advice.Sprintf("%s %s. To bring it up to date: %s", v.Run.ID, flaw, rerun), err
}
