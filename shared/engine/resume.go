package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
)

// resume carries an existing run on, as far as a person can without redoing anything.
func (e *Engine) resume(ctx context.Context, actor Actor, id jobs.RunID, request StartRequest, plan *StartPlan) error {
	v, err := e.viewAlone(ctx, id)
	if err != nil || v.run.carriedOut(request.Previewed) {
		return err
	}
	entry, err := e.planResume(ctx, actor, v, request)
	if err == nil && v.run.dueAgain(now()) {
		v.run.Previewed = cmp.Or(request.Previewed, v.run.Previewed)
		return e.redoEarly(ctx, actor, v, plan)
	}
	if err == nil && entry != nil {
		v.run.Previewed = cmp.Or(request.Previewed, v.run.Previewed)
		err = e.commitStart(ctx, &change{}, v, *entry, plan)
	}
	if err == nil {
		e.launch(ctx, id)
	}
	return err
}

// planResume changes the view's run, and stores nothing. It returns no entry if there is nothing to change.
func (e *Engine) planResume(ctx context.Context, actor Actor, v *view, request StartRequest) (*Entry, error) {
	wanted, deleted := renewal{}, v.run.closedBy(ChoiceDelete)
	if deleted {
		wanted.newParams = request.Params
	} else if err := v.checkSameParams(request.Params); err != nil {
		return nil, err
	}
	head, err := e.head(ctx)
	if err != nil {
		return nil, err
	}
	// A skipped run stays skipped. A backfill runs what overlap: skip dropped, and leaves what people have stopped.
	var reopened bool
	if dropped := v.run.Closed != nil && v.run.Closed.Actor == weir; request.Backfill == dropped && (dropped || !v.run.closedBy(ChoiceSkip)) {
		if reopened, err = v.reopen(); err != nil {
			return nil, err
		}
	}
	failures, interrupted := v.retriable(), v.standingAt(lost)
	entry := Entry{Actor: actor, Event: "continued"}
	switch {
	case v.run.Closed == nil && (len(failures) > 0 || reopened):
		entry.Event, entry.Detail, wanted.retry = "retried", nameSome(failures), slices.Concat(failures, interrupted)
		// A follower may be starting without an optional step at this moment.
		wanted.redo = slices.DeleteFunc(slices.Clone(failures), func(name string) bool {
			return !v.graph.byName[name].Optional || len(v.graph.followers[name]) == 0
		})
		if reopened {
			entry.Event = "restarted"
		}
		fallthrough
	case v.run.Closed == nil && v.redoHasNotBegun() && head.Version != v.run.Version:
		// On one machine, the definitions are often put right after a send-back or rerun, and before this.
		v.run.addStarter(actor)
		_, err = e.renew(ctx, v, wanted)
	case v.run.Closed == nil && len(interrupted) > 0:
		entry.Detail = "after an interruption of " + nameSome(interrupted)
		v.run.nextPass()
		v.run.Retry = marked(v.run.Retry, interrupted, v.run.Pass)
	case v.run.Closed == nil && v.run.ended() && v.has(ready):
		v.run.nextPass()
	default:
		return nil, nil
	}
	entry.Version = v.run.Version
	return &entry, err
}

func (v *view) checkSameParams(given map[string]string) error {
	group := v.version.Project.Groups[v.run.ID.Group]
	had, err := group.BindParams(v.run.Params)
	if err != nil {
		return err
	}
	wanted, err := group.BindParams(merged(v.run.Params, given))
	if err != nil {
		return refuse(Invalid, "%s", err)
	}
	if !maps.Equal(had, wanted) {
		return refuse(Conflict, "run %s has %s. To redo it with other parameters: %s",
			v.run.ID, describeParams(had), advice.Rerun(v.run.ID.String(), advice.RerunOptions{Params: given}))
	}
	return nil
}

func merged(base, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}

// retriable names the failed steps that may be tried again: no rejection, and no optional step that a follower has
// already gone on without. A gate whose approval lapsed may be, unless steps were built on that.
func (v *view) retriable() []string {
	return slices.DeleteFunc(v.standingAt(failed, done), func(name string) bool {
		step := v.step(name)
		unused := step.Reopened && !step.Relied || step.Rechecked
		return step.Latest.Status != Failed || step.Latest.rejected() || !unused && slices.ContainsFunc(v.graph.followers[name], v.hasBegun)
	})
}

func (v *view) redoHasNotBegun() bool {
	redone := slices.Contains(slices.Collect(maps.Values(v.run.Redo)), v.run.Pass)
	return redone && !slices.ContainsFunc(v.version.graphs[v.run.ID.Group].names(), func(name string) bool {
		return v.step(name).Latest.Pass == v.run.Pass
	})
}

func (e *Engine) notices(ctx context.Context, id jobs.RunID, newest *version) (remarks advice.Remarks, err error) {
	v, err := e.viewAlone(ctx, id)
	if err != nil {
		return remarks, err
	}
	var outdated []string
	suggest := func(sentence, step string) error {
		rerun, err := e.rerunToSuggest(ctx, id.Step(step))
		remarks.Remark("%s: %s", sentence, rerun)
		return err
	}
	for _, name := range v.standingAt(done) {
		w, err := e.claimedIn(ctx, v, name)
		if err != nil {
			return remarks, err
		}
		if w.version != v.version && !reflect.DeepEqual(w.definition.Action, v.graph.byName[name].Action) {
			outdated = append(outdated, name)
		}
		if attempt := w.record.Latest; attempt.Status != Succeeded || len(attempt.Inputs) == 0 || attempt.Worker != "" {
			continue
		}
		job, err := e.lastJob(ctx, v, name)
		if err != nil {
			return remarks, err
		}
		changes, err := e.options.Runner.Changed(ctx, job, w.record.Latest.Inputs)
		if err != nil {
			remarks.Remark("Cannot tell whether the input of %s has changed: %s", name, err)
		} else if len(changes) > 0 {
			if err := suggest(fmt.Sprintf("Since %s ran, %s. To load it again", name, nameSome(changes)), name); err != nil {
				return remarks, err
			}
		}
	}
	if v.group().Watch() != nil && v.run.ended() {
		remarks.Remark("This cycle has had its run. Any file that it did not take waits for the next cycle's.")
	}
	if len(outdated) > 0 {
		if err := suggest(fmt.Sprintf("These steps finished before their definitions changed: %s. To redo the first", nameSome(outdated)), outdated[0]); err != nil {
			return remarks, err
		}
	}
	if newest.ID != v.run.Version {
		err = suggest(fmt.Sprintf("The definitions have changed, but this run keeps version %s. To redo it with the new ones", v.run.Version), "")
	}
	return remarks, err
}
