package schedules

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/refusal"
)

// SetPaused switches a group's schedule off or on. Switched on, it does not make up for the fire times in between.
func (s *Scheduler) SetPaused(ctx context.Context, actor ledger.Actor, group string, paused bool, note string) error {
	_, newest, err := s.records.Newest(ctx)
	if err != nil {
		return err
	}
	definition, err := newest.Group(group)
	if err != nil {
		return err
	}
	if definition.Schedule == nil {
		return refusal.Conflictf("group %s has no schedule", group)
	}
	return state.RetryConflicts(func() error { return s.storePaused(ctx, actor, group, paused, note) })
}

func (s *Scheduler) storePaused(ctx context.Context, actor ledger.Actor, group string, paused bool, note string) error {
	cursor := Cursor{Group: group}
	if err := s.records.Get(ctx, cursor.key(), &cursor); err != nil {
		return err
	}
	wasPaused := cursor.Paused != nil
	if paused == wasPaused {
		return nil
	}
	cursor.Through = slices.MaxFunc([]time.Time{cursor.Through, state.Now()}, time.Time.Compare)
	entry := ledger.Entry{Actor: actor, Detail: group, Note: note}
	if paused {
		entry.Event = "paused"
		cursor.Paused = &ledger.Decision{
			Choice: ledger.ChoicePause, On: group, Note: note, Actor: actor, At: state.Now(),
		}
	} else {
		entry.Event = "resumed"
		cursor.Paused = nil
	}
	head, err := s.records.Head(ctx)
	if err != nil {
		return err
	}
	var c state.Change
	c.Put(cursor.key(), cursor.Revision(), cursor)
	c.PutHead(head, entry)
	return s.records.Commit(ctx, &c)
}

// Paused returns the decision that switched a group's schedule off, or nil if it is on.
func (s *Scheduler) Paused(ctx context.Context, group string) (*ledger.Decision, error) {
	return PauseOf(ctx, s.records, group)
}

// PauseOf answers as Scheduler.Paused does, for a caller that only reads the state and has no scheduler.
func PauseOf(ctx context.Context, records *state.Store, group string) (*ledger.Decision, error) {
	cursor := Cursor{Group: group}
	if err := records.Get(ctx, cursor.key(), &cursor); err != nil {
		return nil, err
	}
	return cursor.Paused, nil
}
