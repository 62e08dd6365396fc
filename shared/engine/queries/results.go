package queries

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// ResultFilter selects entries of the result log. An empty field selects all.
type ResultFilter struct {
	Group  string       `query:"group"`
	Cycle  string       `query:"cycle"`
	Step   string       `query:"step"`
	Status state.Status `query:"status" enum:"succeeded,failed,waiting,stopped,skipped,"`
	Text   string       `query:"q" maxLength:"200" doc:"Text to find, in any case."`
	Since  time.Time    `query:"since"`
	Until  time.Time    `query:"until"`
	Limit  int          `query:"limit" default:"50" minimum:"1" maximum:"1000"`
	After  string       `query:"after" doc:"The value of next in the page before."`
}

func (f ResultFilter) selects(entry state.ResultEntry) bool {
	fieldsMatch := emptyOrEqual(f.Group, entry.Group) &&
		emptyOrEqual(f.Cycle, entry.Cycle) &&
		emptyOrEqual(f.Step, entry.Name) &&
		emptyOrEqual(string(f.Status), string(entry.Status))
	if !fieldsMatch {
		return false
	}
	if f.Text == "" {
		return true
	}
	shown := []string{entry.String(), entry.Source, entry.Target, entry.Detail, entry.Worker}
	return containsFold(strings.Join(shown, "\n"), f.Text)
}

// ResultPage is part of the result log, the newest first.
type ResultPage struct {
	Results []state.ResultEntry `json:"results"`
	// Next is empty at the end. A page may be short, or even empty, before that.
	Next string `json:"next,omitempty"`
}

// scannedPerPage keeps a search for something rare within the time of one call.
const scannedPerPage = 10_000

// Results searches the result log.
func (r *Reader) Results(ctx context.Context, filter ResultFilter) (ResultPage, error) {
	page := ResultPage{Results: []state.ResultEntry{}}
	if err := r.narrowToRun(ctx, &filter); err != nil {
		return page, err
	}
	if filter.After == "" && !filter.Until.IsZero() {
		filter.After = state.SortableTime(filter.Until)
	}
	newestFirst := store.Query{Partition: state.ResultsPartition, After: filter.After, Descending: true}
	scanned := 0
	for entry, err := range state.Scan[state.ResultEntry](ctx, r.records, newestFirst) {
		if err != nil || entry.Ended.Before(filter.Since) {
			return page, err
		}
		if filter.selects(entry) {
			page.Results = append(page.Results, entry)
		}
		scanned++
		if len(page.Results) == filter.Limit || scanned == scannedPerPage {
			page.Next = entry.Key().Sort
			break
		}
	}
	return page, nil
}

// narrowToRun limits a filter that names one run to the time from the run's creation to its last attempt, so that
// the search reads less. It leaves the filter as it is if there is no such run.
func (r *Reader) narrowToRun(ctx context.Context, filter *ResultFilter) error {
	if filter.Group == "" || filter.Cycle == "" {
		return nil
	}
	v, err := r.records.View(ctx, jobs.RunID{Group: filter.Group, Cycle: filter.Cycle})
	if refusal.Is(err) {
		return nil
	}
	if err != nil {
		return err
	}
	last := v.Run.Created
	for _, name := range v.Recorded() {
		step := v.Step(name)
		last = slices.MaxFunc([]time.Time{last, step.Latest.Started, step.Latest.Ended}, time.Time.Compare)
	}
	// The machines that ran the steps need not agree on the time.
	const skew = time.Minute
	if since := v.Run.Created.Add(-skew); since.After(filter.Since) {
		filter.Since = since
	}
	if until := last.Add(skew); filter.Until.IsZero() || until.Before(filter.Until) {
		filter.Until = until
	}
	return nil
}
