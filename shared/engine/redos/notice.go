package redos

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/store"
)

// noticePartition holds the notices that have yet to reach the runs that they concern.
const noticePartition = "redone"

// Notice says that a run is being redone. It is stored with the redo, and stays until Spread has voided the runs that
// were built on that one.
type Notice struct {
	state.Stored
	Run state.RunSummary `json:"run"`
	// Starter, if set, counts as having rerun each run that the notice voids.
	Starter *ledger.Actor `json:"starter,omitempty"`
	// Steps are to be done again. It is empty if the group's later runs have been seen to by another notice.
	Steps []string `json:"steps,omitempty"`
	// Through, if set, is the end of the last cycle in which Named is to be redone too.
	Through time.Time `json:"through,omitzero"`
	// Named is the step that a person reran. If it is empty, that was the whole run.
	Named string `json:"named,omitempty"`
}

// NewNotice returns the notice for a run in which steps have just been voided. It also notes in the run's record when
// that was, and who did it if starter is set.
func NewNotice(v *state.View, starter *ledger.Actor, steps []string) Notice {
	if starter != nil {
		v.Run.AddStarter(*starter)
	}
	v.Run.Redone = state.Now()
	return Notice{Run: v.Run.Summary(), Starter: starter, Steps: steps}
}

func (n Notice) id() string { return n.Run.ID.String() + "/" + state.Sortable(n.Run.Pass) }

func (n Notice) key() store.Key { return store.Key{Partition: noticePartition, Sort: n.id()} }

// voids tells whether a run was built on an earlier pass of the redone one.
func (n Notice) voids(run *state.Run) bool {
	pass, built := run.Built[n.Run.ID.String()]
	return built && pass < n.Run.Pass
}

// goesThrough tells whether a later run is among those that the redo was asked to go through.
func (n Notice) goesThrough(later *state.Run) bool { return !later.Ends.After(n.Through) }

// PutRedone writes a redone run's record as Change.PutRun does. It stores the notice too, and lists the run among its
// group's redone ones.
func PutRedone(c *state.Change, run *state.Run, notice Notice, entries ...ledger.Entry) {
	c.PutRun(run, entries...)
	c.Put(notice.key(), store.Any, notice)
	c.Put(store.Key{Partition: state.RedonePartition(run.ID.Group), Sort: run.Place()}, store.Any, run.Summary())
}

func pendingNotices(ctx context.Context, records *state.Store) ([]Notice, error) {
	return state.List[Notice](ctx, records, store.Query{Partition: noticePartition})
}

// Outdated tells whether a notice has yet to void the run, or the later ones whose work it is to take back.
func Outdated(ctx context.Context, records *state.Store, run *state.Run) (bool, error) {
	notices, err := pendingNotices(ctx, records)
	if err != nil {
		return false, err
	}
	return slices.ContainsFunc(notices, func(notice Notice) bool {
		spreadsInGroup := notice.Run.ID.Group == run.ID.Group && len(notice.Steps) > 0
		return notice.voids(run) || spreadsInGroup
	}), nil
}
