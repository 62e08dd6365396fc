package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

const (
	// firesPerTick leaves the rest of a group's backlog to the next ticks, so that it holds up no other group.
	firesPerTick = 60
	// punctual is how late a fire time may be without counting as missed, whatever the catchup.
	punctual = 5 * time.Minute
)

// cursor marks how far a group's schedule has been carried out.
type cursor struct {
	stored
	Group   string    `json:"group"`
	Through time.Time `json:"through,omitzero"`
	// Paused is set while the schedule is off.
	Paused *Decision `json:"paused,omitempty"`
}

func (c cursor) key() store.Key { return store.Key{Partition: scheduleCursors, Sort: c.Group} }

func (e *Engine) cursors(ctx context.Context) (map[string]cursor, error) {
	all, err := list[cursor](ctx, e, store.Query{Partition: scheduleCursors})
	byGroup := map[string]cursor{}
	for _, cursor := range all {
		byGroup[cursor.Group] = cursor
	}
	return byGroup, err
}

// instantiate creates a group's due runs, in order.
func (e *Engine) instantiate(ctx context.Context, head *headRecord, group string, cursor cursor, at time.Time) error {
	newest, err := e.version(ctx, head.Version)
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
	var c change
	start, oldest := from, at.Add(-max(time.Duration(*newest.Project.Groups[group].Schedule.Catchup), punctual))
	if newest.Project.Groups[group].Watch() != nil {
		// Files wait where they are, so one look makes up for any number that were missed.
		if last, ok := schedule.Previous(at.Add(time.Nanosecond)); ok && last.After(from) {
			from = last.Add(-time.Nanosecond)
		}
	} else if first, ok := schedule.Next(from); ok && first.Before(oldest) {
		from = oldest.Add(-time.Nanosecond)
		firstCycle, lastCycle := calendar.LastComplete(first).Name, calendar.LastComplete(from).Name
		c.alert(spec.AlertMissed, jobs.RunID{Group: group}.Step(""),
			fmt.Sprintf("%s missed its schedule from %s, for longer than its catchup", group, first.Format(time.RFC3339)),
			advice.Sprintf("To run what is missing: %s", advice.Backfill(group, firstCycle, lastCycle)))
	}
	for range firesPerTick {
		fire, ok := schedule.Next(from)
		if !ok || fire.After(at) {
			break
		}
		err := e.fire(ctx, head, newest, StartRequest{Group: group, Cycle: calendar.LastComplete(fire).Name}, fire)
		// A conflict means that someone else has just created the run.
		if err != nil && !errors.Is(err, store.ErrConflict) && !errors.Is(err, errNoArrivals) {
			return err
		}
		from = fire
	}
	if from.Equal(start) {
		return nil
	}
	cursor.Group, cursor.Through = group, from
	c.put(cursor.key(), cursor.revision, cursor)
	// A conflict means that another tick has come as far, or that the schedule was paused.
	return e.commitUnlessBeaten(ctx, &c)
}

func (e *Engine) fire(ctx context.Context, head *headRecord, newest *version, request StartRequest, at time.Time) error {
	run, err := newest.newRun(head, request)
	if err != nil {
		return err
	}
	run.Due, run.Early = at.UTC(), false
	if created, err := e.create(ctx, weir, newest, run, request, &StartPlan{}); created || err != nil {
		return err
	}
	return e.redoIfEarly(ctx, run.ID, at)
}

// SetPaused switches a group's schedule off or on. Switched on, it replays nothing.
func (e *Engine) SetPaused(ctx context.Context, actor Actor, group string, paused bool, note string) error {
	_, newest, err := e.newest(ctx)
	if err != nil {
		return err
	}
	definition, err := newest.group(group)
	if err != nil {
		return err
	}
	if definition.Schedule == nil {
		return refuse(Conflict, "group %s has no schedule", group)
	}
	return untilSettled(func() error {
		position := cursor{Group: group}
		if err := e.get(ctx, position.key(), &position); err != nil || paused == (position.Paused != nil) {
			return err
		}
		entry := Entry{Actor: actor, Event: "resumed", Detail: group, Note: note}
		position.Paused, position.Through = nil, slices.MaxFunc([]time.Time{position.Through, now()}, time.Time.Compare)
		if paused {
			entry.Event, position.Paused = "paused", &Decision{Choice: ChoicePause, On: group, Note: note, Actor: actor, At: now()}
		}
		head, err := e.head(ctx)
		if err != nil {
			return err
		}
		var c change
		c.put(position.key(), position.revision, position)
		c.putHead(head, entry)
		return e.commit(ctx, &c)
	})
}

// Paused returns nil unless a group's schedule is switched off.
func (e *Engine) Paused(ctx context.Context, group string) (*Decision, error) {
	position := cursor{Group: group}
	err := e.get(ctx, position.key(), &position)
	return position.Paused, err
}
