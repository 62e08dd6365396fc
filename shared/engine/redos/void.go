package redos

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/refusal"
)

// voidedRun is a run in which Weir has voided steps by itself. It has yet to be stored.
type voidedRun struct {
	*state.View
	affected Affected
	// notice takes the redo on from this run.
	notice Notice
	// refused, if set, says why the run could not take the newest version. It has then kept the one that it had.
	refused error
}

// voidSteps has steps done again: on the newest version if the run can take that, and otherwise on its own.
func voidSteps(ctx context.Context, records *state.Store, v *state.View, redo []string) (voidedRun, error) {
	voided := voidedRun{View: v}
	approved := ApprovedAudits(v)
	steps, err := Renew(ctx, records, v, Renewal{Redo: redo})
	if refusal.Is(err) {
		voided.refused = err
		steps = v.Graph.WithFollowers(redo...)
		MarkVoid(v, steps)
	} else if err != nil {
		return voidedRun{}, err
	}
	voided.affected = AffectedIn(v, steps, approved)
	return voided, nil
}

// voidRun has every step done again, once the runs that this one needs have been.
func voidRun(ctx context.Context, records *state.Store, v *state.View) (voidedRun, error) {
	voided, err := voidSteps(ctx, records, v, v.Graph.Names())
	if err != nil {
		return voidedRun{}, err
	}
	AwaitNeeds(v)
	return voided, nil
}

// VoidAll has every step of a run done again, once the runs that it needs have been, and returns the steps. It stores
// nothing.
func VoidAll(ctx context.Context, records *state.Store, v *state.View) ([]string, error) {
	voided, err := voidRun(ctx, records, v)
	return voided.affected.Steps, err
}

// Whole is the redo of every step of a run.
type Whole struct {
	// Notice is to be stored with the run.
	Notice Notice
	// Own says what becomes of the run itself.
	Own Affected
	// Others says what becomes of the runs that were built on it.
	Others []Affected
}

// RedoWhole voids a run whose input has become more complete, with the later cycles whose rows it is to replace.
// It refuses if the run cannot take the newest version, and stores nothing.
func RedoWhole(ctx context.Context, records *state.Store, v *state.View, starter *ledger.Actor) (Whole, error) {
	voided, err := voidRun(ctx, records, v)
	if err != nil {
		return Whole{}, err
	}
	if voided.refused != nil {
		return Whole{}, voided.refused
	}
	v.Run.Early = false
	v.Run.Through = v.Run.Ends
	whole := Whole{Notice: NewNotice(v, starter, voided.affected.Steps), Own: voided.affected}
	whole.Notice.Through = v.Run.Through
	whole.Others, err = Foresee(ctx, records, v, whole.Notice, &whole.Own)
	return whole, err
}
