package rows

import "time"

// TimeWriter writes dates and times in a format such as DD/MM/YYYY.
type TimeWriter struct {
	layout      layout
	twelveHours bool
}

// NewTimeWriter takes the formats that a Parser does, and also those that leave out the year or month.
func NewTimeWriter(format string) (*TimeWriter, error) {
	compiled, seen, err := scanFormat(format)
	return &TimeWriter{layout: compiled, twelveHours: seen[meridiem] > 0}, err
}

// Append writes t as its own zone shows it.
func (w *TimeWriter) Append(to []byte, t time.Time) []byte {
	for _, e := range w.layout {
		switch {
		case e.part == literal:
			to = append(to, e.char)
		case e.part == hourNumber && w.twelveHours:
			to = t.AppendFormat(to, "03")
		case e.part == monthName && e.size > len("MON"):
			to = t.AppendFormat(to, "January")
		case e.part == fraction && e.size == len("SSS"):
			to = appendPadded(to, int64(t.Nanosecond()/1e6), 3)
		case e.part == fraction:
			to = appendPadded(to, int64(t.Nanosecond()/1e3), 6)
		case e.size == 1 && (e.part == monthNumber || e.part == dayNumber):
			to = t.AppendFormat(to, goLayouts[e.part][1:])
		default:
			to = t.AppendFormat(to, goLayouts[e.part])
		}
	}
	return to
}

var goLayouts = [...]string{
	year4: "2006", year2: "06", monthNumber: "01", monthName: "Jan", dayNumber: "02", dayOfYear: "002",
	hourNumber: "15", minuteNumber: "04", secondNumber: "05", meridiem: "PM", zoneOffset: "-07:00",
}
