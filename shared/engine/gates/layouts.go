package gates

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
)

// LayoutChange is a change in the columns of a load's source, or of its table.
type LayoutChange struct {
	Step string `json:"step"`
	Text string `json:"text"`
}

// fewLoads is the most whose records are read one by one. A wide run has many audits, and each should not list them all.
const fewLoads = 16

// layoutChanges gathers those of the loads before an audit. held tells what publishing does to their tables.
func layoutChanges(
	ctx context.Context, records *state.Store, w *state.Work, held []jobs.HeldChange,
) (changes []LayoutChange, err error) {
	before := w.Graph.Before(w.ID.Name)
	isLoad := func(name string) bool { return before[name] && w.Graph.Step(name).CopiesRows() }
	loads := slices.DeleteFunc(slices.Clone(w.Graph.Names()), func(name string) bool { return !isLoad(name) })
	v := records.NewView(w.Run, w.Version)
	if len(loads) > fewLoads {
		if err := records.FillSteps(ctx, v); err != nil {
			return nil, err
		}
	}
	altered := map[string][]string{}
	for _, change := range held {
		altered[change.Step] = change.Altered
	}
	for _, name := range loads {
		if err := records.FillStep(ctx, v, name); err != nil {
			return nil, err
		}
		var texts []string
		for _, text := range slices.Concat(v.Step(name).Latest.LayoutChanges, altered[name]) {
			texts = lists.AppendNew(texts, text)
		}
		for _, text := range texts {
			changes = append(changes, LayoutChange{Step: name, Text: text})
		}
	}
	return changes, nil
}
