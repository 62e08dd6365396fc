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
	rowsUnread     = "the rows could not be read again after the last approval, so that has lapsed"
	rowsChanged    = "the audited rows changed after the last evidence was taken, so its approval does not cover them"
)

// Doubts are the reasons, apart from its findings, for which an audit must wait for a person.
func Doubts(ctx context.Context, records *state.Store, w *state.Work) (Doubts advice.Remarks, leftovers []string, err error) {
	if w.Guard != nil {
		Doubts.AddRemarks(advice.Remarks{Notices: w.Guard.Reasons})
	}
	if w.Record.Reopened && w.Record.Unread {
		Doubts.Remark(rowsUnread)
	} else if w.Record.Reopened {
		Doubts.Remark(rowsChanged)
	}
	stale, err := redos.StaleNeeds(ctx, records, w)
	if err != nil {
		return advice.Remarks{}, nil, err
	}
	Doubts.AddRemarks(stale)
	if leftovers, err = findLeftovers(ctx, records, w); len(leftovers) > 0 {
		Doubts.Remark("rows that this audit never passed were left by the run of %s (a rollback would remove them)", lists.Some(leftovers))
	}
	if w.Definition.Audit.Review == spec.ReviewAlways {
		Doubts.Remark(alwaysReviewed)
	}
	return Doubts, leftovers, err
}
