package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/spec"
)

// A dry run ends with a digest of what it showed. A request that quotes the digest is refused if a dry run would now
// give another. It is also done only once: the record that it changes keeps the digest.

var errRepeated = errors.New("the request has been carried out already")

func previewDigest(shown ...any) string {
	encoded, _ := json.Marshal(shown) // they are plain data
	return digestOf(encoded)[:32]
}

func refuseOutdated(what any) error {
	return refuse(Conflict, "%s has changed since the preview, so nothing was done", what)
}

func (r *runRecord) carriedOut(previewed string) bool {
	return previewed != "" && r.Previewed == previewed
}

// digest leaves out the steps of a stop or a skip, which within one pass only get fewer as the run goes on.
func (o *operation) digest() string {
	whole := o.result
	if whole.Operation == ChoiceStop || whole.Operation == ChoiceSkip {
		whole.Steps = nil
	}
	return previewDigest(whole, o.id, o.pass, o.who.Actor, o.request.Params, o.request.Through, o.request.File)
}

// StartPlan is what a start would do.
type StartPlan struct {
	Run    string `json:"run"`
	Create bool   `json:"create"`
	// Steps are those that would be done. With none, the start changes nothing.
	Steps []string `json:"steps"`
	// Approvals names the audits whose approval would be voided.
	Approvals []string `json:"approvals,omitempty"`
	// Redo lists the other runs that would be done again, since they have read what this one is to write.
	Redo    []Affected        `json:"redo,omitempty"`
	Version string            `json:"version"`
	Params  map[string]string `json:"params,omitempty" doc:"With the defaults."`
	advice.Remarks
	Preview string `json:"preview" doc:"For previewed, in the request to start."`
}

// PreviewStart changes nothing.
func (e *Engine) PreviewStart(ctx context.Context, actor Actor, request StartRequest) (plan StartPlan, err error) {
	head, newest, err := e.newest(ctx)
	if err != nil {
		return plan, err
	}
	run, err := newest.newRun(head, request)
	if err != nil {
		return plan, err
	}
	plan.Run = run.ID.String()
	pass := 0
	v, err := e.viewAlone(ctx, run.ID)
	switch {
	case refused(err):
		v = e.newView(run, newest)
		plan.Create, plan.Steps = true, v.graph.names()
		if plan.Remarks, err = e.noticesOfNew(ctx, v, request); err == nil {
			_, err = e.foreseeStart(ctx, v, &plan)
		}
	case err != nil:
	case v.run.carriedOut(request.Previewed):
		err = errRepeated
	default:
		pass = v.run.Pass
		err = e.previewResume(ctx, actor, v, request, &plan)
	}
	if err != nil {
		return plan, err
	}
	if plan.Params, err = v.group().BindParams(v.run.Params); err != nil {
		return plan, refuse(Invalid, "%s", err)
	}
	plan.Version = v.run.Version
	plan.Preview = previewDigest(plan, pass, actor)
	return plan, nil
}

func (e *Engine) previewResume(ctx context.Context, actor Actor, v *view, request StartRequest, plan *StartPlan) error {
	approved, was := v.approved(), v.status()
	entry, err := e.planResume(ctx, actor, v, request)
	if err != nil {
		return err
	}
	if v.run.dueAgain(now()) {
		_, err = e.planEarlyRedo(ctx, actor, v, plan)
		return err
	}
	plan.Steps = []string{}
	if entry == nil {
		plan.Notices = []string{fmt.Sprintf("This run exists, with the status %s, and has nothing to try again.", was)}
		return nil
	}
	clear(v.standings)
	plan.Steps = v.standingAt(ready, held, lost)
	plan.Approvals = slices.DeleteFunc(approved, func(name string) bool { return !v.void(name) })
	_, err = e.foreseeStart(ctx, v, plan)
	return err
}

// foreseeStart is foresee for a run that is about to be created, or to go on. It returns a notice if later cycles may have
// gone without the rows that the run has yet to write.
func (e *Engine) foreseeStart(ctx context.Context, v *view, plan *StartPlan) (notice *redoNotice, err error) {
	own := Affected{Steps: slices.DeleteFunc(v.graph.names(), func(name string) bool { return v.standing(name) == done && !v.holds(name) })}
	if late, err := e.hasLaterReaders(ctx, v); err != nil {
		return nil, err
	} else if late {
		notice = new(v.notice(nil, own.Steps))
		others, err := e.foresee(ctx, v, *notice, &own)
		plan.Redo = append(plan.Redo, others...)
		plan.AddRemarks(own.Remarks)
		return notice, err
	}
	err = e.examine(ctx, v, &own, v.run.Renewed > 0)
	plan.AddRemarks(own.Remarks)
	return nil, err
}

// supposing gives an engine for a dry run, which takes a version that was only tried out to be the newest.
func (e *Engine) supposing(id string) *Engine {
	tried := e.tried.Load()
	if tried == nil || tried.ID != id {
		return e
	}
	supposed := New(e.options)
	supposed.supposed = tried.withGraphs()
	supposed.versions[id] = supposed.supposed
	return supposed
}

func (e *Engine) noticesOfNew(ctx context.Context, v *view, request StartRequest) (remarks advice.Remarks, err error) {
	group := v.group()
	remarks = v.earlyNotices()
	if v.run.Early {
		if err := v.version.checkEarly(v.run.ID, v.run.Ends, request.Early); err != nil {
			return remarks, err
		}
	}
	if len(group.Needs) > 0 {
		remarks.Remark("It starts once the runs of %s that cover its cycle have succeeded.", nameSome(group.Needs))
	}
	if group.Watch() != nil {
		remarks.Remark("It takes the files that have arrived, and is refused if there are none.")
		return remarks, nil
	}
	if group.Overlap == spec.OverlapSkip {
		earlier, err := e.overlapped(ctx, v.run)
		if earlier != nil {
			remarks.Remark("%s has not ended, and the group has overlap: skip, so this run would be skipped. A backfill runs it.", earlier)
		}
		return remarks, err
	}
	return remarks, nil
}
