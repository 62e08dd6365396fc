package queries

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/engine/backfills"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/schedules"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// GridFilter selects the groups and cycles of a Grid.
type GridFilter struct {
	Text      string `query:"q" maxLength:"200" doc:"Part of a group's name."`
	Frequency string `query:"frequency" maxLength:"200" doc:"A kind of cycle, such as day."`
	With      string `query:"with" enum:"failed,unfinished,waiting,paused," doc:"Only the groups with such a run, or with a paused schedule."`
	Until     string `query:"until" maxLength:"200" doc:"The last day or time to show, in the project's zone unless it has an offset. Default: the newest run."`
	Offset    int    `query:"offset" minimum:"0"`
	Groups    int    `query:"groups" default:"25" minimum:"1" maximum:"100"`
	Cycles    int    `query:"cycles" default:"21" minimum:"1" maximum:"60"`
}

// Grid is a page of groups by cycles. Groups with a failed run come first, and then those with an unfinished one.
type Grid struct {
	// Total counts the groups that the filter selects. The other counts leave With out of it.
	Total       int           `json:"total"`
	Counts      GridCounts    `json:"counts"`
	Frequencies []string      `json:"frequencies"`
	Sections    []GridSection `json:"sections"`
}

// GridCounts say how many groups there are in all, and how many have a failed run, an unfinished run or a pause.
type GridCounts struct {
	All        int `json:"all"`
	Failed     int `json:"failed"`
	Unfinished int `json:"unfinished"`
	Paused     int `json:"paused"`
}

// GridSection holds the groups of one kind of cycle, which share their columns.
type GridSection struct {
	Frequency string `json:"frequency"`
	// Cycles are in order of time. Of cycles shorter than an hour, only those with a run are given.
	Cycles []string `json:"cycles"`
	// Earlier is the filter's Until that shows the cycles before these, if a group has runs there.
	Earlier string    `json:"earlier,omitempty"`
	Rows    []GridRow `json:"rows"`
}

// GridRow is one group's row of the grid.
type GridRow struct {
	Group       string `json:"group"`
	Paused      bool   `json:"paused,omitempty"`
	Backfilling bool   `json:"backfilling,omitempty"`
	// Runs gives the status of each of the section's cycles that has a run, and of Latest.
	Runs   map[string]state.Status `json:"runs"`
	Latest string                  `json:"latest,omitempty"`
	// Sealed names those of Runs that are under a seal.
	Sealed []string `json:"sealed,omitempty"`
	// Failed and Unfinished name all such cycles, in the section's or not, the oldest first.
	Failed     []string `json:"failed,omitempty"`
	Unfinished []string `json:"unfinished,omitempty"`

	calendar calendar.Calendar
	// recent has the group's runs up to the filter's Until, the latest first.
	recent []state.RunSummary
}

// shownFailures is the most failed runs that the grid reads, since in some projects they pile up for ever.
const shownFailures = 2000

// Grid returns a page of groups by cycles. It reads only a few indexes, one list for each group on the page, and the
// runs on the page that have not ended.
func (r *Reader) Grid(ctx context.Context, filter GridFilter) (Grid, error) {
	grid := Grid{Frequencies: []string{}, Sections: []GridSection{}}
	head, err := r.records.Head(ctx)
	if err != nil || head.Version == "" {
		return grid, err
	}
	newest, err := r.records.Version(ctx, head.Version)
	if err != nil {
		return grid, err
	}
	byGroup, err := r.gridRows(ctx, newest)
	if err != nil {
		return grid, err
	}
	selects, err := r.selector(ctx, filter.With)
	if err != nil {
		return grid, err
	}
	var rows []*GridRow
	for name, group := range newest.Project.Groups {
		grid.Frequencies = lists.AppendNew(grid.Frequencies, group.Cycle)
		if !containsFold(name, filter.Text) || !emptyOrEqual(filter.Frequency, group.Cycle) {
			continue
		}
		row := byGroup[name]
		grid.Counts.add(row)
		if selects(row) {
			rows = append(rows, row)
		}
	}
	slices.Sort(grid.Frequencies)
	slices.SortFunc(rows, func(a, b *GridRow) int {
		return cmp.Or(b.urgency()-a.urgency(), strings.Compare(a.Group, b.Group))
	})
	grid.Total = len(rows)
	rows = pageOf(rows, filter.Offset, filter.Groups)

	_, err = parallel.Map(rows, func(row *GridRow) (struct{}, error) {
		return struct{}{}, r.readRecent(ctx, newest, row, filter)
	})
	if err != nil {
		return grid, err
	}
	grid.Sections = sections(newest, rows, filter.Cycles)
	return grid, r.fillStatuses(ctx, grid.Sections)
}

// urgency ranks a row for sorting. A failed run counts for more than an unfinished one.
func (r *GridRow) urgency() int {
	urgency := 0
	if len(r.Failed) > 0 {
		urgency += 2
	}
	if len(r.Unfinished) > 0 {
		urgency++
	}
	return urgency
}

func (c *GridCounts) add(row *GridRow) {
	c.All++
	if len(row.Failed) > 0 {
		c.Failed++
	}
	if len(row.Unfinished) > 0 {
		c.Unfinished++
	}
	if row.Paused {
		c.Paused++
	}
}

// gridRows gives every group what the indexes of the whole project say of it.
func (r *Reader) gridRows(ctx context.Context, newest *state.Version) (map[string]*GridRow, error) {
	latestFailures := store.Query{Partition: state.FailedPartition, Descending: true, Limit: shownFailures}
	failed, failedErr := state.List[jobs.RunID](ctx, r.records, latestFailures)
	open, openErr := r.records.OpenRuns(ctx)
	cursors, cursorsErr := schedules.Cursors(ctx, r.records)
	backfilling, backfillsErr := backfills.UnderWay(ctx, r.records)
	if err := errors.Join(failedErr, openErr, cursorsErr, backfillsErr); err != nil {
		return nil, err
	}
	rows := map[string]*GridRow{}
	for name := range newest.Project.Groups {
		rows[name] = &GridRow{
			Group:       name,
			Paused:      cursors[name].Paused != nil,
			Backfilling: slices.Contains(backfilling, name),
			Runs:        map[string]state.Status{},
		}
	}
	for _, id := range slices.Backward(failed) {
		if row := rows[id.Group]; row != nil {
			row.Failed = append(row.Failed, id.Cycle)
		}
	}
	for _, id := range open {
		if row := rows[id.Group]; row != nil {
			row.Unfinished = append(row.Unfinished, id.Cycle)
		}
	}
	return rows, nil
}

// selector returns the test for the rows that a filter's With asks for.
func (r *Reader) selector(ctx context.Context, with string) (func(*GridRow) bool, error) {
	switch with {
	case "failed":
		return func(row *GridRow) bool { return len(row.Failed) > 0 }, nil
	case "unfinished":
		return func(row *GridRow) bool { return len(row.Unfinished) > 0 }, nil
	case "paused":
		return func(row *GridRow) bool { return row.Paused }, nil
	case "waiting":
		waiting, err := gates.AllWaiting(ctx, r.records, ledger.Requester{})
		return func(row *GridRow) bool {
			inGroup := func(gate gates.Gate) bool { return strings.HasPrefix(gate.Run, row.Group+"/") }
			return slices.ContainsFunc(waiting, inGroup)
		}, err
	}
	return func(*GridRow) bool { return true }, nil
}

// readRecent gives a row its calendar, and its latest runs up to the filter's Until.
func (r *Reader) readRecent(ctx context.Context, newest *state.Version, row *GridRow, filter GridFilter) (err error) {
	row.calendar, err = newest.Project.Calendar(row.Group)
	if err != nil {
		return err
	}
	// One more than is shown tells whether there are earlier ones.
	query := store.Query{Partition: state.GroupPartition(row.Group), Descending: true, Limit: filter.Cycles + 1}
	if filter.Until != "" {
		until, err := calendar.ParseTime(filter.Until, row.calendar.Location())
		if err != nil {
			return refusal.Invalidf("%s", err)
		}
		// A date with no time includes the whole of that day.
		if len(filter.Until) == len(time.DateOnly) {
			until = until.AddDate(0, 0, 1).Add(-time.Second)
		}
		query.After = state.AfterAll(row.calendar.At(until).End)
	}
	row.recent, err = state.List[state.RunSummary](ctx, r.records, query)
	if err != nil {
		return err
	}
	counts := func(run state.RunSummary) bool { return !run.Deleted() || run.LeftRows }
	if i := slices.IndexFunc(row.recent, counts); i >= 0 {
		row.Latest = row.recent[i].ID.Cycle
	}
	return nil
}

// sections divides sorted rows by their kind of cycle. The section with the most urgent row comes first, and among
// equals the one with the shortest cycle.
func sections(newest *state.Version, rows []*GridRow, columns int) []GridSection {
	byFrequency := map[string][]GridRow{}
	for _, row := range rows {
		frequency := newest.Project.Groups[row.Group].Cycle
		byFrequency[frequency] = append(byFrequency[frequency], *row)
	}
	all := []GridSection{}
	for _, frequency := range slices.Sorted(maps.Keys(byFrequency)) {
		section := GridSection{Frequency: frequency, Rows: byFrequency[frequency]}
		section.chooseCycles(columns)
		all = append(all, section)
	}
	slices.SortStableFunc(all, func(a, b GridSection) int {
		return cmp.Or(b.Rows[0].urgency()-a.Rows[0].urgency(), cmp.Compare(a.cycleLength(), b.cycleLength()))
	})
	return all
}

func (s *GridSection) cycleLength() time.Duration {
	cycle := s.Rows[0].calendar.At(state.Now())
	return cycle.End.Sub(cycle.Begin)
}

// chooseCycles picks the section's columns, going back from the last.
func (s *GridSection) chooseCycles(most int) {
	var runs []state.RunSummary
	for _, row := range s.Rows {
		runs = append(runs, row.recent...)
	}
	slices.SortFunc(runs, func(a, b state.RunSummary) int { return b.Begins.Compare(a.Begins) })

	cycles := s.Rows[0].calendar
	cycle := lastColumn(cycles, runs)
	// Most short cycles have no run, so only those with one get a column.
	sparse := s.cycleLength() < time.Hour
	for {
		s.Cycles = append(s.Cycles, cycle.Name)
		earlier := slices.IndexFunc(runs, func(run state.RunSummary) bool { return run.Begins.Before(cycle.Begin) })
		if len(s.Cycles) == most || sparse && earlier < 0 {
			slices.Reverse(s.Cycles)
			if earlier >= 0 {
				s.Earlier = cycle.Begin.Add(-time.Second).Format(time.RFC3339)
			}
			return
		}
		if sparse {
			cycle = cycles.At(runs[earlier].Begins)
		} else {
			cycle = cycles.Previous(cycle)
		}
	}
}

// lastColumn is the cycle of the latest run or, with none, the last complete cycle. It passes over a skipped run that
// lies in the future, since a holiday may be skipped long ahead.
func lastColumn(cycles calendar.Calendar, latestFirst []state.RunSummary) calendar.Cycle {
	for _, run := range latestFirst {
		if run.Outcome != state.Skipped || run.Begins.Before(state.Now()) {
			return cycles.At(run.Begins)
		}
	}
	return cycles.LastComplete(state.Now())
}

// fillStatuses fills each row's Runs. The summary of a run that has ended holds its status, so only open runs are read.
func (r *Reader) fillStatuses(ctx context.Context, sections []GridSection) error {
	var open []jobs.RunID
	cells := map[string]map[string]state.Status{}
	for _, section := range sections {
		for i, row := range section.Rows {
			cells[row.Group] = row.Runs
			for _, run := range row.recent {
				shown := run.ID.Cycle == row.Latest || slices.Contains(section.Cycles, run.ID.Cycle)
				if !shown {
					continue
				}
				if run.Locked {
					section.Rows[i].Sealed = append(section.Rows[i].Sealed, run.ID.Cycle)
				}
				switch {
				case run.Outcome == "":
					open = append(open, run.ID)
				case run.Deleted():
					row.Runs[run.ID.Cycle] = state.Deleted
				default:
					row.Runs[run.ID.Cycle] = run.Outcome
				}
			}
		}
	}
	statuses, err := parallel.Map(open, func(id jobs.RunID) (state.Status, error) { return r.statusOnly(ctx, id) })
	for i, id := range open {
		cells[id.Group][id.Cycle] = statuses[i]
	}
	return err
}

// statusOnly returns a run's status without its reasons. It reads other runs only where they can change that status.
func (r *Reader) statusOnly(ctx context.Context, id jobs.RunID) (state.Status, error) {
	v, err := r.records.View(ctx, id)
	if err != nil {
		return "", err
	}
	if v.Status() == state.Pending && v.Has(state.StepAtGate, state.StepFailed) {
		err = r.admission.ClearRun(ctx, v)
	}
	return shownStatus(v), err
}
