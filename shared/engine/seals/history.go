package seals

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/figures"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/lists"
)

// History is what a certificate and a report say of a run's seals. It changes only when the run does.
type History struct {
	// Seal is the run's own, or else the first that it came under. It is On the run that the auditor named.
	Seal *ledger.Decision `json:"seal,omitempty"`
	// Restatements has every one that there has been, the earliest first.
	Restatements []gates.Restatement `json:"restatements,omitempty"`
}

// HistoryOf gives a run's seal and its restatements. It reads nothing for a run that was never reopened. A run that
// was only needed by a reopened one has a restatement only if it was redone. The view must have all the steps.
func HistoryOf(ctx context.Context, records *state.Store, v *state.View) (History, error) {
	history := History{Seal: v.Run.Seal()}
	for _, reopening := range v.Run.Reopenings {
		if reopening.Resealed == nil {
			reopening.After = v.Attempts()
		}
		if !restates(v.Run, reopening) {
			continue
		}
		restatement := gates.Restatement{
			Sealed: reopening.Sealed, Reopened: reopening.Reopened, Resealed: reopening.Resealed,
			Figures: []figures.Restated{},
		}
		for _, step := range stepsOf(v, reopening) {
			more, err := gates.RestateStep(ctx, records, v, step, reopening.Before[step], reopening.After[step])
			if err != nil {
				return History{}, err
			}
			restatement.Figures = append(restatement.Figures, more...)
		}
		history.Restatements = append(history.Restatements, restatement)
	}
	return history, nil
}

// restates tells whether a reopening matters to a run: it named that run, or the run's results have changed.
func restates(run *state.Run, reopening state.Reopening) bool {
	return reopening.Reopened.On == run.ID.String() || !maps.Equal(reopening.Before, reopening.After)
}

// stepsOf names the run's steps in order, and then any that it had at either seal and has no longer.
func stepsOf(v *state.View, reopening state.Reopening) []string {
	names := v.Graph.Names()
	for _, attempts := range []map[string]int{reopening.Before, reopening.After} {
		for _, name := range slices.Sorted(maps.Keys(attempts)) {
			names = lists.AppendNew(names, name)
		}
	}
	return names
}
