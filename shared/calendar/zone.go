package calendar

import (
	"fmt"
	"sync"
	"time"
	_ "time/tzdata" // Containers and Lambda functions may have no zone files.
)

// zones caches time zones by name, so that their rules are not read again for each step.
var zones sync.Map

// Zone finds an IANA time zone. An empty name means UTC.
func Zone(name string) (*time.Location, error) {
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	// The machine's own zone would give each machine different cycles.
	if err != nil || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("unknown time zone %q; use an IANA name such as UTC, Europe/Paris or Asia/Shanghai",
			name)
	}
	zones.Store(name, zone)
	return zone, nil
}

// wallTime is what the zone's clocks show at an instant.
func wallTime(instant time.Time, zone *time.Location) time.Time {
	_, offset := instant.In(zone).Zone()
	return instant.UTC().Add(time.Duration(offset) * time.Second)
}

// firstInstant is when the zone's clocks first reach a wall time, or jump past it.
func firstInstant(wall time.Time, zone *time.Location) time.Time {
	// No zone is a whole day from UTC, so the answer lies in the period that holds this instant or in a later one.
	from := wall.Add(-24 * time.Hour).In(zone)
	for {
		_, offset := from.Zone()
		_, end := from.ZoneBounds()
		instant := wall.Add(-time.Duration(offset) * time.Second).In(zone)
		if instant.Before(from) {
			return from
		}
		if end.IsZero() || instant.Before(end) {
			return instant
		}
		if !end.After(from) {
			// Beyond its table of transitions, Go ends a leap year's last period a day early.
			end = from.Add(24 * time.Hour)
			if instant.Before(end) {
				return instant
			}
		}
		from = end
	}
}
