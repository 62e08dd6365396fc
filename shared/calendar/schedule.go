package calendar

import (
	"fmt"
	"iter"
	"sort"
	"strings"
	"time"
)

// Rule is a schedule as it is written. One of Cron, Every and At is set.
type Rule struct {
	Cron, Every, At string
	// From and Until, which may be empty, are the first and last days or minutes on which it may fire.
	From, Until string
}

// RuleError is a fault in one part of a Rule.
type RuleError struct {
	// Key is the name of the part, in lower case.
	Key string
	error
}

// Schedule gives the times at which a group's runs start.
type Schedule struct {
	// times gives the wall times at which the schedule fires. After the last of them it returns the zero time.
	times interface{ Next(time.Time) time.Time }
	zone  *time.Location
	// begin and end are half-open bounds. A zero one sets no limit.
	begin, end time.Time
}

// NewSchedule reads a rule in an IANA zone.
func NewSchedule(rule Rule, zone string) (Schedule, error) {
	location, err := Zone(zone)
	if err != nil {
		return Schedule{}, err
	}
	s := Schedule{zone: location}
	var from time.Time
	if rule.From != "" {
		if from, _, err = parseMoment("from", rule.From); err != nil {
			return Schedule{}, err
		}
		s.begin = firstInstant(from, location)
	}
	if rule.Until != "" {
		until, length, err := parseMoment("until", rule.Until)
		if err != nil {
			return Schedule{}, err
		}
		s.end = firstInstant(until.Add(length), location)
		if !until.Add(length).After(from) {
			return Schedule{}, RuleError{"until", fmt.Errorf("until (%s) is before from (%s)", rule.Until, rule.From)}
		}
	}
	switch {
	case rule.At != "":
		at, _, err := parseMoment("at", rule.At)
		s.times = once(at)
		return s, err
	case rule.Every != "":
		if s.times, err = parseInterval(rule.Every, from); err != nil {
			return Schedule{}, RuleError{"every", err}
		}
	default:
		if s.times, err = parseCron(strings.TrimSpace(rule.Cron)); err != nil {
			return Schedule{}, RuleError{"cron", err}
		}
	}
	return s, nil
}

// parseMoment reads a day or a minute of wall time, and tells which by its length.
func parseMoment(key, text string) (wall time.Time, length time.Duration, err error) {
	for layout, length := range map[string]time.Duration{
		time.DateOnly: 24 * time.Hour, "2006-01-02 15:04": time.Minute, time.DateTime: time.Minute,
	} {
		wall, err := time.Parse(layout, strings.Replace(strings.TrimSpace(text), "T", " ", 1))
		if err == nil && wall.Year() > 1 && wall.Equal(wall.Truncate(time.Minute)) {
			return wall, length, nil
		}
	}
	return wall, 0, RuleError{
		key, fmt.Errorf("%s needs a day or a minute in the project's time zone, "+
			"like 2027-01-01 or 2027-01-01 02:30, not %q", key, text),
	}
}

// Next returns the first fire time later than after, in the project's zone, or false if there is none. A time that
// the clocks repeat fires the first time; one that they skip fires as they jump.
func (s Schedule) Next(after time.Time) (time.Time, bool) {
	if after.Before(s.begin) {
		after = s.begin.Add(-time.Second)
	}
	for wall := s.times.Next(wallTime(after, s.zone)); !wall.IsZero(); wall = s.times.Next(wall) {
		at := firstInstant(wall, s.zone)
		if !s.end.IsZero() && !at.Before(s.end) {
			break
		}
		if at.After(after) {
			return at, true
		}
	}
	return time.Time{}, false
}

// Previous returns the last fire time earlier than before, or false if there was none in a hundred years.
func (s Schedule) Previous(before time.Time) (time.Time, bool) {
	next := func(minutesBack int) (time.Time, bool) {
		at, ok := s.Next(before.Truncate(time.Minute).Add(-time.Duration(minutesBack) * time.Minute))
		return at, ok && at.Before(before)
	}
	return next(sort.Search(int(maxLength/time.Minute), func(minutesBack int) bool {
		_, ok := next(minutesBack)
		return ok
	}))
}

// Covering yields, in order, the cycles that overlap a half-open period and that a schedule runs. With no schedule,
// it yields them all.
func (c Calendar) Covering(schedule *Schedule, begin, end time.Time) iter.Seq[Cycle] {
	return func(yield func(Cycle) bool) {
		for cycle := c.At(begin); begin.Before(end); cycle = c.Next(cycle) {
			if schedule != nil {
				at, ok := schedule.Next(cycle.End.Add(-time.Second))
				if !ok {
					return
				}
				cycle = c.LastComplete(at)
			}
			if !cycle.Begin.Before(end) || !yield(cycle) {
				return
			}
		}
	}
}
