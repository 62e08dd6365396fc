package starts

import (
	"context"
	"fmt"
	"reflect"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/spec"
)

func (s *Starter) notices(ctx context.Context, id jobs.RunID, newest *state.Version) (remarks advice.Remarks, err error) {
	v, err := s.records.View(ctx, id)
	if err != nil {
		return remarks, err
	}
	var outdated []string
	suggest := func(sentence, step string) error {
		rerun, err := redos.RerunToSuggest(ctx, s.records, id.Step(step))
		remarks.Remark("%s: %s", sentence, rerun)
		return err
	}
	for _, name := range v.StepsThatAre(state.StepDone) {
		w, err := s.records.LatestWork(ctx, v, name)
		if err != nil {
			return remarks, err
		}
		if w.Version != v.Version && !reflect.DeepEqual(w.Definition.Action, v.Graph.Step(name).Action) {
			outdated = append(outdated, name)
		}
		if attempt := w.Record.Latest; attempt.Status != state.Succeeded || len(attempt.Inputs) == 0 || attempt.Worker != "" {
			continue
		}
		job, err := assignments.LastJob(ctx, s.records, v, name)
		if err != nil {
			return remarks, err
		}
		changes, err := s.inputs.Changed(ctx, job, w.Record.Latest.Inputs)
		if err != nil {
			remarks.Remark("Cannot tell whether the input of %s has changed: %s", name, err)
		} else if len(changes) > 0 {
			if err := suggest(fmt.Sprintf("Since %s ran, %s. To load it again", name, lists.Some(changes)), name); err != nil {
				return remarks, err
			}
		}
	}
	if v.Group().Watch() != nil && v.Run.Ended() {
		remarks.Remark("This cycle has had its run. Any file that it did not take waits for the next cycle's.")
	}
	if len(outdated) > 0 {
		if err := suggest(fmt.Sprintf("These steps finished before their definitions changed: %s. To redo the first", lists.Some(outdated)), outdated[0]); err != nil {
			return remarks, err
		}
	}
	if newest.ID != v.Run.Version {
		err = suggest(fmt.Sprintf("The definitions have changed, but this run keeps version %s. To redo it with the new ones", v.Run.Version), "")
	}
	return remarks, err
}

func noticesOfNew(ctx context.Context, records *state.Store, v *state.View, request StartRequest) (remarks advice.Remarks, err error) {
	group := v.Group()
	remarks = EarlyNotices(v)
	if v.Run.Early {
		if err := CheckEarly(v.Version, v.Run.ID, v.Run.Ends, request.Early); err != nil {
			return remarks, err
		}
	}
	if len(group.Needs) > 0 {
		remarks.Remark("It starts once the runs of %s that cover its cycle have succeeded.", lists.Some(group.Needs))
	}
	if group.Watch() != nil {
		remarks.Remark("It takes the files that have arrived, and is refused if there are none.")
		return remarks, nil
	}
	if group.Overlap == spec.OverlapSkip {
		earlier, err := admission.Overlapped(ctx, records, v.Run)
		if earlier != nil {
			remarks.Remark("%s has not ended, and the group has overlap: skip, so this run would be skipped. A backfill runs it.", earlier)
		}
		return remarks, err
	}
	return remarks, nil
}
