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
	// Backfill is the latest backfill that is under way or, if none is, the latest of all.
	Backfill *backfills.Backfill `json:"backfill,omitempty"`
	// Backfills are all that are under way, and any that have ended since.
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
	all, backfillsErr := backfills.Of(ctx, r.records, name)
	if err := errors.Join(cycleErr, pausedErr, backfillsErr); err != nil {
		return GroupStatus{}, err
	}
	return GroupStatus{
		Group:        name,
		Frequency:    group.Cycle,
		Timezone:     cycle.Begin.Location().String(),
		LastComplete: cycle.Name,
		Params:       group.Params,
		Needs:        group.Needs,
		Overlap:      group.Overlap,
		Steps:        len(group.Steps),
		Scheduled:    group.Schedule != nil,
		Watches:      group.Watch() != nil,
		Paused:       paused,
		Backfill:     currentBackfill(all),
		Backfills:    all,
	}, nil
}

// currentBackfill picks the last backfill that is under way, or else the last of all. One with a Next is under way.
func currentBackfill(all []backfills.Backfill) *backfills.Backfill {
	var current *backfills.Backfill
	for _, backfill := range all {
		if backfill.Next != "" || current == nil || current.Next == "" {
			current = &backfill
		}
	}
	return current
}
