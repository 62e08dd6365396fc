package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// resultFlags are those of weir logs that search the result log.
type resultFlags struct {
	wanted       bool
	filter       queries.ResultFilter
	since, until string
}

func (f *resultFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.wanted, "results", false, "show the result log of a run or step, in place of what it wrote")
	flags.StringVar(&f.filter.Group, "group", "", "only results of this `GROUP`")
	flags.StringVar(&f.filter.Step, "step", "", "only results of steps with this `NAME`")
	flags.StringVar((*string)(&f.filter.Status), "status", "", "only results with this `STATUS`")
	flags.StringVar(&f.since, "since", "", "only results from this `TIME`, or from this long ago, such as 2h")
	flags.StringVar(&f.until, "until", "", "only results before this `TIME`")
	flags.IntVar(&f.filter.Limit, "limit", 50, "how many results to show")
}

func (f *resultFlags) used() bool {
	return f.wanted || f.since+f.until+f.filter.Group+f.filter.Step+string(f.filter.Status) != ""
}

func parseMoment(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if ago, err := calendar.ParseLength(text); err == nil {
		return time.Now().Add(-ago), nil
	}
	at, err := calendar.ParseTime(text, time.Local)
	if err != nil {
		return at, exit.Usagef("%w, or a length such as 2h", err)
	}
	return at, nil
}

// resultLog prints the result log. Its subject may be a group, a run, a step, or empty for all.
func resultLog(
	ctx context.Context, term *terminal.Terminal, s *session.Session, flags resultFlags, subject string,
) (err error) {
	filter := flags.filter
	limit := flags.filter.Limit
	group, rest, _ := strings.Cut(subject, "/")
	cycle, step, _ := strings.Cut(rest, "/")
	filter.Group = cmp.Or(group, filter.Group)
	filter.Cycle = cycle
	filter.Step = cmp.Or(step, filter.Step)
	if filter.Since, err = parseMoment(flags.since); err != nil {
		return err
	}
	if filter.Until, err = parseMoment(flags.until); err != nil {
		return err
	}
	results := []state.ResultEntry{}
	for more := true; more && len(results) < limit; {
		filter.Limit = min(limit-len(results), 1000)
		page, err := api.ListResults.Call(ctx, s, filter)
		if err != nil {
			return err
		}
		results = append(results, page.Results...)
		filter.After = page.Next
		more = page.Next != ""
	}
	return term.Show(results, func() {
		table := screen.NewTable("ENDED", "STEP", "ATTEMPT", "STATUS", "TOOK", "ROWS", "SOURCE", "TARGET", "DETAIL")
		for _, r := range results {
			table.Add(screen.Text(report.Clock(r.Ended)), screen.Text(r.String()),
				screen.Text(strconv.Itoa(r.Attempt)), report.StatusCell(r.Status),
				screen.Text(report.Took(r.Started, r.Ended)), screen.Text(describeRows(r)), screen.Text(r.Source),
				screen.Text(r.Target), screen.Text(report.FirstLine(term.Word(r.Detail, r.Next))))
		}
		term.Out.Table(table)
	})
}

func describeRows(r state.ResultEntry) string {
	switch {
	case r.Rows != nil:
		return rowCounts(*r.Rows)
	case r.Match != nil:
		return fmt.Sprintf("%d compared, %d matched, %d written", r.Match.Compared, r.Match.Matched, r.Match.New)
	case r.Changed != nil:
		return fmt.Sprintf("%d changed", *r.Changed)
	}
	return ""
}

func rowCounts(counts jobs.RowCounts) string {
	text := fmt.Sprintf("%d read, %d loaded, %d rejected", counts.Read, counts.Loaded, counts.Rejected)
	if counts.Filtered > 0 {
		text += fmt.Sprintf(", %d filtered", counts.Filtered)
	}
	if m := counts.Merged; m != nil {
		text += fmt.Sprintf("; %d inserted, %d updated, %d unchanged, %d deleted", m.Inserted, m.Updated, m.Unchanged,
			m.Deleted)
	}
	return text
}
