package calendar

import (
	"fmt"
	"time"
)

// interval fires at its origin, a wall time, and every so many months or seconds before and after it.
type interval struct {
	origin          time.Time
	months, seconds int64
}

// parseInterval counts from a wall time or, if that is zero, from where cycles of the same length begin.
func parseInterval(text string, from time.Time) (interval, error) {
	var i interval
	if cycles, err := New(text, ""); err == nil {
		count := max(cycles.count, 1)
		i = interval{
			origin: cycles.start(0), months: unitMonths[cycles.unit] * count, seconds: unitSeconds[cycles.unit] * count,
		}
	} else if length, err := ParseLength(text); err == nil && length > 0 && length%time.Minute == 0 {
		i = interval{origin: time.Unix(0, 0).UTC(), seconds: int64(length / time.Second)}
	} else {
		return i, fmt.Errorf(`every needs whole minutes, hours, days, weeks, months or years, as in "3 days", not %q`,
			text)
	}
	if !from.IsZero() {
		i.origin = from
	}
	return i, nil
}

func (i interval) Next(wall time.Time) time.Time {
	if i.seconds > 0 {
		passed := floorDiv(wall.Unix()-i.origin.Unix(), i.seconds)
		return time.Unix(i.origin.Unix()+(passed+1)*i.seconds, 0).UTC()
	}
	apart := int64(wall.Year()-i.origin.Year())*12 + int64(wall.Month()-i.origin.Month())
	for count := floorDiv(apart, i.months); ; count++ {
		next := i.origin.AddDate(0, int(count*i.months), 0)
		if next.Day() != i.origin.Day() {
			// The month is too short, so its last day stands in.
			next = next.AddDate(0, 0, -next.Day())
		}
		if next.After(wall) {
			return next
		}
	}
}

// once fires at one wall time.
type once time.Time

func (o once) Next(wall time.Time) time.Time {
	if time.Time(o).After(wall) {
		return time.Time(o)
	}
	return time.Time{}
}
