// Package calendar names the periods that data belongs to, says when schedules fire, and expands macros.
//
// Its arithmetic is on wall times: readings of the project's clock, held as UTC times so that no day is short or long.
package calendar

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

type unit int

const (
	day unit = iota
	minute
	hour
	week
	month
	year
)

var (
	unitNames   = []string{day: "day", minute: "minute", hour: "hour", week: "week", month: "month", year: "year"}
	unitSeconds = map[unit]int64{minute: 60, hour: 3600, day: 86400, week: 7 * 86400}
	unitMonths  = map[unit]int64{month: 1, year: 12}
	layouts     = map[unit]string{
		minute: "2006-01-02T15:04", hour: "2006-01-02T15", day: time.DateOnly, month: "2006-01", year: "2006",
	}

	kindPattern = regexp.MustCompile(`^(?:([1-9]\d{0,2})\s*)?([a-z]+?)s?$`)
	weekPattern = regexp.MustCompile(`^(\d{4})-W(\d\d)$`)
)

// firstMonday is 1970-01-05, in Unix seconds.
const firstMonday = 4 * 86400

// Cycle is the period from Begin up to, but not including, End. Both are in the project's zone.
type Cycle struct {
	Name       string
	Begin, End time.Time
}

// Calendar cuts time into cycles, with no gap or overlap. The zero Calendar has days in UTC.
type Calendar struct {
	unit  unit
	count int64
	zone  *time.Location
}

// New makes the calendar of a cycle kind, such as "day" or "3 days", in an IANA zone. The defaults are day and UTC.
func New(kind, zone string) (Calendar, error) {
	location, err := Zone(zone)
	if err != nil {
		return Calendar{}, err
	}
	if kind == "" {
		return Calendar{zone: location}, nil
	}
	match := kindPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(kind)))
	if match == nil || !slices.Contains(unitNames, match[2]) {
		return Calendar{},
			fmt.Errorf(`unknown cycle %q; use minute, hour, day, week, month, year, or up to 999 of one, as in "3 days"`, kind)
	}
	count, _ := strconv.ParseInt(match[1], 10, 64)
	return Calendar{unit: unit(slices.Index(unitNames, match[2])), count: count, zone: location}, nil
}

// Location is the project's time zone.
func (c Calendar) Location() *time.Location {
	if c.zone == nil {
		return time.UTC
	}
	return c.zone
}

// Parse finds a cycle by its name.
func (c Calendar) Parse(name string) (Cycle, error) {
	wall, ok := c.parseName(name)
	if !ok {
		example := c.name(c.start(c.index(time.Date(2026, 11, 30, 14, 5, 0, 0, time.UTC))))
		return Cycle{}, fmt.Errorf("%q is not a cycle of this group, whose %ss are written like %s",
			name, unitNames[c.unit], example)
	}
	cycle := c.cycle(c.index(wall))
	if cycle.Name != name {
		return Cycle{}, fmt.Errorf("no cycle of %d %ss starts at %s; the one that holds it is %s",
			c.count, unitNames[c.unit], name, cycle.Name)
	}
	if !cycle.Begin.Before(cycle.End) {
		return Cycle{}, fmt.Errorf("there is no %s in %s: the clocks skip it", name, c.Location())
	}
	return cycle, nil
}

// At returns the cycle that holds an instant.
func (c Calendar) At(instant time.Time) Cycle {
	// While clocks repeat an hour, they show times of cycles that have already ended.
	for index := c.index(wallTime(instant, c.Location())); ; index++ {
		if cycle := c.cycle(index); cycle.End.After(instant) {
			return cycle
		}
	}
}

// LastComplete returns the latest cycle to have ended by now.
func (c Calendar) LastComplete(now time.Time) Cycle { return c.Previous(c.At(now)) }

// Previous returns the cycle that ends as this one begins.
func (c Calendar) Previous(cycle Cycle) Cycle { return c.At(cycle.Begin.Add(-time.Second)) }

// Next returns the cycle that begins as this one ends.
func (c Calendar) Next(cycle Cycle) Cycle { return c.At(cycle.End) }

// LastYear returns the same cycle a year before. For 29 February that is the 28th, and for week 53 it may be week 52.
func (c Calendar) LastYear(cycle Cycle) Cycle {
	wall := c.start(c.index(wallTime(cycle.Begin, c.Location())))
	before := wall.AddDate(-1, 0, 0)
	if c.unit == week {
		isoYear, number := wall.ISOWeek()
		_, last := time.Date(isoYear-1, 12, 28, 0, 0, 0, 0, time.UTC).ISOWeek()
		before = monday(isoYear-1, min(number, last))
	} else if before.Day() != wall.Day() {
		before = before.AddDate(0, 0, -1)
	}
	return c.At(firstInstant(before, c.Location()))
}

// underADay reports whether cycles can begin at a time other than midnight.
func (c Calendar) underADay() bool { return c.unit == minute || c.unit == hour }

func (c Calendar) cycle(index int64) Cycle {
	start := c.start(index)
	return Cycle{
		Name: c.name(start), Begin: firstInstant(start, c.Location()),
		End: firstInstant(c.start(index+1), c.Location()),
	}
}

// index numbers the cycle that holds a wall time. Months and years count from year 0; the rest, from 1970.
func (c Calendar) index(wall time.Time) int64 {
	count := max(c.count, 1)
	if months, ok := unitMonths[c.unit]; ok {
		return floorDiv(int64(wall.Year())*12+int64(wall.Month())-1, months*count)
	}
	return floorDiv(wall.Unix()-c.origin(), unitSeconds[c.unit]*count)
}

// start is the wall time at which a cycle begins.
func (c Calendar) start(index int64) time.Time {
	units := index * max(c.count, 1)
	if months, ok := unitMonths[c.unit]; ok {
		return time.Date(0, time.Month(units*months+1), 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Unix(units*unitSeconds[c.unit]+c.origin(), 0).UTC()
}

func (c Calendar) origin() int64 {
	if c.unit == week {
		return firstMonday
	}
	return 0
}

func (c Calendar) name(wall time.Time) string {
	if c.unit == week {
		isoYear, number := wall.ISOWeek()
		return fmt.Sprintf("%04d-W%02d", isoYear, number)
	}
	return wall.Format(layouts[c.unit])
}

// parseName accepts only the one spelling that name gives, so that a cycle cannot have two runs.
func (c Calendar) parseName(name string) (wall time.Time, ok bool) {
	if c.unit != week {
		wall, _ = time.Parse(layouts[c.unit], name)
	} else if match := weekPattern.FindStringSubmatch(name); match != nil {
		isoYear, _ := strconv.Atoi(match[1])
		number, _ := strconv.Atoi(match[2])
		wall = monday(isoYear, number)
	}
	return wall, wall.Year() > 1 && c.name(wall) == name
}

// monday is the first day of an ISO week. Week 1 is the one that holds 4 January.
func monday(isoYear, number int) time.Time {
	fourth := time.Date(isoYear, 1, 4, 0, 0, 0, 0, time.UTC)
	return fourth.AddDate(0, 0, (number-1)*7-(int(fourth.Weekday())+6)%7)
}

func floorDiv(a, b int64) int64 { return (a - (a%b+b)%b) / b }
