package rows

import (
	"fmt"
	"strings"
)

// part is one element of a date format.
type part uint8

const (
	literal part = iota
	year4
	year2
	monthNumber
	monthName
	dayNumber
	hourNumber
	minuteNumber
	secondNumber
	fraction
	meridiem
	zoneOffset
	// dayOfYear is only ever written.
	dayOfYear
)

// partNames lists longer spellings before their prefixes.
var partNames = []struct {
	name string
	part part
}{
	{"YYYY", year4}, {"YY", year2}, {"MONTH", monthName}, {"MMMM", monthName}, {"MMM", monthName}, {"MON", monthName},
	{"MM", monthNumber}, {"MI", minuteNumber}, {"M", monthNumber}, {"DDD", dayOfYear}, {"DD", dayNumber}, {"D", dayNumber},
	{"HH24", hourNumber}, {"HH12", hourNumber}, {"HH", hourNumber}, {"H", hourNumber},
	{"SSSSSS", fraction}, {"SSS", fraction}, {"FF", fraction}, {"SS", secondNumber},
	{"AM", meridiem}, {"PM", meridiem}, {"A", meridiem}, {"TZ", zoneOffset}, {"Z", zoneOffset},
}

type element struct {
	part part
	// char is a literal's byte.
	char byte
	// size is the length of the part's name.
	size int
}

// layout is a compiled format, such as DD/MM/YYYY.
type layout []element

// CheckFormat tells whether a column of the given type can be read with format.
func CheckFormat(t Type, format string) error {
	_, err := NewParser(t, Notation{Format: format})
	return err
}

func compileFormat(format string) (layout, error) {
	compiled, seen, err := scanFormat(format)
	years, months := seen[year4]+seen[year2], seen[monthNumber]+seen[monthName]
	if err == nil && (years != 1 || months != 1 || seen[dayNumber] > 1 || seen[dayOfYear] > 0) {
		return nil, fmt.Errorf("the format %q needs one year and one month, and at most one day, as in DD/MM/YYYY",
			format)
	}
	return compiled, err
}

// scanFormat compiles a format, and counts how often it has each part.
func scanFormat(format string) (compiled layout, seen [dayOfYear + 1]int, err error) {
	previous := literal
	for rest := format; rest != ""; {
		found, size := nextPart(rest)
		if found == monthNumber && previous == hourNumber {
			found = minuteNumber
		}
		if found == literal && (rest[0] == '%' || isDigit(rest[0]) || isLetter(rest[0]) && rest[0] != 'T') {
			return nil, seen, fmt.Errorf("cannot read the format %q at %q; write it with YYYY, MM, MON, DD, HH, MI, "+
				"SS, AM and TZ, as in DD/MM/YYYY HH:MI", format, rest)
		}
		if found != literal {
			previous = found
		}
		seen[found]++
		compiled = append(compiled, element{part: found, char: rest[0], size: size})
		rest = rest[size:]
	}
	return compiled, seen, nil
}

func nextPart(text string) (found part, size int) {
	for _, candidate := range partNames {
		if size := len(candidate.name); len(text) >= size && strings.EqualFold(text[:size], candidate.name) {
			return candidate.part, size
		}
	}
	return literal, 1
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
