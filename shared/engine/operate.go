package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
)

// OperationRequest holds the details of a rerun, stop, skip, rollback or delete.
type OperationRequest struct {
	Note      string            `json:"note,omitempty" maxLength:"4000" doc:"Needed for a skip."`
	Params    map[string]string `json:"params,omitempty" doc:"For the rerun of a whole run: new values."`
	Through   string            `json:"through,omitempty" doc:"For a rerun: redo the later runs too, up to this cycle."`
	File      string            `json:"file,omitempty" maxLength:"1024" doc:"For the rerun of a load: a file in its connection to read in place of its own."`
	DryRun    bool              `json:"dry_run,omitempty"`
	Version   string            `json:"version,omitempty" maxLength:"16" doc:"For a dry run on one machine: take this version, from a dry run of apply, for the newest."`
	Previewed string            `json:"previewed,omitempty" maxLength:"64" doc:"The preview of a dry run. The request is then refused if that no longer holds, and is done only once."`
}

// Operated is the result of an operation, or what it would be.
type Operated struct {
	Operation Choice `json:"operation"`
	Affected
	// Missing is how many more people must decide to skip an audit.
	Missing int `json:"missing,omitempty"`
	// Redo lists the other runs that are done again: later cycles, and runs that need these.
	Redo   []Affected `json:"redo,omitempty"`
	DryRun bool       `json:"dry_run,omitempty"`
	// Version is the one that the run has afterwards.
	Version  string `json:"version,omitempty"`
	Preview  string `json:"preview,omitempty" doc:"Of a dry run: for previewed, in the request to go ahead."`
	Repeated bool   `json:"repeated,omitempty" doc:"Set if this preview had been carried out already."`
}

// operation is one request on its way. Its choice's function changes the view's run, and stores nothing.
type operation struct {
	*view
	who      Requester
	id       jobs.StepID
	request  OperationRequest
	decision *Decision
	result   Operated
	// voids is set if results are voided, and with them the runs that need this one.
	voids bool
	// pass is the run's before the operation.
	pass int
}

// Operate reruns, stops, skips, rolls back or deletes a step or, with no step name, a run.
func (e *Engine) Operate(ctx context.Context, who Requester, choice Choice, id jobs.StepID, request OperationRequest) (Operated, error) {
	request.Note = strings.TrimSpace(request.Note)
	switch {
	case choice == ChoiceSkip && request.Note == "":
		return Operated{}, refuse(Invalid, "say why it is skipped: %s", advice.AddNote())
	case choice != ChoiceRerun && (len(request.Params) > 0 || request.Through+request.File != ""):
		return Operated{}, refuse(Invalid, "only a rerun takes parameters, a file, or a cycle to go through")
	case id.Name != "" && len(request.Params) > 0:
		return Operated{}, refuse(Invalid, "parameters belong to the whole run, so only a rerun of %s can change them", id.RunID)
	}
	if request.DryRun {
		e = e.supposing(request.Version)
	}
	o := &operation{who: who, id: id, request: request}
	err := untilSettled(func() error { return e.operate(ctx, o, choice) })
	if err == nil && !request.DryRun {
		e.launch(ctx, id.RunID)
	}
	if errors.Is(err, errRepeated) {
		return Operated{Operation: choice, Affected: Affected{Run: id.RunID.String(), Steps: []string{}}, Repeated: true}, nil
	}
	if err != nil {
		return Operated{}, err
	}
	return o.result, nil
}

func (e *Engine) operate(ctx context.Context, o *operation, choice Choice) (err error) {
	if o.view, err = e.viewToOperate(ctx, o, choice); err != nil {
		return err
	}
	o.pass, o.run.Previewed = o.run.Pass, cmp.Or(o.request.Previewed, o.run.Previewed)
	o.decision = &Decision{Choice: choice, On: strings.TrimSuffix(o.id.String(), "/"), Note: o.request.Note, Actor: o.who.Actor, At: now()}
	o.result = Operated{Operation: choice, Affected: Affected{Run: o.id.RunID.String(), Steps: []string{}}}
	if !o.request.DryRun {
		if err := e.sign(ctx, o.decision); err != nil {
			return err
		}
	}
	if choice != ChoiceSkip && !o.who.MayOperate {
		return refuseNonOperator(o.who)
	}
	plans := map[Choice]func(context.Context, *operation) error{
		ChoiceRerun: e.planRerun, ChoiceStop: e.planStop, ChoiceSkip: e.planSkip, ChoiceRollback: e.planRollback, ChoiceDelete: e.planDelete,
	}
	if err := plans[choice](ctx, o); err != nil {
		return err
	}
	var notice redoNotice
	o.result.Version = o.run.Version
	if o.voids {
		notice = o.ownNotice(choice)
		if o.result.Redo, err = e.foresee(ctx, o.view, notice, &o.result.Affected); err != nil {
			return err
		}
	}
	switch preview := o.digest(); {
	case o.request.DryRun:
		o.result.DryRun, o.result.Preview = true, preview
		return nil
	case o.request.Previewed != "" && o.request.Previewed != preview:
		return refuseOutdated(o.id.RunID)
	}
	if o.run.Closed != nil || len(o.run.Stopped) > 0 {
		if err := e.markLeftovers(ctx, o.view); err != nil {
			return err
		}
	}
	entry := o.decision.entry(strings.TrimSpace(nameSome(o.result.Steps) + " " + describeParams(o.request.Params)))
	if o.request.File != "" {
		entry.Detail += ", from the file " + o.request.File
	}
	entry.Version = o.run.Version
	var c change
	if o.voids {
		c.putRedone(o.run, notice, entry)
	} else {
		c.putRun(o.run, entry)
	}
	return e.commit(ctx, &c)
}

func (o *operation) ownNotice(choice Choice) redoNotice {
	switch choice {
	case ChoiceRerun:
		notice := o.notice(&o.who.Actor, o.result.Steps)
		notice.Through, notice.Named = o.run.Through, o.id.Name
		return notice
	case ChoiceRollback:
		return o.notice(nil, o.result.Steps)
	}
	// The rows of a deleted run stay, so later cycles are as right as they were.
	return o.notice(nil, nil)
}

func refuseNonOperator(who Requester) error {
	return refuse(Forbidden, "this needs the role operator, which %s does not have", who.Name)
}

// viewToOperate lets a skip stand in for a run that was never started.
func (e *Engine) viewToOperate(ctx context.Context, o *operation, choice Choice) (*view, error) {
	v, err := e.viewAlone(ctx, o.id.RunID)
	skipsRun := choice == ChoiceSkip && o.id.Name == ""
	switch {
	case refused(err) && skipsRun:
		head, newest, err := e.newest(ctx)
		if err != nil {
			return nil, err
		}
		run, err := newest.newRun(head, StartRequest{Group: o.id.Group, Cycle: o.id.Cycle})
		if err != nil {
			return nil, err
		}
		if run.ID != o.id.RunID {
			return nil, refuse(Invalid, "write the run as %s", run.ID)
		}
		return e.newView(run, newest), nil
	case err != nil:
		return nil, err
	case v.run.carriedOut(o.request.Previewed):
		return nil, errRepeated
	case v.run.closedBy(ChoiceDelete) && !skipsRun && choice != ChoiceRollback:
		return nil, deletedRun(v.run)
	case o.id.Name != "" && !v.graph.has(o.id.Name):
		return nil, v.noStep(o.id.Name)
	}
	return v, nil
}

func deletedRun(run *runRecord) error {
	return refuse(NotFound, "run %s was deleted by %s. Its history is in %s. To run it afresh: %s",
		run.ID, run.Closed.Actor.Name, advice.Ledger(run.ID.String()), advice.Run(run.ID.String()))
}

// named returns the step that the operation names, or all of them.
func (o *operation) named() []string {
	if o.id.Name == "" {
		return o.graph.names()
	}
	return []string{o.id.Name}
}

func (o *operation) unfinished() []string {
	return slices.DeleteFunc(o.named(), func(name string) bool { return o.standing(name) == done })
}

func (e *Engine) planStop(_ context.Context, o *operation) error {
	switch o.result.Steps = o.unfinished(); {
	case len(o.result.Steps) == 0:
		return refuse(Conflict, "%s has finished, so there is nothing to stop", o.decision.On)
	case o.id.Name != "":
		o.run.Stopped = appendNew(o.run.Stopped, o.id.Name)
	case o.run.closedBy(ChoiceSkip):
		return refuse(Conflict, "%s was %s", o.id.RunID, o.run.Closed.account())
	default:
		o.run.Closed, o.run.Undoing = o.decision, nil
	}
	o.run.resumePass()
	return nil
}

func (e *Engine) planDelete(_ context.Context, o *operation) error {
	if o.nextUndo() != "" {
		return o.refuseInRollback()
	}
	steps := o.graph.withFollowers(o.named()...)
	o.result.Affected, o.voids = o.affected(steps, o.approved()), true
	o.markVoid(steps)
	if o.id.Name == "" {
		o.run.Closed, o.run.Undoing, o.run.LeftRows = o.decision, nil, slices.ContainsFunc(steps, o.wrote)
		// Its next start is a fresh one, even if a rollback comes between.
		o.run.Files = nil
	} else {
		o.run.Stopped = appendNew(o.run.Stopped, o.id.Name)
	}
	return nil
}
