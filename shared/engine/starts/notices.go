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

// noticesOfExisting tells what a start leaves as it is in a run that exists, although its files or definitions have
// changed, and how to redo that.
func (s *Starter) noticesOfExisting(ctx context.Context, id jobs.RunID, newest *state.Version) (advice.Remarks, error) {
	v, err := s.records.View(ctx, id)
	if err != nil {
		return advice.Remarks{}, err
	}
	if v.Run.Locked() {
		return sealNotices(v.Run), nil
	}
	var remarks advice.Remarks
	var redefined []string
	for _, name := range v.StepsThatAre(state.StepDone) {
		work, err := s.records.LatestWork(ctx, v, name)
		if err != nil {
			return advice.Remarks{}, err
		}
		if work.Version != v.Version && !reflect.DeepEqual(work.Definition.Action, v.Graph.Step(name).Action) {
			redefined = append(redefined, name)
		}
		if err := s.remarkOnInputs(ctx, v, name, work.Record.Latest, &remarks); err != nil {
			return advice.Remarks{}, err
		}
	}
	if v.Group().Watch() != nil && v.Run.Ended() {
		remarks.Remark("This cycle has had its run. Any file that it did not take waits for the next cycle's.")
	}
	if len(redefined) > 0 {
		lead := fmt.Sprintf("These steps finished before their definitions changed: %s. To redo the first",
			lists.Some(redefined))
		if err := s.suggestRerun(ctx, lead, id.Step(redefined[0]), &remarks); err != nil {
			return advice.Remarks{}, err
		}
	}
	if newest.ID != v.Run.Version {
		lead := fmt.Sprintf("The definitions have changed, but this run keeps version %s. To redo it with the new ones",
			v.Run.Version)
		if err := s.suggestRerun(ctx, lead, id.Step(""), &remarks); err != nil {
			return advice.Remarks{}, err
		}
	}
	return remarks, nil
}

// sealNotices says why a start leaves a sealed run as it is. It is empty for any other run.
func sealNotices(run *state.Run) (remarks advice.Remarks) {
	if run.Locked() {
		remarks.Remark("Nothing is run, since %s", run.DescribeLock())
	}
	return remarks
}

// remarkOnInputs adds a remark if the files that a step's attempt read have changed since.
func (s *Starter) remarkOnInputs(
	ctx context.Context, v *state.View, name string, attempt state.Attempt, remarks *advice.Remarks,
) error {
	// A worker's files may be out of this process's reach.
	if attempt.Status != state.Succeeded || len(attempt.Inputs) == 0 || attempt.Worker != "" {
		return nil
	}
	job, err := assignments.LastJob(ctx, s.records, v, name)
	if err != nil {
		return err
	}
	changes, err := s.inputs.Changed(ctx, job, attempt.Inputs)
	if err != nil {
		remarks.Remark("Cannot tell whether the input of %s has changed: %s", name, err)
		return nil
	}
	if len(changes) == 0 {
		return nil
	}
	lead := fmt.Sprintf("Since %s ran, %s. To load it again", name, lists.Some(changes))
	return s.suggestRerun(ctx, lead, v.Run.ID.Step(name), remarks)
}

// suggestRerun adds a remark that ends with the rerun of a step or, with no step name, of a run.
func (s *Starter) suggestRerun(ctx context.Context, lead string, id jobs.StepID, remarks *advice.Remarks) error {
	rerun, err := redos.RerunToSuggest(ctx, s.records, id)
	if err != nil {
		return err
	}
	remarks.Remark("%s: %s", lead, rerun)
	return nil
}

// noticesOfNew tells, for a preview, what a run that has yet to be created would wait for or be skipped for.
func noticesOfNew(ctx context.Context, records *state.Store, v *state.View) (advice.Remarks, error) {
	group := v.Group()
	remarks := EarlyNotices(v)
	if len(group.Needs) > 0 {
		remarks.Remark("It starts once the runs of %s that cover its cycle have succeeded.", lists.Some(group.Needs))
	}
	if group.Watch() != nil {
		remarks.Remark("It takes the files that have arrived, and is refused if there are none.")
		return remarks, nil
	}
	if group.Overlap != spec.OverlapSkip {
		return remarks, nil
	}
	earlier, err := admission.Overlapped(ctx, records, v.Run)
	if err != nil {
		return advice.Remarks{}, err
	}
	if earlier != nil {
		remarks.Remark("%s has not ended, and the group has overlap: skip, so this run would be skipped. "+
			"A backfill runs it.", earlier)
	}
	return remarks, nil
}
