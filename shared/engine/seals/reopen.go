package seals

import (
	"context"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// ReopenProgress is how far the lifting of a seal has come.
type ReopenProgress struct {
	Run  string `json:"run"`
	Done bool   `json:"done" doc:"False if there is more to do: make the same call again."`
	// Reopened is missing if the seal was given up before it stood.
	Reopened *ledger.Decision `json:"reopened,omitempty"`
	Repeated bool             `json:"repeated,omitempty" doc:"Set if the run had been reopened already."`
	// Remarks tell of any other seal that the run is still under.
	advice.Remarks
}

// Reopen lifts the seal of a run from it and from all that it needed, which begins a restatement. It gives up a seal
// that is still being made, and goes on with a reopening that has been begun.
func (s *Sealer) Reopen(
	ctx context.Context, who ledger.Requester, id jobs.RunID, request SealRequest,
) (progress ReopenProgress, err error) {
	if err := checkAuditor(who); err != nil {
		return ReopenProgress{}, err
	}
	if strings.TrimSpace(request.Note) == "" {
		return ReopenProgress{}, refusal.Invalidf("say why it is reopened: %s", advice.AddNote())
	}
	progress.Run = id.String()
	t := s.newTurn(ctx, id)
	progress.Done, err = t.repeat(ctx, func(ctx context.Context) (bool, error) {
		switch {
		case !t.record.Exists():
			progress.Repeated = t.steps == 0
			return true, nil
		case t.record.Stage == standing, t.record.Stage.tentative():
			return false, t.reopen(ctx, who, request)
		}
		progress.Reopened = t.record.Reopened
		last := t.record.Stage == unlocking && t.allUnlocked()
		return last, t.advance(ctx)
	})
	if err != nil || !progress.Done {
		return progress, err
	}
	v, err := s.records.ViewOfRun(ctx, id)
	if err != nil {
		return progress, err
	}
	if progress.Repeated {
		progress.Reopened, err = reopenedBefore(v.Run)
	}
	if v.Run.Locked() {
		progress.Remark("It is still under another seal: %s", v.Run.DescribeLock())
	}
	return progress, err
}

// reopenedBefore answers the reopening of a run that has no seal of its own. That is refused, unless it only repeats
// one that has left the run open.
func reopenedBefore(run *state.Run) (*ledger.Decision, error) {
	reopening := run.Restating()
	switch {
	case run.Locked():
		return nil, refusal.Conflictf("the run has no seal of its own: %s", run.DescribeLock())
	case reopening == nil:
		return nil, refusal.Conflictf("%s is not sealed", run.ID)
	}
	return &reopening.Reopened, nil
}

// reopen records the auditor's decision, or gives up a seal that has yet to stand.
func (t *turn) reopen(ctx context.Context, who ledger.Requester, request SealRequest) error {
	if t.record.Stage.tentative() {
		return t.lift(ctx, ledger.Entry{
			Actor: who.Actor, Event: "not sealed", Note: strings.TrimSpace(request.Note),
			Detail: "gave up the seal that " + t.record.Sealed.Actor.Name + " had begun",
		})
	}
	decision, err := t.decide(ctx, who, ledger.ChoiceReopen, t.id, request)
	if err != nil {
		return err
	}
	t.record.Reopened = &decision
	return t.lift(ctx, decision.Entry(t.describeNeeded()+"it had been sealed by "+t.record.Sealed.Actor.Name))
}

// lift releases the run that the auditor named, with the entry that says why. The other runs follow.
func (t *turn) lift(ctx context.Context, entry ledger.Entry) error {
	v, err := t.records.View(ctx, t.id)
	if err != nil {
		return err
	}
	var c state.Change
	t.release(v)
	c.PutRun(v.Run, entry)
	t.record.enter(releasing)
	return t.commit(ctx, &c)
}

// releaseSome releases the next of the needed runs, each before those that it needed in turn.
func (t *turn) releaseSome(ctx context.Context) error {
	needed := slices.Clone(t.cover.Runs[:len(t.cover.Runs)-1])
	slices.Reverse(needed)
	runs, err := t.nextRuns(ctx, needed)
	if err != nil {
		return err
	}
	var c state.Change
	for _, v := range runs {
		t.release(v)
		if reopened := t.record.Reopened; reopened != nil {
			c.PutRun(v.Run, ledger.Entry{
				Actor: reopened.Actor, Event: "unlocked", Detail: "by the reopening of " + reopened.On,
				Note: reopened.Note,
			})
		} else {
			c.PutRun(v.Run)
		}
	}
	t.record.Done += len(runs)
	if t.record.Done == len(needed) {
		t.record.enter(unlocking)
	}
	return t.commit(ctx, &c)
}

// release takes the seal off a run's record. After a reopening, it notes there which attempts were sealed.
func (t *turn) release(v *state.View) {
	v.Run.Reserved = t.withoutSeal(v.Run.Reserved)
	v.Run.Seals = t.withoutSeal(v.Run.Seals)
	if t.record.Reopened != nil {
		reopening := state.Reopening{Sealed: t.record.Sealed, Reopened: *t.record.Reopened, Before: v.Attempts()}
		v.Run.Reopenings = append(v.Run.Reopenings, reopening)
	}
}

func (t *turn) allUnlocked() bool {
	return !t.record.InWarehouse || t.record.Done == len(t.cover.Slices)
}

// unlockTable lifts the seal from the next table's rows. After the last, it removes the record.
func (t *turn) unlockTable(ctx context.Context) error {
	var c state.Change
	if t.allUnlocked() {
		t.record.remove(&c)
		return t.records.Commit(ctx, &c)
	}
	table := t.cover.tableAt(t.record.Done)
	if err := t.data.Unlock(ctx, table, t.id.String()); err != nil {
		return refusal.Conflictf("%s is not sealed, but %s cannot be unlocked, so try again: %s",
			t.id, tableOf(table), err)
	}
	t.record.Done += len(table)
	return t.commit(ctx, &c)
}
