package operations

import (
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
)

// planStop marks a step, or the whole run, as stopped. To stop the run also gives up its rollback.
func planStop(o *operation) error {
	o.result.Steps = o.unfinished()
	switch {
	case len(o.result.Steps) == 0:
		return refusal.Conflictf("%s has finished, so there is nothing to stop", o.decision.On)
	case o.id.Name != "":
		o.Run.Stopped = lists.AppendNew(o.Run.Stopped, o.id.Name)
	case o.Run.ClosedBy(ledger.ChoiceSkip):
		return refusal.Conflictf("%s was %s", o.id.RunID, o.Run.Closed.Account())
	default:
		o.Run.Closed = o.decision
		o.Run.Undoing = nil
	}
	o.Run.ResumePass()
	return nil
}
