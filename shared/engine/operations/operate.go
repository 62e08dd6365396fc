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

// Operator carries operations out, and previews them.
type Operator struct {
	records *state.Store
	checker RollbackChecker
	signer  proof.Signer
	launch  func(context.Context, jobs.RunID)
}

// New returns an operator. It calls launch for each run that it has changed.
func New(
	records *state.Store, checker RollbackChecker, signer proof.Signer, launch func(context.Context, jobs.RunID),
) *Operator {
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

// operation is one try at a request. The plan function of its choice changes the view's run, and stores nothing.
type operation struct {
	*state.View
	who    ledger.Requester
	choice ledger.Choice
	// id has no step name if the operation is on the whole run.
	id      jobs.StepID
	request OperationRequest

	// passBefore is the pass that the run was in before the operation.
	passBefore int
	decision   *ledger.Decision
	result     Operated
	// notice is set if the operation voids results, and so the runs that were built on them.
	notice *redos.Notice
}

// Operate reruns, stops, skips, rolls back or deletes a step or, with no step name, a run.
func (op *Operator) Operate(
	ctx context.Context, who ledger.Requester, choice ledger.Choice, id jobs.StepID, request OperationRequest,
) (Operated, error) {
	request.Note = strings.TrimSpace(request.Note)
	if err := checkRequest(choice, id, request); err != nil {
		return Operated{}, err
	}
	if request.DryRun {
		ctx = op.records.Supposing(ctx, request.Version)
	}
	var o *operation
	err := state.RetryConflicts(func() error {
		o = &operation{who: who, choice: choice, id: id, request: request}
		o.result = Operated{Operation: choice, Affected: redos.Affected{Run: id.RunID.String(), Steps: []string{}}}
		return op.try(ctx, o)
	})
	if errors.Is(err, previews.ErrRepeated) {
		o.result.Repeated = true
		return o.result, nil
	}
	if err != nil {
		return Operated{}, err
	}
	if !request.DryRun {
		op.launch(ctx, id.RunID)
	}
	return o.result, nil
}

func checkRequest(choice ledger.Choice, id jobs.StepID, request OperationRequest) error {
	hasParams := len(request.Params) > 0
	switch {
	case choice == ledger.ChoiceSkip && request.Note == "":
		return refusal.Invalidf("say why it is skipped: %s", advice.AddNote())
	case choice != ledger.ChoiceRerun && (hasParams || request.Through != "" || request.File != ""):
		return refusal.Invalidf("only a rerun takes parameters, a file, or a cycle to go through")
	case id.Name != "" && hasParams:
		return refusal.Invalidf("parameters belong to the whole run, so only a rerun of %s can change them", id.RunID)
	}
	return nil
}

// try reads the run, plans the operation and, unless it is a dry run, stores it.
func (op *Operator) try(ctx context.Context, o *operation) error {
	if err := op.begin(ctx, o); err != nil {
		return err
	}
	// Who may skip depends on what is skipped, so planSkip checks that.
	if o.choice != ledger.ChoiceSkip && !o.who.MayOperate {
		return refuseNonOperator(o.who)
	}
	if err := o.checkUnsealed(ctx, op.records); err != nil {
		return err
	}
	if err := op.plan(ctx, o); err != nil {
		return err
	}
	o.result.Version = o.Run.Version
	if o.notice != nil {
		others, err := redos.Foresee(ctx, op.records, o.View, *o.notice, &o.result.Affected)
		if err != nil {
			return err
		}
		o.result.Redo = others
	}
	preview := o.digest()
	if o.request.DryRun {
		o.result.DryRun = true
		o.result.Preview = preview
		return nil
	}
	if o.request.Previewed != "" && o.request.Previewed != preview {
		return previews.Outdated(o.id.RunID)
	}
	return op.commit(ctx, o)
}

// checkUnsealed comes before any other refusal, whose advice a seal would refuse too. Only a rerun or a skip can bring
// a run into a period that has been sealed without it.
func (o *operation) checkUnsealed(ctx context.Context, records *state.Store) error {
	if o.Run.Locked() || o.choice != ledger.ChoiceRerun && o.choice != ledger.ChoiceSkip {
		return o.Run.RefuseIfLocked()
	}
	_, newest, err := records.Newest(ctx)
	if err != nil {
		return err
	}
	return redos.CheckPeriodsUnsealed(ctx, records, newest, o.Run.Summary())
}

// begin gives the operation its view and its decision, which is signed unless this is a dry run.
func (op *Operator) begin(ctx context.Context, o *operation) error {
	v, err := viewToOperate(ctx, op.records, o)
	if err != nil {
		return err
	}
	o.View = v
	o.passBefore = v.Run.Pass
	o.Run.Previewed = cmp.Or(o.request.Previewed, o.Run.Previewed)
	o.decision = &ledger.Decision{
		Choice: o.choice,
		On:     strings.TrimSuffix(o.id.String(), "/"),
		Note:   o.request.Note,
		Actor:  o.who.Actor,
		At:     state.Now(),
	}
	if o.request.DryRun {
		return nil
	}
	return o.decision.Sign(ctx, op.signer)
}

// viewToOperate reads the run, and refuses if the operation cannot apply to it. Only a skip may name a run that was
// never started.
func viewToOperate(ctx context.Context, records *state.Store, o *operation) (*state.View, error) {
	skipsRun := o.choice == ledger.ChoiceSkip && o.id.Name == ""
	v, err := records.View(ctx, o.id.RunID)
	switch {
	case refusal.Is(err) && skipsRun:
		return viewOfNewRun(ctx, records, o.id.RunID)
	case err != nil:
		return nil, err
	case v.Run.CarriedOut(o.request.Previewed):
		return nil, previews.ErrRepeated
	case v.Run.ClosedBy(ledger.ChoiceDelete) && !skipsRun && o.choice != ledger.ChoiceRollback:
		return nil, state.DeletedRun(v.Run)
	case o.id.Name != "" && !v.Graph.Has(o.id.Name):
		return nil, v.NoStep(o.id.Name)
	}
	return v, nil
}

func viewOfNewRun(ctx context.Context, records *state.Store, id jobs.RunID) (*state.View, error) {
	head, newest, err := records.Newest(ctx)
	if err != nil {
		return nil, err
	}
	run, err := newest.NewRun(head, id.Group, id.Cycle, nil)
	if err != nil {
		return nil, err
	}
	if run.ID != id {
		return nil, refusal.Invalidf("write the run as %s", run.ID)
	}
	return records.NewView(run, newest), nil
}

func (op *Operator) plan(ctx context.Context, o *operation) error {
	switch o.choice {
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
	return refusal.Invalidf("%s is not an operation", o.choice)
}

// commit stores the run as it was planned, with the decision in its ledger.
func (op *Operator) commit(ctx context.Context, o *operation) error {
	if o.Run.Closed != nil || len(o.Run.Stopped) > 0 {
		if err := gates.MarkLeftovers(ctx, op.records, o.View); err != nil {
			return err
		}
	}
	detail := strings.TrimSpace(lists.Some(o.result.Steps) + " " + state.DescribeParams(o.request.Params))
	entry := o.decision.Entry(detail)
	if o.request.File != "" {
		entry.Detail += ", from the file " + o.request.File
	}
	entry.Version = o.Run.Version
	var c state.Change
	if o.notice != nil {
		redos.PutRedone(&c, o.Run, *o.notice, entry)
	} else {
		c.PutRun(o.Run, entry)
	}
	if o.choice == ledger.ChoiceDelete && o.id.Name == "" {
		if err := noteDeletion(ctx, op.records, o, &c); err != nil {
			return err
		}
	}
	return op.records.Commit(ctx, &c)
}

// digest names what a dry run shows. It leaves out the steps of a stop or a skip, which within one pass only get fewer
// as the run goes on.
func (o *operation) digest() string {
	shown := o.result
	if o.choice == ledger.ChoiceStop || o.choice == ledger.ChoiceSkip {
		shown.Steps = nil
	}
	return previews.Digest(shown, o.id, o.passBefore, o.who.Actor, o.request.Params, o.request.Through, o.request.File)
}

// named returns the step that the operation names, or all of them.
func (o *operation) named() []string {
	if o.id.Name == "" {
		return o.Graph.Names()
	}
	return []string{o.id.Name}
}

// unfinished returns those of the named steps that are not done.
func (o *operation) unfinished() []string {
	return slices.DeleteFunc(o.named(), func(name string) bool { return o.Standing(name) == state.StepDone })
}

func refuseNonOperator(who ledger.Requester) error {
	return refusal.Forbiddenf("this needs the role operator, which %s does not have", who.Name)
}
