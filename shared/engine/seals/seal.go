package seals

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// SealProgress is how far a seal has come.
type SealProgress struct {
	Run  string          `json:"run"`
	Done bool            `json:"done" doc:"False if there is more to do: make the same call again."`
	Seal ledger.Decision `json:"seal,omitzero"`
	// Needed counts the other runs under the seal, and Slices all their slices and the run's own.
	Needed int `json:"needed"`
	Slices int `json:"slices"`
	// Data has the verdicts so far.
	Data     DataCheck `json:"data"`
	Repeated bool      `json:"repeated,omitempty" doc:"Set if the run had been sealed already."`
}

// Seal verifies the rows of a run and of all that it needed, and locks them. It refuses, and leaves nothing locked, if
// any have been altered. It goes on with a seal that has been begun, and changes nothing if that stands.
func (s *Sealer) Seal(
	ctx context.Context, who ledger.Requester, id jobs.RunID, request SealRequest,
) (SealProgress, error) {
	if err := checkAuditor(who); err != nil {
		return SealProgress{}, err
	}
	t := s.newTurn(ctx, id)
	done, err := t.repeat(ctx, func(ctx context.Context) (bool, error) {
		switch {
		case t.record.Stage == standing, t.refused != nil && !t.record.Stage.lifted():
			return true, nil
		case !t.record.Exists():
			return false, t.begin(ctx, who, request)
		}
		return false, t.advance(ctx)
	})
	if t.refused != nil {
		s.records.LeaveToTick(ctx, id, err)
		return SealProgress{}, t.refused
	}
	if err != nil || t.record.Stage.lifted() {
		return SealProgress{Run: id.String()}, err
	}
	progress := SealProgress{
		Run: id.String(), Done: done, Seal: t.record.Sealed, Repeated: done && t.steps == 0,
		Needed: len(t.cover.Runs) - 1, Slices: len(t.cover.Slices), Data: t.record.Checking,
	}
	if !t.record.Stage.tentative() {
		progress.Data = t.record.Checked
	}
	return progress, nil
}

// begin stores a new seal, which has yet to touch anything.
func (t *turn) begin(ctx context.Context, who ledger.Requester, request SealRequest) error {
	runs, err := t.runsToSeal(ctx, t.id)
	if err != nil {
		return err
	}
	decision, err := t.decide(ctx, who, ledger.ChoiceSeal, t.id, request)
	if err != nil {
		return err
	}
	t.cover = coverOf(runs)
	if err := t.cover.store(ctx, t.records); err != nil {
		return err
	}
	t.record = record{Run: t.id, Sealed: decision, Cover: t.cover.digest, Stage: reserving}
	return t.commit(ctx, &state.Change{})
}

// runsPerStep leaves room in a transaction for each run's ledger entry and its places in the lists.
const runsPerStep = 10

// nextRuns reads as many of some runs as one step deals with, from the first that the stage has yet to.
func (t *turn) nextRuns(ctx context.Context, all []jobs.Pass) ([]*state.View, error) {
	next := all[t.record.Done:min(len(all), t.record.Done+runsPerStep)]
	return parallel.Map(next, func(run jobs.Pass) (*state.View, error) { return t.records.View(ctx, run.RunID) })
}

// reserveSome keeps the next runs from changing. It conflicts with a redo of one, and so one of the two is refused.
func (t *turn) reserveSome(ctx context.Context) error {
	runs, err := t.nextRuns(ctx, t.cover.Runs)
	if err != nil {
		return err
	}
	var c state.Change
	for i, v := range runs {
		if v.Run.CurrentPass() != t.cover.Runs[t.record.Done+i] {
			name := v.Run.ID.String()
			why := advice.Sprintf("%s has just been changed. To see how: %s", name, advice.Ledger(name))
			return t.giveUp(ctx, refuseSeal(t.id, why))
		}
		v.Run.Reserved = append(v.Run.Reserved, t.record.Sealed)
		c.PutRun(v.Run)
	}
	t.record.Done += len(runs)
	if t.record.Done == len(t.cover.Runs) {
		t.record.enter(locking)
		t.record.InWarehouse = true
	}
	return t.commit(ctx, &c)
}

// lockTable has the warehouse guard the next table's rows.
func (t *turn) lockTable(ctx context.Context) error {
	if t.record.Done == len(t.cover.Slices) {
		t.record.enter(verifying)
		return t.commit(ctx, &state.Change{})
	}
	table, sealed := t.cover.tableAt(t.record.Done), t.record.Sealed
	if err := t.data.Lock(ctx, table, t.cover.Seal); err != nil {
		return t.giveUpAfterFault(ctx, tableOf(table)+" cannot be locked", err)
	}
	t.record.Done += len(table)
	err := t.commit(ctx, &state.Change{})
	if !errors.Is(err, store.ErrConflict) {
		return err
	}
	// Whoever has lifted the seal meanwhile may have unlocked this table before it was locked.
	if err := t.read(ctx); err != nil || t.record.Exists() && !t.record.Stage.lifted() {
		return err
	}
	t.refused = refuseSeal(t.id, "the seal that "+sealed.Actor.Name+" began has been given up")
	return t.data.Unlock(ctx, table, t.id.String())
}

// verifySome verifies the next slices. After the last, it decides whether the seal is to stand.
func (t *turn) verifySome(ctx context.Context) error {
	if t.record.Checking.Slices < len(t.cover.Slices) {
		verdicts, err := t.checkNext(ctx)
		if err != nil {
			return t.giveUpAfterFault(ctx, tableOf(t.nextSlices())+" cannot be read", err)
		}
		if err := t.checkAuditsAreFresh(ctx, verdicts); refusal.Is(err) {
			return t.giveUp(ctx, err)
		} else if err != nil {
			return err
		}
		return t.commit(ctx, &state.Change{})
	}
	t.record.endCheck(state.Now())
	if found := t.record.Checked; found.Altered > 0 {
		return t.giveUp(ctx, refusal.Conflictf("%s was not sealed, since something other than Weir has changed its "+
			"data:\n%s\nPut those rows back as they were, or rerun what published them", t.id, found.listAltered()))
	}
	// A redo, or a new run in the period, may have been on its way when the runs were reserved.
	_, err := t.runsToSeal(ctx, t.id)
	if refusal.Is(err) {
		return t.giveUp(ctx, err)
	}
	if err != nil {
		return err
	}
	t.record.enter(marking)
	return t.commit(ctx, &state.Change{})
}

// markSome seals the next runs. The last of all gets the signed decision in its ledger.
func (t *turn) markSome(ctx context.Context) error {
	runs, err := t.nextRuns(ctx, t.cover.Runs)
	if err != nil {
		return err
	}
	var c state.Change
	seal := t.record.Sealed
	for _, v := range runs {
		v.Run.Reserved = t.withoutSeal(v.Run.Reserved)
		v.Run.Seals = append(v.Run.Seals, seal)
		closeReopenings(v, seal)
		entry := ledger.Entry{Actor: seal.Actor, Event: "locked", Detail: "by the seal of " + seal.On}
		if v.Run.ID == t.id {
			entry = seal.Entry(t.describeNeeded() + t.record.Checked.account())
		}
		c.PutRun(v.Run, entry)
	}
	t.record.Done += len(runs)
	if t.record.Done < len(t.cover.Runs) {
		return t.commit(ctx, &c)
	}
	t.record.enter(standing)
	// The first check comes at once. It shows whether ticks, which have rights of their own, can read the rows.
	t.record.put(&c, state.Now())
	return t.records.Commit(ctx, &c)
}

// describeNeeded begins the ledger's account of a seal that covers other runs too.
func (t *turn) describeNeeded() string {
	if len(t.cover.Runs) == 1 {
		return ""
	}
	return fmt.Sprintf("with the runs that it needed (%d); ", len(t.cover.Runs)-1)
}

func (t *turn) withoutSeal(seals []ledger.Decision) []ledger.Decision {
	return slices.DeleteFunc(seals, func(seal ledger.Decision) bool { return seal.On == t.id.String() })
}

// closeReopenings ends the run's restatements. A reopening that has restated nothing is left to the ledger.
func closeReopenings(v *state.View, seal ledger.Decision) {
	for i := range v.Run.Reopenings {
		if reopening := &v.Run.Reopenings[i]; reopening.Resealed == nil {
			reopening.Resealed = &seal
			reopening.After = v.Attempts()
		}
	}
	v.Run.Reopenings = slices.DeleteFunc(v.Run.Reopenings, func(reopening state.Reopening) bool {
		return !restates(v.Run, reopening)
	})
}

// giveUpAfterFault tells only the auditor of a database's error. That may quote a row, and viewers read the ledger.
func (t *turn) giveUpAfterFault(ctx context.Context, why string, fault error) error {
	if err := t.giveUp(ctx, refuseSeal(t.id, why)); err != nil {
		return err
	}
	t.refused = refusal.Conflictf("%s: %s", t.refused, fault)
	return nil
}

// giveUp begins to take back a seal that never stood, and notes why in the run's ledger.
func (t *turn) giveUp(ctx context.Context, why error) error {
	entry := ledger.Entry{Actor: t.record.Sealed.Actor, Event: "not sealed", Detail: state.Clip(why.Error())}
	if err := t.lift(context.WithoutCancel(ctx), entry); err != nil {
		return err
	}
	t.refused = why
	// No further call is coming, so the other runs get more time in which to be released.
	t.lastStart = lastStart(ctx)
	return nil
}
