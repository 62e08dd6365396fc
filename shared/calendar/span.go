package calendar

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Span is a length of time by the calendar, in which months and days differ in length.
type Span struct {
	months, days int
	rest         time.Duration
}

var spanPattern = regexp.MustCompile(`^(?i)\s*([1-9]\d{0,4})\s*(minute|hour|day|week|month|year)s?\s*$`)

// ParseSpan reads a whole number and its unit, such as "13 months".
func ParseSpan(text string) (Span, error) {
	match := spanPattern.FindStringSubmatch(text)
	if match == nil {
		return Span{}, fmt.Errorf("%q is not a whole number of minutes, hours, days, weeks, months or years, "+
			"such as 13 months", text)
	}
	n, _ := strconv.Atoi(match[1])
	return map[string]Span{
		"minute": {rest: time.Duration(n) * time.Minute}, "hour": {rest: time.Duration(n) * time.Hour},
		"day": {days: n}, "week": {days: 7 * n}, "month": {months: n}, "year": {months: 12 * n},
	}[strings.ToLower(match[2])], nil
}

// Before goes back from t. A month before 31 March is the last day of February.
func (s Span) Before(t time.Time) time.Time {
	back := t.AddDate(0, -s.months, 0)
	if back.Day() < t.Day() {
		back = back.AddDate(0, 0, -back.Day())
	}
	return back.AddDate(0, 0, -s.days).Add(-s.rest)
}
