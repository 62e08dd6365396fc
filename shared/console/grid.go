package console

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
)

type gridView struct {
	queries.Grid
	Filter   queries.GridFilter
	Tabs     []gridTab
	Tables   []gridTable
	Pager    pager
	Statuses []state.Status
	Newest   string
}

type gridTab struct {
	Label, Link string
	// Count is negative if it is not known.
	Count   int
	Current bool
}

// gridTable heads its columns in two lines, such as a month and its days.
type gridTable struct {
	Frequency, Earlier string
	Periods            []gridPeriod
	Columns            []gridColumn
	Lines              []gridLine
}

type gridPeriod struct {
	Name string
	Span int
}

type gridColumn struct{ Cycle, Short string }

type gridLine struct {
	queries.GridRow
	Cells []gridCell
	// Beyond are the cycles that need seeing to and have no column.
	FailedBeyond, UnfinishedBeyond []string
}

// gridCell is one cycle of one group. It has no Status if the cycle has no run, and its link then starts one, for
// those who may.
type gridCell struct {
	Status      state.Status
	Cycle, Link string
	Sealed      bool
}

const (
	groupsPerPage = 25
	cyclesPerPage = 21
)

func gridPage(v *visit) (err error) {
	filter := queries.GridFilter{
		Text: strings.TrimSpace(v.query("q")), Frequency: v.query("frequency"), With: v.query("with"),
		Until:  v.query("until"),
		Offset: v.number("offset"), Groups: groupsPerPage, Cycles: cyclesPerPage,
	}
	page := gridView{Filter: filter, Statuses: byUrgency}
	if page.Grid, err = api.GetGrid.Call(v.ctx, v.api, filter); err != nil {
		return err
	}
	tab := func(label, with string, count int) gridTab {
		return gridTab{label, v.with("with", with, "offset", ""), count, with == filter.With}
	}
	counts := page.Counts
	page.Tabs = []gridTab{
		tab("All groups", "", counts.All), tab("Failed", "failed", counts.Failed),
		tab("Unfinished", "unfinished", counts.Unfinished),
		tab("At a gate", "waiting", -1), tab("Paused", "paused", counts.Paused),
	}
	for _, section := range page.Sections {
		page.Tables = append(page.Tables, layGrid(v, section))
	}
	page.Pager = v.pager(groupsPerPage, page.Total)
	if filter.Until != "" {
		page.Newest = v.with("until", "")
	}
	return v.show("grid", "Runs", page)
}

func layGrid(v *visit, section queries.GridSection) gridTable {
	table := gridTable{Frequency: section.Frequency}
	if section.Earlier != "" {
		table.Earlier = v.with("until", section.Earlier, "frequency", section.Frequency)
		if v.query("frequency") == "" {
			table.Earlier = v.with("until", section.Earlier, "frequency", section.Frequency, "offset", "")
		}
	}
	for _, cycle := range section.Cycles {
		period, short := splitCycle(cycle)
		if last := len(table.Periods) - 1; last < 0 || table.Periods[last].Name != period {
			table.Periods = append(table.Periods, gridPeriod{Name: period})
		}
		table.Periods[len(table.Periods)-1].Span++
		table.Columns = append(table.Columns, gridColumn{cycle, short})
	}
	beyond := func(cycles []string) []string {
		return slices.DeleteFunc(slices.Clone(cycles), func(cycle string) bool {
			return slices.Contains(section.Cycles, cycle)
		})
	}
	for _, row := range section.Rows {
		line := gridLine{GridRow: row, FailedBeyond: beyond(row.Failed), UnfinishedBeyond: beyond(row.Unfinished)}
		for _, cycle := range section.Cycles {
			cell := gridCell{Status: row.Runs[cycle], Cycle: cycle, Sealed: slices.Contains(row.Sealed, cycle)}
			if cell.Status != "" {
				cell.Link = runPath(row.Group + "/" + cycle)
			} else if v.caller.May(api.Operator) {
				cell.Link = startPath(row.Group, cycle)
			}
			line.Cells = append(line.Cells, cell)
		}
		table.Lines = append(table.Lines, line)
	}
	return table
}

func splitCycle(cycle string) (period, short string) {
	if day, clock, timed := strings.Cut(cycle, "T"); timed {
		return day, clock
	}
	cut := strings.LastIndex(cycle, "-")
	return cycle[:max(cut, 0)], cycle[cut+1:]
}
