package operations

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/lists"
)

// planDelete voids the named steps and their followers, and keeps them from starting again. Their rows stay.
func planDelete(o *operation) error {
	if o.NextUndo() != "" {
		return redos.RefuseInRollback(o.View)
	}
	steps := o.Graph.WithFollowers(o.named()...)
	o.result.Affected = redos.AffectedIn(o.View, steps, redos.ApprovedAudits(o.View))
	redos.MarkVoid(o.View, steps)
	if o.id.Name == "" {
		o.Run.Closed = o.decision
		o.Run.Undoing = nil
		o.Run.LeftRows = o.RowsRemain()
		// Its next start is a fresh one, even if a rollback comes between.
		o.Run.Files = nil
	} else {
		o.Run.Stopped = lists.AppendNew(o.Run.Stopped, o.id.Name)
	}
	// The notice names no steps: since the rows stay, later cycles are as right as they were.
	o.notice = new(redos.NewNotice(o.View, nil, nil))
	return nil
}

// noteDeletion adds a run's deletion to the project's ledger, where it can be found without knowing of the run. The
// signed decision is in the run's own.
func noteDeletion(ctx context.Context, records *state.Store, o *operation, c *state.Change) error {
	head, err := records.Head(ctx)
	if err != nil {
		return err
	}
	c.PutHead(head, ledger.Entry{
		Actor: o.decision.Actor, Event: o.choice.Past(), Note: o.decision.Note,
		Detail: o.Run.ID.String() + "; " + o.FateOfRows(),
	})
	return nil
}
