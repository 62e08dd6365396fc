package reports

import (
	"context"
	"iter"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/engine/exceptions"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
	"github.com/weir-etl/weir/shared/suggest"
)

// MaxCycles is the most that one report holds.
const MaxCycles = 100_000

// timetable is every way in which a group has been timed, the earliest first.
type timetable []era

// era is a time during which a group's timing stayed the same. The present one has no Until.
type era struct {
	From   time.Time `json:"from"`
	Until  time.Time `json:"until,omitzero"`
	Timing timing    `json:"timing"`
}

// timing is the part of a group's definition that says which cycles it should run.
type timing struct {
	Timezone string         `json:"timezone"`
	Cycle    string         `json:"cycle"`
	Schedule *spec.Schedule `json:"schedule,omitempty"`
}

func (t timetable) removed() bool { return len(t) == 0 || !t[len(t)-1].Until.IsZero() }

// readVersion extends the groups' timetables by one version.
func (s *sitting) readVersion(ctx context.Context) error {
	applied := s.Versions[s.Done]
	version, err := s.records.Version(ctx, applied.Version)
	if err != nil {
		return err
	}
	timings := map[string]timing{}
	for name, group := range version.Project.Groups {
		timings[name] = timing{Timezone: version.Project.Timezone, Cycle: group.Cycle, Schedule: group.Schedule}
	}
	for name, eras := range s.Timetables {
		if present := &eras[len(eras)-1]; !eras.removed() && !reflect.DeepEqual(present.Timing, timings[name]) {
			present.Until = applied.At
		}
	}
	for name, timing := range timings {
		if s.Timetables[name].removed() {
			s.Timetables[name] = append(s.Timetables[name], era{From: applied.At, Timing: timing})
		}
	}
	if s.Done++; s.Done < len(s.Versions) || s.Request.Group == "" {
		return nil
	}
	return s.keepOnly(s.Request.Group)
}

func (s *sitting) keepOnly(group string) error {
	if s.Timetables[group] == nil {
		hint := suggest.Hint(group, slices.Sorted(maps.Keys(s.Timetables)))
		return refusal.Invalidf("there has never been a group %q%s", group, hint)
	}
	s.Timetables = map[string]timetable{group: s.Timetables[group]}
	return nil
}

// listCycles lists one group's runs for reading, and adds its missing cycles to the report.
func (s *sitting) listCycles(ctx context.Context) error {
	group := slices.Sorted(maps.Keys(s.Timetables))[s.Done]
	listed := map[string]bool{}
	within, err := s.records.RunsWithin(ctx, group, s.Cover.Period.Begins, s.Cover.Period.Ends)
	if err != nil {
		return err
	}
	for _, run := range within {
		listed[run.ID.Cycle] = true
		s.Runs = append(s.Runs, listedRun{ID: run.ID, Ends: run.Ends})
	}
	s.Cycles += len(within)
	if err := s.listMissing(ctx, group, listed); err != nil {
		return err
	}
	if err := s.listRedone(ctx, group, listed); err != nil {
		return err
	}
	if s.Done++; s.Done == len(s.Timetables) {
		// Runs of about the same time share a version, which is then read only once.
		slices.SortStableFunc(s.Runs, func(a, b listedRun) int { return a.Ends.Compare(b.Ends) })
	}
	return s.checkSize()
}

func (s *sitting) checkSize() error {
	if s.Cycles <= MaxCycles {
		return nil
	}
	return refusal.Invalidf("a report holds at most 100,000 cycles: choose a shorter period, or one group")
}

// listRedone lists the runs of other periods that may have been changed during this one. The report of their own
// period may have been filed by then.
func (s *sitting) listRedone(ctx context.Context, group string, listed map[string]bool) error {
	for run, err := range state.Scan[state.RunSummary](ctx, s.records, store.Query{
		Partition: state.RedonePartition(group),
	}) {
		if err != nil || !run.Begins.Before(s.Cover.Period.Begins) {
			return err
		}
		if !listed[run.ID.Cycle] && !run.Redone.Before(s.Cover.Period.Begins) {
			s.Runs = append(s.Runs, listedRun{ID: run.ID, Ends: run.Ends, Outside: true})
		}
	}
	return nil
}

// listMissing adds each cycle that was due and is not listed.
func (s *sitting) listMissing(ctx context.Context, group string, listed map[string]bool) error {
	first, last, err := s.firstAndLastRun(ctx, group)
	if err != nil {
		return err
	}
	pauses := slices.DeleteFunc(exceptions.Pauses(s.project), func(p exceptions.Paused) bool { return p.Group != group })
	for i, era := range s.Timetables[group] {
		// The first definition also answers for the history that was loaded under it.
		if i == 0 && !first.IsZero() && first.Before(era.From) {
			era.From = first
		}
		if era.Until.IsZero() {
			era.Until = s.Cover.Begun
		}
		// Nothing calls for a cycle of a group with no schedule, but a gap between its runs is still a gap.
		if era.Timing.Schedule == nil {
			era.From, era.Until = later(era.From, first), earlier(era.Until, last)
		}
		due, err := era.due(group, s.Cover.Period)
		if err != nil {
			return err
		}
		for cycle, at := range due {
			if listed[cycle.Name] {
				continue
			}
			listed[cycle.Name] = true
			s.found.Cycles = append(s.found.Cycles, Cycle{
				Run: jobs.RunID{Group: group, Cycle: cycle.Name}.String(), Group: group, Ends: cycle.End.UTC(),
				Outcome: Missing, Detail: whyMissing(era, at, pauses),
			})
			if s.Cycles++; s.Cycles > MaxCycles {
				return s.checkSize()
			}
		}
	}
	return nil
}

// firstAndLastRun gives the ends of the cycles of a group's first and last runs. They are zero if it has none.
func (s *sitting) firstAndLastRun(ctx context.Context, group string) (first, last time.Time, err error) {
	query := store.Query{Partition: state.GroupPartition(group), Limit: 1}
	earliest, err := state.List[state.RunSummary](ctx, s.records, query)
	if err != nil || len(earliest) == 0 {
		return first, last, err
	}
	query.Descending = true
	latest, err := state.List[state.RunSummary](ctx, s.records, query)
	if err != nil {
		return first, last, err
	}
	return earliest[0].Ends, latest[0].Ends, nil
}

// due yields each cycle of a period that came due in the era, with the time at which it did. A watch promises none.
func (e era) due(group string, period Period) (iter.Seq2[calendar.Cycle, time.Time], error) {
	definition := &spec.Group{Cycle: e.Timing.Cycle, Schedule: e.Timing.Schedule}
	project := spec.Project{Timezone: e.Timing.Timezone, Groups: map[string]*spec.Group{group: definition}}
	cycles, err := project.Calendar(group)
	if err != nil {
		return nil, err
	}
	schedule, err := project.Schedule(group)
	if err != nil {
		return nil, err
	}
	return func(yield func(calendar.Cycle, time.Time) bool) {
		if definition.Watch() != nil {
			return
		}
		begin := later(period.Begins, cycles.LastComplete(e.From).Begin)
		for cycle := range cycles.Covering(schedule, begin, earlier(period.Ends, e.Until)) {
			at, fires := cycle.End, true
			if schedule != nil {
				at, fires = schedule.Next(later(cycle.End, e.From).Add(-time.Nanosecond))
			}
			inEra := fires && !at.Before(e.From) && at.Before(e.Until)
			if inEra && cycles.LastComplete(at).Name == cycle.Name && !yield(cycle, at) {
				return
			}
		}
	}, nil
}

func whyMissing(e era, due time.Time, pauses []exceptions.Paused) string {
	if e.Timing.Schedule == nil {
		return "the group had no schedule, but has earlier and later runs"
	}
	detail := "it was due at " + due.Format("2006-01-02 15:04 MST")
	if i := slices.IndexFunc(pauses, func(p exceptions.Paused) bool { return p.Covers(due) }); i >= 0 {
		detail += ", when " + pauses[i].Who + " had paused the schedule"
	}
	return detail
}

func earlier(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }

func later(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }
