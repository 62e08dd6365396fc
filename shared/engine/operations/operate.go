// Package operations reruns, stops, skips, rolls back and deletes runs and steps. Each is planned on a view, which a
// dry run only shows, and is then stored in one change.
package operations

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/previews"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
)

// RollbackChecker looks into the warehouse before a rollback.
type RollbackChecker interface {
	// CheckRollback says why loads, given last first, cannot be rolled back. It changes nothing.
	CheckRollback(ctx context.Context, loads []jobs.Job) error
}

// Operator carries operations out.
type Operator struct {
	records *state.Store
	checker RollbackChecker
	signer  proof.Signer
	launch  func(context.Context, jobs.RunID)
}

// New returns an operator. It calls launch for each run that it has changed.
func New(records *state.Store, checker RollbackChecker, signer proof.Signer, launch func(context.Context, jobs.RunID)) *Operator {
	return &Operator{records: records, checker: checker, signer: signer, launch: launch}
}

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
	Operation ledger.Choice `json:"operation"`
	redos.Affected
	// Missing is how many more people must decide to skip an audit.
	Missing int `json:"missing,omitempty"`
	// Redo lists the other runs that are done again: later cycles, and runs that need these.
	Redo   []redos.Affected `json:"redo,omitempty"`
	DryRun bool             `json:"dry_run,omitempty"`
	// Version is the one that the run has afterwards.
	Version  string `json:"version,omitempty"`
	Preview  string `json:"preview,omitempty" doc:"Of a dry run: for previewed, in the request to go ahead."`
	Repeated bool   `json:"repeated,omitempty" doc:"Set if this preview had been carried out already."`
}

// operation is one request on its way. Its choice's function changes the view's run, and stores nothing.
type operation struct {
	*state.View
	who      ledger.Requester
	id       jobs.StepID
	request  OperationRequest
	decision *ledger.Decision
	result   Operated
	// voids is set if results are voided, and with them the runs that need this one.
	voids bool
	// pass is the run's before the operation.
	pass int
}

// Operate reruns, stops, skips, rolls back or deletes a step or, with no step name, a run.
func (op *Operator) Operate(ctx context.Context, who ledger.Requester, choice ledger.Choice, id jobs.StepID, request OperationRequest) (Operated, error) {
	request.Note = strings.TrimSpace(request.Note)
	switch {
	case choice == ledger.ChoiceSkip && request.Note == "":
		return Operated{}, refusal.Invalidf("say why it is skipped: %s", advice.AddNote())
	case choice != ledger.ChoiceRerun && (len(request.Params) > 0 || request.Through+request.File != ""):
		return Operated{}, refusal.Invalidf("only a rerun takes parameters, a file, or a cycle to go through")
	case id.Name != "" && len(request.Params) > 0:
		return Operated{}, refusal.Invalidf("parameters belong to the whole run, so only a rerun of %s can change them", id.RunID)
	}
	if request.DryRun {
		ctx = op.records.Supposing(ctx, request.Version)
	}
	o := &operation{who: who, id: id, request: request}
	err := state.RetryConflicts(func() error { return op.operate(ctx, o, choice) })
	if err == nil && !request.DryRun {
		op.launch(ctx, id.RunID)
	}
	if errors.Is(err, previews.ErrRepeated) {
		return Operated{Operation: choice, Affected: redos.Affected{Run: id.RunID.String(), Steps: []string{}}, Repeated: true}, nil
	}
	if err != nil {
		return Operated{}, err
	}
	return o.result, nil
}

func (op *Operator) operate(ctx context.Context, o *operation, choice ledger.Choice) (err error) {
	if o.View, err = viewToOperate(ctx, op.records, o, choice); err != nil {
		return err
	}
	o.pass, o.Run.Previewed = o.Run.Pass, cmp.Or(o.request.Previewed, o.Run.Previewed)
	o.decision = &ledger.Decision{Choice: choice, On: strings.TrimSuffix(o.id.String(), "/"), Note: o.request.Note, Actor: o.who.Actor, At: state.Now()}
	o.result = Operated{Operation: choice, Affected: redos.Affected{Run: o.id.RunID.String(), Steps: []string{}}}
	if !o.request.DryRun {
		if err := o.decision.Sign(ctx, op.signer); err != nil {
			return err
		}
	}
	if choice != ledger.ChoiceSkip && !o.who.MayOperate {
		return refuseNonOperator(o.who)
	}
	if err := op.planChoice(ctx, o, choice); err != nil {
		return err
	}
	var notice redos.Notice
	o.result.Version = o.Run.Version
	if o.voids {
		notice = o.ownNotice(choice)
		if o.result.Redo, err = redos.Foresee(ctx, op.records, o.View, notice, &o.result.Affected); err != nil {
			return err
		}
	}
	switch preview := o.digest(); {
	case o.request.DryRun:
		o.result.DryRun, o.result.Preview = true, preview
		return nil
	case o.request.Previewed != "" && o.request.Previewed != preview:
		return previews.Outdated(o.id.RunID)
	}
	if o.Run.Closed != nil || len(o.Run.Stopped) > 0 {
		if err := gates.MarkLeftovers(ctx, op.records, o.View); err != nil {
			return err
		}
	}
	entry := o.decision.Entry(strings.TrimSpace(lists.Some(o.result.Steps) + " " + state.DescribeParams(o.request.Params)))
	if o.request.File != "" {
		entry.Detail += ", from the file " + o.request.File
	}
	entry.Version = o.Run.Version
	var c state.Change
	if o.voids {
		redos.PutRedone(&c, o.Run, notice, entry)
	} else {
		c.PutRun(o.Run, entry)
	}
	return op.records.Commit(ctx, &c)
}

func (op *Operator) planChoice(ctx context.Context, o *operation, choice ledger.Choice) error {
	switch choice {
	case ledger.ChoiceRerun:
		return planRerun(ctx, op.records, o)
	case ledger.ChoiceStop:
		return planStop(o)
	case ledger.ChoiceSkip:
		return planSkip(o)
	case ledger.ChoiceRollback:
		return op.planRollback(ctx, o)
	case ledger.ChoiceDelete:
		return planDelete(o)
	}
	return refusal.Invalidf("%s is not an operation", choice)
}

func (o *operation) ownNotice(choice ledger.Choice) redos.Notice {
	switch choice {
	case ledger.ChoiceRerun:
		notice := redos.NewNotice(o.View, &o.who.Actor, o.result.Steps)
		notice.Through, notice.Named = o.Run.Through, o.id.Name
		return notice
	case ledger.ChoiceRollback:
		return redos.NewNotice(o.View, nil, o.result.Steps)
	}
	// The rows of a deleted run stay, so later cycles are as right as they were.
	return redos.NewNotice(o.View, nil, nil)
}

func refuseNonOperator(who ledger.Requester) error {
	return refusal.Forbiddenf("this needs the role operator, which %s does not have", who.Name)
}

// viewToOperate lets a skip stand in for a run that was never started.
func viewToOperate(ctx context.Context, records *state.Store, o *operation, choice ledger.Choice) (*state.View, error) {
	v, err := records.View(ctx, o.id.RunID)
	skipsRun := choice == ledger.ChoiceSkip && o.id.Name == ""
	switch {
	case refusal.Is(err) && skipsRun:
		head, newest, err := records.Newest(ctx)
		if err != nil {
			return nil, err
		}
		run, err := newest.NewRun(head, o.id.Group, o.id.Cycle, nil)
		if err != nil {
			return nil, err
		}
		if run.ID != o.id.RunID {
			return nil, refusal.Invalidf("write the run as %s", run.ID)
		}
		return records.NewView(run, newest), nil
	case err != nil:
		return nil, err
	case v.Run.CarriedOut(o.request.Previewed):
		return nil, previews.ErrRepeated
	case v.Run.ClosedBy(ledger.ChoiceDelete) && !skipsRun && choice != ledger.ChoiceRollback:
		return nil, state.DeletedRun(v.Run)
	case o.id.Name != "" && !v.Graph.Has(o.id.Name):
		return nil, v.NoStep(o.id.Name)
	}
	return v, nil
}

// named returns the step that the operation names, or all of them.
func (o *operation) named() []string {
	if o.id.Name == "" {
		return o.Graph.Names()
	}
	return []string{o.id.Name}
}

func (o *operation) unfinished() []string {
	return slices.DeleteFunc(o.named(), func(name string) bool { return o.Standing(name) == state.StepDone })
}

func planStop(o *operation) error {
	switch o.result.Steps = o.unfinished(); {
	case len(o.result.Steps) == 0:
		return refusal.Conflictf("%s has finished, so there is nothing to stop", o.decision.On)
	case o.id.Name != "":
		o.Run.Stopped = lists.AppendNew(o.Run.Stopped, o.id.Name)
	case o.Run.ClosedBy(ledger.ChoiceSkip):
		return refusal.Conflictf("%s was %s", o.id.RunID, o.Run.Closed.Account())
	default:
		o.Run.Closed, o.Run.Undoing = o.decision, nil
	}
	o.Run.ResumePass()
	return nil
}

func planDelete(o *operation) error {
	if o.NextUndo() != "" {
		return redos.RefuseInRollback(o.View)
	}
	steps := o.Graph.WithFollowers(o.named()...)
	o.result.Affected, o.voids = redos.AffectedIn(o.View, steps, redos.ApprovedAudits(o.View)), true
	redos.MarkVoid(o.View, steps)
	if o.id.Name == "" {
		o.Run.Closed, o.Run.Undoing, o.Run.LeftRows = o.decision, nil, slices.ContainsFunc(steps, o.Wrote)
		// Its next start is a fresh one, even if a rollback comes between.
		o.Run.Files = nil
	} else {
		o.Run.Stopped = lists.AppendNew(o.Run.Stopped, o.id.Name)
	}
	return nil
}

// digest leaves out the steps of a stop or a skip, which within one pass only get fewer as the run goes on.
func (o *operation) digest() string {
	whole := o.result
	if whole.Operation == ledger.ChoiceStop || whole.Operation == ledger.ChoiceSkip {
		whole.Steps = nil
	}
	return previews.Digest(whole, o.id, o.pass, o.who.Actor, o.request.Params, o.request.Through, o.request.File)
}
