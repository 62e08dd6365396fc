package infer

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/weir-etl/weir/shared/rows"
)

// spelling is the parts of a date in a name, in the letters of a format.
type spelling []string

// spellings has sets of equal rank, the likeliest first: full years before short ones, and days before months.
var spellings = func() [][]spelling {
	months, days := []string{"MM", "M", "MON", "MONTH"}, []string{"DD", "D"}
	withDays := func(year string) (all []spelling) {
		for _, order := range [][3]int{{0, 1, 2}, {1, 2, 0}, {2, 1, 0}} {
			for _, month := range months {
				for _, day := range days {
					parts := [3]string{year, month, day}
					all = append(all, spelling{parts[order[0]], parts[order[1]], parts[order[2]]})
				}
			}
		}
		return all
	}
	var ofMonths []spelling
	for _, month := range months {
		ofMonths = append(ofMonths, spelling{"YYYY", month}, spelling{month, "YYYY"})
	}
	return [][]spelling{withDays("YYYY"), ofMonths, withDays("YY"), {{"MON", "YY"}}, {{"YYYY"}}}
}()

func (s spelling) cycle() string { return []string{"year", "month", "day"}[len(s)-1] }

var partPatterns = map[string]string{
	"YYYY": `(?:19|20)\d\d`, "YY": `\d\d`, "MM": `\d\d`, "DD": `\d\d`, "M": `[1-9]\d?`, "D": `[1-9]\d?`,
	"MON":   `(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)`,
	"MONTH": `(?i:january|february|march|april|may|june|july|august|september|october|november|december)`,
}

// gapPattern is what may stand between two parts: a mark, a Chinese unit, or the key of a folder such as month=01.
const gapPattern = `[-_./ 年月]?|, |/\w+=`

// regexp matches at the start of a text, with a group for each part and for each gap between two.
func (s spelling) regexp() *regexp.Regexp {
	var groups []string
	for _, part := range s {
		groups = append(groups, "("+partPatterns[part]+")")
	}
	return regexp.MustCompile("^" + strings.Join(groups, "("+gapPattern+")"))
}

// datedName is a file's name, cut at its date.
type datedName struct {
	name, before, after string
	date                time.Time
	spelling            spelling
	// written has the parts of the date and the gaps between them, as the name has them.
	written []string
}

// datesIn finds the spelling that most names have a date in. Of two that are as likely, it takes the first in the name,
// or else the one whose dates lie closer together, and rival has the other's.
func datesIn(names []string) (dated, rival []datedName) {
	for rank, equals := range spellings {
		var readings [][]datedName
		for _, s := range equals {
			reading := s.findAll(names)
			// A number that is the same in every name is a date only if it is plainly one.
			if isMost(len(reading), len(names)) && (rank == 0 || spanOf(reading) > 0) {
				readings = append(readings, reading)
			}
		}
		if readings == nil {
			continue
		}
		slices.SortStableFunc(readings, func(a, b []datedName) int {
			return cmp.Or(len(b)-len(a), len(a[0].before)-len(b[0].before), cmp.Compare(spanOf(a), spanOf(b)))
		})
		dated = readings[0]
		if at := slices.IndexFunc(readings, func(other []datedName) bool {
			return len(other) == len(dated) && other[0].before == dated[0].before &&
				!slices.EqualFunc(other, dated, func(a, b datedName) bool { return a.date.Equal(b.date) })
		}); at >= 0 {
			rival = readings[at]
		}
		return dated, rival
	}
	return nil, nil
}

// findAll gives the names that have a date which is written as the first one's is.
func (s spelling) findAll(names []string) (dated []datedName) {
	pattern := s.regexp()
	for _, name := range names {
		if d, found := s.find(pattern, name); found && (dated == nil || d.macros("day") == dated[0].macros("day")) {
			dated = append(dated, d)
		}
	}
	return dated
}

// find takes the first date in the name itself, as a later one may be that of its making, or else one in its folders.
func (s spelling) find(pattern *regexp.Regexp, name string) (d datedName, found bool) {
	isDigitAt := func(at int) bool { return at >= 0 && at < len(name) && name[at]-'0' <= 9 }
	base := strings.LastIndexByte(name, '/') + 1
	for _, part := range [][2]int{{base, len(name)}, {0, base}} {
		for at := part[0]; at < part[1]; at++ {
			match := pattern.FindStringSubmatch(name[at:])
			if match == nil || isDigitAt(at) && isDigitAt(at-1) {
				continue
			}
			d = datedName{name: name, before: name[:at], after: name[at+len(match[0]):], spelling: s, written: match[1:]}
			// Only a time of day may follow a date with no break, as in 20261130140500.
			mayRunOn := len(s) == 3 && s[0] == "YYYY" && len(match[0]) == len("YYYYMMDD")
			if (mayRunOn || !isDigitAt(at+len(match[0])) || !isDigitAt(at+len(match[0])-1)) && d.parse() {
				return d, true
			}
		}
	}
	return d, false
}

// parse sets the date, and tells whether there is one.
func (d *datedName) parse() bool {
	var parts []string
	for i, part := range d.spelling {
		parts = append(parts, d.written[2*i])
		// Numbers that touch need all their digits.
		touches := i > 0 && d.written[2*i-1] == "" || i+1 < len(d.spelling) && d.written[2*i+1] == ""
		if len(part) == 1 && touches && !slices.ContainsFunc(d.spelling, func(part string) bool { return strings.HasPrefix(part, "MON") }) {
			return false
		}
	}
	// Other marks between two numbers than between the next two are those of two dates, as in 01-01_2026.
	if len(parts) == 3 && len(d.written[1]) == 1 && len(d.written[3]) == 1 && d.written[1] != d.written[3] {
		return false
	}
	format := slices.Clone(d.spelling)
	if len(format) == 1 {
		format, parts = append(format, "MM"), append(parts, "01")
	}
	parser, err := rows.NewParser(rows.Type{Kind: rows.Timestamp}, rows.Notation{Format: strings.Join(format, " ")})
	var v rows.Value
	if err != nil || parser.Parse([]byte(strings.Join(parts, " ")), &v) != nil {
		return false
	}
	d.date = time.UnixMicro(v.Int).UTC()
	return true
}

// macros spells the date for from.file. In a cycle of a month, any day matches.
func (d *datedName) macros(cycle string) string {
	var out strings.Builder
	format, recase := "", ""
	flush := func() {
		if format != "" {
			out.WriteString("{{begin:" + format + recase + "}}")
		}
		format, recase = "", ""
	}
	for i, written := range d.written {
		switch part := d.spelling[i/2]; {
		case i%2 == 1 && (format == "" || strings.ContainsFunc(written, func(r rune) bool { return r < unicode.MaxASCII && unicode.IsLetter(r) })):
			flush()
			out.WriteString(written)
		case i%2 == 1:
			format += written
		case part[0] == 'D' && cycle == "month":
			gap := format[len(strings.TrimRight(format, "-_./, ")):]
			format = strings.TrimSuffix(format, gap)
			flush()
			out.WriteString(gap + map[string]string{"DD": "??", "D": "*"}[part])
		default:
			format += part
			if strings.HasPrefix(part, "MON") {
				recase = map[string]string{strings.ToUpper(written): "|upper", strings.ToLower(written): "|lower"}[written]
			}
		}
	}
	flush()
	return strings.ReplaceAll(out.String(), "{{begin:YYYYMMDD}}", "{{date}}")
}
