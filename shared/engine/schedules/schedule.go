// Package schedules starts each group's runs as their times come, catches up after a gap, and pauses a schedule.
package schedules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Scheduler carries schedules out.
type Scheduler struct {
	records *state.Store
	starts  *starts.Starter
}

// New returns a scheduler.
func New(records *state.Store, starter *starts.Starter) *Scheduler {
	return &Scheduler{records: records, starts: starter}
}

// scheduleCursors is the partition of every group's cursor.
const scheduleCursors = "schedules"

const (
	// firesPerTick leaves the rest of a group's backlog to the next ticks, so that it holds up no other group.
	firesPerTick = 60
	// punctual is how late a fire time may be without counting as missed, whatever the catchup.
	punctual = 5 * time.Minute
)

// Cursor marks how far a group's schedule has been carried out.
type Cursor struct {
	state.Stored
	Group   string    `json:"group"`
	Through time.Time `json:"through,omitzero"`
	// Paused is set while the schedule is off.
	Paused *ledger.Decision `json:"paused,omitempty"`
}

func (c Cursor) key() store.Key { return store.Key{Partition: scheduleCursors, Sort: c.Group} }

func Cursors(ctx context.Context, records *state.Store) (map[string]Cursor, error) {
	all, err := state.List[Cursor](ctx, records, store.Query{Partition: scheduleCursors})
	byGroup := map[string]Cursor{}
	for _, cursor := range all {
		byGroup[cursor.Group] = cursor
	}
	return byGroup, err
}

// Instantiate creates a group's due runs, in order.
func (s *Scheduler) Instantiate(ctx context.Context, head *state.Head, group string, cursor Cursor, at time.Time) error {
	newest, err := s.records.Version(ctx, head.Version)
	if err != nil || cursor.Paused != nil {
		return err
	}
	schedule, err := newest.Project.Schedule(group)
	if err != nil {
		return err
	}
	calendar, err := newest.Project.Calendar(group)
	if err != nil {
		return err
	}
	from := cursor.Through
	if since := head.Scheduled[group]; since.After(from) {
		// A tick's own minute counts even if the schedule was applied while the tick was on its way.
		from = slices.MinFunc([]time.Time{since, at.Add(-time.Minute)}, time.Time.Compare)
	}
	var c state.Change
	start, oldest := from, at.Add(-max(time.Duration(*newest.Project.Groups[group].Schedule.Catchup), punctual))
	if newest.Project.Groups[group].Watch() != nil {
		// Files wait where they are, so one look makes up for any number that were missed.
		if last, ok := schedule.Previous(at.Add(time.Nanosecond)); ok && last.After(from) {
			from = last.Add(-time.Nanosecond)
		}
	} else if first, ok := schedule.Next(from); ok && first.Before(oldest) {
		from = oldest.Add(-time.Nanosecond)
		firstCycle, lastCycle := calendar.LastComplete(first).Name, calendar.LastComplete(from).Name
		outbox.Add(&c, spec.AlertMissed, jobs.RunID{Group: group}.Step(""),
			fmt.Sprintf("%s missed its schedule from %s, for longer than its catchup", group, first.Format(time.RFC3339)),
			advice.Sprintf("To run what is missing: %s", advice.Backfill(group, firstCycle, lastCycle)))
	}
	for range firesPerTick {
		fire, ok := schedule.Next(from)
		if !ok || fire.After(at) {
			break
		}
		err := s.starts.Fire(ctx, head, newest, jobs.RunID{Group: group, Cycle: calendar.LastComplete(fire).Name}, fire)
		// A conflict means that someone else has just created the run.
		if err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
		from = fire
	}
	if from.Equal(start) {
		return nil
	}
	cursor.Group, cursor.Through = group, from
	c.Put(cursor.key(), cursor.Revision(), cursor)
	// A conflict means that another tick has come as far, or that the schedule was paused.
	return s.records.CommitUnlessBeaten(ctx, &c)
}

// SetPaused switches a group's schedule off or on. Switched on, it replays nothing.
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
	return state.RetryConflicts(func() error {
		position := Cursor{Group: group}
		if err := s.records.Get(ctx, position.key(), &position); err != nil || paused == (position.Paused != nil) {
			return err
		}
		entry := ledger.Entry{Actor: actor, Event: "resumed", Detail: group, Note: note}
		position.Paused, position.Through = nil, slices.MaxFunc([]time.Time{position.Through, state.Now()}, time.Time.Compare)
		if paused {
			entry.Event, position.Paused = "paused", &ledger.Decision{Choice: ledger.ChoicePause, On: group, Note: note, Actor: actor, At: state.Now()}
		}
		head, err := s.records.Head(ctx)
		if err != nil {
			return err
		}
		var c state.Change
		c.Put(position.key(), position.Revision(), position)
		c.PutHead(head, entry)
		return s.records.Commit(ctx, &c)
	})
}

// PauseOf is Scheduler.Paused for those who only read.
func PauseOf(ctx context.Context, records *state.Store, group string) (*ledger.Decision, error) {
	position := Cursor{Group: group}
	err := records.Get(ctx, position.key(), &position)
	return position.Paused, err
}

// Paused returns nil unless a group's schedule is switched off.
func (s *Scheduler) Paused(ctx context.Context, group string) (*ledger.Decision, error) {
	return PauseOf(ctx, s.records, group)
}
