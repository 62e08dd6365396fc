package infer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/lists"
)

// Series is the cycles that some files belong to, by the dates in their names.
type Series struct {
	// Cycle is day, month or year.
	Cycle string `json:"cycle"`
	// First and Last are the cycles of the earliest and the latest file.
	First string `json:"first"`
	Last  string `json:"last"`
	// Unended is set if the last is not over yet.
	Unended bool `json:"unended,omitempty"`
	// Cron, unless empty, is a schedule for the weekdays that have files.
	Cron string `json:"cron,omitempty"`
	// Gaps are the cycles that lack a file, as ranges of a first and a last.
	Gaps [][2]string `json:"gaps,omitempty"`

	// several is set if a cycle has more than one file.
	several bool
}

// findSeries makes the feed a series, if most of its names have a date that is spelt one way.
func (f *feed) findSeries(ctx context.Context, location files.Location) error {
	dated, rival := datesIn(f.names)
	if dated == nil {
		return nil
	}
	dated = usualNames(dated)
	slices.SortStableFunc(dated, func(a, b datedName) int { return a.date.Compare(b.date) })
	var kept, before, after []string
	for _, d := range dated {
		kept, before, after = append(kept, d.name), append(before, d.before), append(after, d.after)
	}
	f.series = &Series{Cycle: cycleOf(dated)}
	macros := dated[0].macros(f.series.Cycle)
	f.leaveOut(f.names, kept, "their names differ from the others'")
	if rival != nil {
		f.notes = append(f.notes, fmt.Sprintf("The dates in the names read two ways. They are taken as %s; "+
			"if they are %s, change from.file.", macros, rival[0].macros("day")))
	}
	f.names = kept
	var err error
	for _, loose := range []bool{true, false} {
		rest := patternFor(after, loose)
		if strings.Contains(rest, "*") {
			// A second date in the names, such as the end of a range, will one day be in another year.
			rest = strings.ReplaceAll(rest, strconv.Itoa(dated[0].date.Year()), "????")
		}
		f.pattern = patternFor(before, loose) + macros + rest
		// The pattern may match files that the user's own left out.
		matching, globErr := location.Glob(ctx, macro.ReplaceAllString(f.pattern, "*"))
		*f.series = Series{Cycle: f.series.Cycle}
		if err = cmp.Or(globErr, f.series.span(dated, f.pattern, matching)); err == nil {
			break
		}
	}
	return err
}

var macro = regexp.MustCompile(`\{\{(date|begin:[^{}]*)\}\}`)

// usualNames drops copies, and the few names that differ in more than their numbers from nearly all others.
func usualNames(dated []datedName) []datedName {
	named := map[string]bool{}
	for _, d := range dated {
		named[d.name] = true
	}
	dated = slices.DeleteFunc(dated, func(d datedName) bool { return originalOf(d.name) != d.name && named[originalOf(d.name)] })
	byShape := map[string][]datedName{}
	for _, d := range dated {
		shape := digitRuns.ReplaceAllString(d.before+"/"+d.after, "0")
		byShape[shape] = append(byShape[shape], d)
	}
	usual := slices.MaxFunc(slices.Collect(maps.Values(byShape)), func(a, b []datedName) int { return len(a) - len(b) })
	if isMost(len(usual), len(dated)) {
		return usual
	}
	return dated
}

func isMost(some, all int) bool { return 4*some >= 3*all }

// cycleOf takes days that are each in a month of their own for months.
func cycleOf(dated []datedName) string {
	if cycle := dated[0].spelling.cycle(); cycle != "day" {
		return cycle
	}
	const fewestMonths, shortestGap = 3, 20 * 24 * time.Hour
	dates := slices.CompactFunc(slices.Clone(dated), func(a, b datedName) bool { return a.date.Equal(b.date) })
	for i := 1; i < len(dates); i++ {
		if dates[i].date.Month() == dates[i-1].date.Month() || dates[i].date.Sub(dates[i-1].date) < shortestGap {
			return "day"
		}
	}
	if len(dates) < fewestMonths {
		return "day"
	}
	return "month"
}

// span finds the cycles, and proves that the pattern gives each its own files and no others.
func (s *Series) span(dated []datedName, pattern string, all []string) error {
	cycles, err := calendar.New(s.Cycle, "")
	if err != nil {
		return err
	}
	owned := map[string][]string{}
	var weekdays [7]bool
	for _, d := range dated {
		name := cycles.At(d.date).Name
		owned[name] = append(owned[name], d.name)
		s.several = s.several || len(owned[name]) > 1
		weekdays[d.date.Weekday()] = true
	}
	first, last := cycles.At(dated[0].date), cycles.At(dated[len(dated)-1].date)
	s.First, s.Last, s.Unended = first.Name, last.Name, last.End.After(time.Now())
	if s.Cycle == "day" && len(owned) > 2 && last.Begin.Sub(first.Begin) >= 7*24*time.Hour {
		s.Cron = cronFor(weekdays)
	}
	inGap := false
	for cycle := first; !cycle.Begin.After(last.Begin); cycle = cycles.Next(cycle) {
		switch {
		case owned[cycle.Name] != nil:
			inGap = false
			own, _ := calendar.Macros{Calendar: cycles, Cycle: cycle}.Path(pattern)
			if err := checkMatches(own, owned[cycle.Name], all); err != nil {
				return err
			}
		case s.Cron != "" && !weekdays[cycle.Begin.Weekday()]:
		case inGap:
			s.Gaps[len(s.Gaps)-1][1] = cycle.Name
		default:
			s.Gaps, inGap = append(s.Gaps, [2]string{cycle.Name, cycle.Name}), true
		}
	}
	return nil
}

func checkMatches(pattern string, own, all []string) error {
	if !strings.ContainsAny(pattern, "*?") {
		all = own
	}
	var strays []string
	for _, name := range all {
		if matches, _ := path.Match(pattern, name); matches != slices.Contains(own, name) {
			strays = append(strays, name)
		}
	}
	if strays != nil {
		return fmt.Errorf("no one pattern gives each date its own files: %s does not suit %s; "+
			"give a pattern that matches only the files of one feed", pattern, lists.Few(strays))
	}
	return nil
}

// cronFor fires on the morning after each weekday that has files. It is empty if all have.
func cronFor(weekdays [7]bool) string {
	var mornings []string
	for day := range weekdays {
		if weekdays[(day+6)%7] {
			mornings = append(mornings, strconv.Itoa(day))
		}
	}
	if len(mornings) == len(weekdays) {
		return ""
	}
	return "0 6 * * " + strings.Join(mornings, ",")
}

// spanOf is the time from the first date to the last.
func spanOf(dated []datedName) time.Duration {
	byDate := func(a, b datedName) int { return cmp.Compare(a.date.Unix(), b.date.Unix()) }
	return slices.MaxFunc(dated, byDate).date.Sub(slices.MinFunc(dated, byDate).date)
}
