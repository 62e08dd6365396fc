package calendar

import (
	"fmt"
	"strings"
	"time"
)

// ParseTime reads a day or a time as people type it. Without an offset, it is in zone.
func ParseTime(text string, zone *time.Location) (time.Time, error) {
	for _, layout := range []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
	} {
		if at, err := time.ParseInLocation(layout, strings.Replace(text, " ", "T", 1), zone); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2027-01-31 or 2027-01-31T02:30", text)
}
