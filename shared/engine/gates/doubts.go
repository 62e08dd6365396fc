package gates

import (
	"context"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/spec"
)

const (
	alwaysReviewed = "this audit is always reviewed"
	restated       = "this run was sealed and has been reopened, so this is a restatement"
	rowsUnread     = "the rows could not be read again after the last approval, so that has lapsed"
	rowsChanged    = "the audited rows changed after the last evidence was taken, so its approval does not cover them"
)

// Doubts returns the reasons, apart from its findings, for which an audit must wait for a person. One may be the rows
// that other cycles have left, and leftovers then names those cycles.
func Doubts(
	ctx context.Context, records *state.Store, w *state.Work,
) (doubts advice.Remarks, leftovers []string, err error) {
	if w.Guard != nil {
		doubts.AddRemarks(advice.Remarks{Notices: w.Guard.Reasons})
	}
	if reopening := w.Run.Restating(); reopening != nil && reopening.Reopened.On == w.ID.RunID.String() {
		doubts.Remark(restated)
	}
	if w.Record.ApprovalLapsed && w.Record.RowsUnread {
		doubts.Remark(rowsUnread)
	} else if w.Record.ApprovalLapsed {
		doubts.Remark(rowsChanged)
	}
	stale, err := redos.StaleNeeds(ctx, records, w)
	if err != nil {
		return advice.Remarks{}, nil, err
	}
	doubts.AddRemarks(stale)
	if leftovers, err = findLeftovers(ctx, records, w); err != nil {
		return advice.Remarks{}, nil, err
	}
	if len(leftovers) > 0 {
		doubts.Remark("rows that this audit never passed were left by the run of %s (a rollback would remove them)",
			lists.Some(leftovers))
	}
	if w.Definition.Audit.Review == spec.ReviewAlways {
		doubts.Remark(alwaysReviewed)
	}
	return doubts, leftovers, nil
}
