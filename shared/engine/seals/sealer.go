// Package seals locks a finished run and all that it needed, lifts that lock, and verifies sealed rows again.
//
// A seal may cover more runs than one transaction can write, and more rows than one call can read. So it goes through
// the stages of record.go a step at a time, and stores its place with each. Whoever comes next goes on from there.
package seals

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/verification"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// Sealer makes seals, lifts them, and keeps watch over their rows.
type Sealer struct {
	records *state.Store
	data    *verification.Verifier
	outbox  *outbox.Outbox
	signer  proof.Signer
	// spreadRedos has every redo that is under way reach the runs that it voids.
	spreadRedos func(context.Context) error
}

// New returns a sealer. Only one that takes auditors' commands needs a signer.
func New(
	records *state.Store, data *verification.Verifier, alerts *outbox.Outbox, signer proof.Signer,
	spreadRedos func(context.Context) error,
) *Sealer {
	return &Sealer{records: records, data: data, outbox: alerts, signer: signer, spreadRedos: spreadRedos}
}

// SealRequest holds the details of a seal, or of a reopening.
type SealRequest struct {
	Note string `json:"note,omitempty" maxLength:"4000" doc:"Needed to reopen."`
}

// decide signs an auditor's decision on a run.
func (s *Sealer) decide(
	ctx context.Context, who ledger.Requester, choice ledger.Choice, id jobs.RunID, request SealRequest,
) (ledger.Decision, error) {
	decision := ledger.Decision{
		Choice: choice, On: id.String(), Note: strings.TrimSpace(request.Note), Actor: who.Actor, At: state.Now(),
	}
	err := decision.Sign(ctx, s.signer)
	return decision, err
}

func checkAuditor(who ledger.Requester) error {
	if who.MayAudit {
		return nil
	}
	return refusal.Forbiddenf("this needs the role auditor, which %s does not have", who.Name)
}

// turnTime is the longest that one call goes on beginning steps, so that its caller can show how far it has come.
const turnTime = 10 * time.Second

// turn is the work that one call, or one tick, does on one seal.
type turn struct {
	*Sealer
	id jobs.RunID
	// record is the seal as it was last read, and cover is what it covers.
	record record
	cover  cover
	// lastStart is the time after which no step is begun. steps counts those that have been.
	lastStart time.Time
	steps     int
	// refused is set once this turn has given the seal up, and says why.
	refused error
}

func (s *Sealer) newTurn(ctx context.Context, id jobs.RunID) *turn {
	return &turn{Sealer: s, id: id, lastStart: lastStart(ctx)}
}

// lastStart leaves half of ctx's time for the last step to end in.
func lastStart(ctx context.Context) time.Time {
	length := turnTime
	if deadline, limited := ctx.Deadline(); limited {
		length = min(length, time.Until(deadline)/2)
	}
	return time.Now().Add(length)
}

// read gets the seal as it now is. Its record does not exist if the run has none of its own.
func (t *turn) read(ctx context.Context) (err error) {
	t.record = record{}
	if err := t.records.Get(ctx, recordKey(t.id.String()), &t.record); err != nil {
		return err
	}
	if t.record.Exists() && t.cover.digest != t.record.Cover {
		t.cover, err = readCover(ctx, t.records, t.record.Cover)
	}
	return err
}

// repeat reads the seal and takes a step, until step says that nothing is left or the time is up. It always takes one,
// and tells whether nothing is left. A step that loses a race is taken again from what the winner has stored.
func (t *turn) repeat(ctx context.Context, step func(context.Context) (done bool, err error)) (bool, error) {
	for losses := 0; t.steps == 0 || time.Now().Before(t.lastStart); t.steps++ {
		if err := t.read(ctx); err != nil {
			return false, err
		}
		done, err := step(ctx)
		if errors.Is(err, store.ErrConflict) {
			state.BackOff(losses)
			losses++
		} else if err != nil || done {
			return err == nil, err
		}
	}
	return false, nil
}

// advance takes the next step of a seal that is being made or lifted.
func (t *turn) advance(ctx context.Context) error {
	switch t.record.Stage {
	case reserving:
		return t.reserveSome(ctx)
	case locking:
		return t.lockTable(ctx)
	case verifying:
		return t.verifySome(ctx)
	case marking:
		return t.markSome(ctx)
	case releasing:
		return t.releaseSome(ctx)
	case unlocking:
		return t.unlockTable(ctx)
	case standing:
	}
	return nil
}

// commit stores a change together with the seal's place. If no one takes the next step, a tick will.
func (t *turn) commit(ctx context.Context, c *state.Change) error {
	t.record.put(c, state.Now().Add(abandonedAfter))
	return t.records.Commit(ctx, c)
}
