package spec

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
)

// Calendar gives a group's cycles.
func (p *Project) Calendar(group string) (calendar.Calendar, error) {
	g, err := p.Group(group)
	if err != nil {
		return calendar.Calendar{}, err
	}
	return calendar.New(g.Cycle, p.Timezone)
}

// Schedule gives a group's fire times, or nil if it has no schedule.
func (p *Project) Schedule(group string) (*calendar.Schedule, error) {
	g, err := p.Group(group)
	if err != nil || g.Schedule == nil {
		return nil, err
	}
	schedule, err := calendar.NewSchedule(g.Schedule.rule(), p.Timezone)
	if err != nil {
		return nil, err
	}
	return &schedule, nil
}

// Covering lists, in order, a group's cycles that overlap a half-open period and that its schedule produces. If it
// has no schedule, that is all of them. A watch promises none.
func (p *Project) Covering(group string, begin, end time.Time) ([]calendar.Cycle, error) {
	cycles, schedule, err := p.timing(group)
	if err != nil || p.Groups[group].Watch() != nil {
		return nil, err
	}
	return slices.Collect(cycles.Covering(schedule, begin, end)), nil
}

// PreviousScheduled returns the latest earlier cycle that a group's schedule produces. If there is none, or no
// schedule, it returns the cycle just before.
func (p *Project) PreviousScheduled(group string, cycle calendar.Cycle) (calendar.Cycle, error) {
	cycles, schedule, err := p.timing(group)
	if err != nil {
		return calendar.Cycle{}, err
	}
	if schedule != nil {
		if at, ok := schedule.Previous(cycle.End); ok {
			return cycles.LastComplete(at), nil
		}
	}
	return cycles.Previous(cycle), nil
}

func (p *Project) timing(group string) (calendar.Calendar, *calendar.Schedule, error) {
	cycles, err := p.Calendar(group)
	if err != nil {
		return cycles, nil, err
	}
	schedule, err := p.Schedule(group)
	return cycles, schedule, err
}

const maxCyclesBetween = 100_000

// CyclesBetween lists the cycles from one to another that a group's cron produces, or else all. There is at least one.
func (p *Project) CyclesBetween(group, from, to string, all bool) (found []calendar.Cycle, err error) {
	cycles, err := p.EachCycleBetween(group, from, to, "", all)
	if err != nil {
		return nil, err
	}
	for cycle := range cycles {
		if found = append(found, cycle); len(found) > maxCyclesBetween {
			return nil, fmt.Errorf("a range may hold %d cycles, and this one has more", maxCyclesBetween)
		}
	}
	return found, nil
}

// EachCycleBetween is CyclesBetween for a caller that needs only the first few, or the first few after one.
func (p *Project) EachCycleBetween(group, from, to, after string, all bool) (iter.Seq[calendar.Cycle], error) {
	cycles, err := p.Calendar(group)
	if err != nil {
		return nil, err
	}
	first, err := cycles.Parse(from)
	if err != nil {
		return nil, err
	}
	last, err := cycles.Parse(to)
	if err != nil {
		return nil, err
	}
	if last.Begin.Before(first.Begin) {
		return nil, fmt.Errorf("the last cycle, %s, comes before the first, %s", last.Name, first.Name)
	}
	begin := first.Begin
	if after != "" {
		done, err := cycles.Parse(after)
		if err != nil {
			return nil, err
		}
		begin = done.End
	}
	var schedule *calendar.Schedule
	if written := p.Groups[group].Schedule; written != nil && written.Cron != "" && !all {
		// A backfill is often of the time before the schedule's own from.
		pattern, err := calendar.NewSchedule(calendar.Rule{Cron: written.Cron}, p.Timezone)
		if err != nil {
			return nil, err
		}
		// A range in which the cron produces nothing can only mean all of it.
		for range cycles.Covering(&pattern, first.Begin, last.End) {
			schedule = &pattern
			break
		}
	}
	return cycles.Covering(schedule, begin, last.End), nil
}
