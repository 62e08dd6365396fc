package queries

import (
	"context"
	"errors"

	"github.com/weir-etl/weir/shared/engine/backfills"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/schedules"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// GroupStatus is what an operator needs to know of a group to run it.
type GroupStatus struct {
	Group     string `json:"group"`
	Frequency string `json:"frequency"`
	Timezone  string `json:"timezone"`
	// LastComplete is the cycle that a start takes if it names none.
	LastComplete string                `json:"last_complete"`
	Params       map[string]spec.Param `json:"params,omitempty"`
	Needs        []string              `json:"needs,omitempty"`
	Overlap      spec.Overlap          `json:"overlap"`
	Steps        int                   `json:"steps"`
	// Scheduled is set if the group starts by the clock, and Watches if it does so when files arrive.
	Scheduled bool             `json:"scheduled"`
	Watches   bool             `json:"watches"`
	Paused    *ledger.Decision `json:"paused,omitempty"`
	// Backfill is the latest that is under way, or else the latest. Backfills are all that are under way, and any that have ended since.
	Backfill  *backfills.Backfill  `json:"backfill,omitempty"`
	Backfills []backfills.Backfill `json:"backfills,omitempty"`
}

// Group describes a group of the newest version.
func (r *Reader) Group(ctx context.Context, name string) (GroupStatus, error) {
	_, newest, err := r.records.Newest(ctx)
	if err != nil {
		return GroupStatus{}, err
	}
	group, err := newest.Group(name)
	if err != nil {
		return GroupStatus{}, refusal.NotFoundf("%s", err)
	}
	cycle, cycleErr := newest.Cycle(name, "")
	paused, pausedErr := schedules.PauseOf(ctx, r.records, name)
	status := GroupStatus{
		Group: name, Frequency: group.Cycle, Timezone: cycle.Begin.Location().String(), LastComplete: cycle.Name, Params: group.Params, Needs: group.Needs,
		Overlap: group.Overlap, Steps: len(group.Steps), Scheduled: group.Schedule != nil, Watches: group.Watch() != nil, Paused: paused,
	}
	status.Backfills, err = backfills.Of(ctx, r.records, name)
	for _, b := range status.Backfills {
		if b.Next != "" || status.Backfill == nil || status.Backfill.Next == "" {
			status.Backfill = &b
		}
	}
	return status, errors.Join(cycleErr, pausedErr, err)
}
