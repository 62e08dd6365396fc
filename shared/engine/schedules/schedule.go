// Package schedules starts each group's runs as their times come, catches up after a gap, and pauses a schedule.
package schedules

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Scheduler creates the runs that schedules call for, and switches schedules off and on.
type Scheduler struct {
	// Relist, if set, brings the newest version's tables up to date. It is called before a run that copies them.
	Relist func(context.Context) error

	records *state.Store
	starter *starts.Starter
}

// New returns a scheduler that has starter create its runs.
func New(records *state.Store, starter *starts.Starter) *Scheduler {
	return &Scheduler{records: records, starter: starter}
}

// cursorPartition holds every group's cursor.
const cursorPartition = "schedules"

const (
	// firesPerTick leaves the rest of a group's backlog to the next ticks, so that it holds up no other group.
	firesPerTick = 60
	// gracePeriod is how late a fire time may be without counting as missed, whatever the catchup.
	gracePeriod = 5 * time.Minute
)

// Cursor marks how far a group's schedule has been carried out.
type Cursor struct {
	state.Stored
	Group string `json:"group"`
	// Through is the time up to which every fire time has been dealt with.
	Through time.Time `json:"through,omitzero"`
	// Paused is set while the schedule is off.
	Paused *ledger.Decision `json:"paused,omitempty"`
}

func (c Cursor) key() store.Key { return store.Key{Partition: cursorPartition, Sort: c.Group} }

// Cursors reads every cursor, by group. A group has none until its schedule has first fired or been paused.
func Cursors(ctx context.Context, records *state.Store) (map[string]Cursor, error) {
	all, err := state.List[Cursor](ctx, records, store.Query{Partition: cursorPartition})
	if err != nil {
		return nil, err
	}
	byGroup := map[string]Cursor{}
	for _, cursor := range all {
		byGroup[cursor.Group] = cursor
	}
	return byGroup, nil
}

// Instantiate creates, in order, a group's runs that are due by at, and moves its cursor past them. It raises an alert
// for fire times that were missed for longer than the catchup, and creates no runs for those.
func (s *Scheduler) Instantiate(
	ctx context.Context, head *state.Head, group string, cursor Cursor, at time.Time,
) error {
	newest, err := s.records.Version(ctx, head.Version)
	if err != nil {
		return err
	}
	if cursor.Paused != nil {
		return nil
	}
	times, err := timetableOf(newest.Project, group)
	if err != nil {
		return err
	}
	start := cursor.Through
	if scheduled := head.Scheduled[group]; scheduled.After(start) {
		// A tick's own minute counts even if the schedule was applied while the tick was on its way.
		start = slices.MinFunc([]time.Time{scheduled, at.Add(-time.Minute)}, time.Time.Compare)
	}
	var c state.Change
	through := times.skipMissed(&c, start, at)
	relist := s.Relist != nil && times.definition.ListsTables()
	for range firesPerTick {
		fire, ok := times.schedule.Next(through)
		if !ok || fire.After(at) {
			break
		}
		if relist {
			relist = false
			if head, newest, err = s.relisted(ctx); err != nil || newest.Project.Groups[group] == nil {
				return err
			}
		}
		err := s.starter.Fire(ctx, head, newest, jobs.RunID{Group: group, Cycle: times.cycleAt(fire)}, fire)
		// A conflict means that someone else has just created the run.
		if err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
		through = fire
	}
	if through.Equal(start) {
		return nil
	}
	cursor.Group = group
	cursor.Through = through
	c.Put(cursor.key(), cursor.Revision(), cursor)
	// A conflict means that another tick has come as far, or that the schedule was paused.
	return s.records.CommitUnlessBeaten(ctx, &c)
}

func (s *Scheduler) relisted(ctx context.Context) (*state.Head, *state.Version, error) {
	if err := s.Relist(ctx); err != nil {
		return nil, nil, err
	}
	return s.records.Newest(ctx)
}

// timetable says when a group's schedule fires, and for which cycles.
type timetable struct {
	group      string
	definition *spec.Group
	schedule   *calendar.Schedule
	cycles     calendar.Calendar
}

func timetableOf(project *spec.Project, group string) (timetable, error) {
	schedule, err := project.Schedule(group)
	if err != nil {
		return timetable{}, err
	}
	cycles, err := project.Calendar(group)
	if err != nil {
		return timetable{}, err
	}
	return timetable{group: group, definition: project.Groups[group], schedule: schedule, cycles: cycles}, nil
}

// cycleAt names the cycle that a fire time runs.
func (t timetable) cycleAt(fire time.Time) string { return t.cycles.LastComplete(fire).Name }

// skipMissed moves from past the fire times that a tick at the given time does not make up for. If that leaves cycles
// without a run, it adds an alert to c.
func (t timetable) skipMissed(c *state.Change, from, at time.Time) time.Time {
	if t.definition.Watch() != nil {
		// Files wait where they are, so one look makes up for any number that were missed.
		last, ok := t.schedule.Previous(at.Add(time.Nanosecond))
		if ok && last.After(from) {
			return last.Add(-time.Nanosecond)
		}
		return from
	}
	oldest := at.Add(-max(time.Duration(*t.definition.Schedule.Catchup), gracePeriod))
	first, ok := t.schedule.Next(from)
	if !ok || !first.Before(oldest) {
		return from
	}
	missedThrough := oldest.Add(-time.Nanosecond)
	subject := fmt.Sprintf("%s missed its schedule from %s, for longer than its catchup",
		t.group, first.Format(time.RFC3339))
	backfill := advice.Backfill(t.group, t.cycleAt(first), t.cycleAt(missedThrough))
	next := advice.Sprintf("To run what is missing: %s", backfill)
	outbox.Add(c, spec.AlertMissed, jobs.RunID{Group: t.group}.Step(""), subject, next)
	return missedThrough
}
