package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// ResultEntry is the result log's line for one attempt.
type ResultEntry struct {
	jobs.StepID
	Kind    spec.Kind         `json:"kind"`
	Attempt int               `json:"attempt"`
	Status  Status            `json:"status"`
	Started time.Time         `json:"started"`
	Ended   time.Time         `json:"ended"`
	Source  string            `json:"source,omitempty"`
	Target  string            `json:"target,omitempty"`
	Rows    *jobs.RowCounts   `json:"rows,omitempty"`
	Changed *int64            `json:"changed,omitempty"`
	Match   *jobs.MatchCounts `json:"match,omitempty"`
	Detail  string            `json:"detail,omitempty"`
	Worker  string            `json:"worker,omitempty"`
}

func newResultEntry(w *claimed) ResultEntry {
	attempt := w.record.Latest
	return ResultEntry{
		StepID: w.id, Kind: w.definition.Kind(), Attempt: attempt.Number, Status: attempt.Status, Started: attempt.Started, Ended: attempt.Ended,
		Source: clip(attempt.Source), Target: attempt.Target, Rows: attempt.Rows, Changed: attempt.Changed, Match: attempt.Match, Detail: attempt.detail(), Worker: attempt.Worker,
	}
}

func (r ResultEntry) key() store.Key {
	return store.Key{Partition: resultLog, Sort: sortableTime(r.Ended) + "/" + r.String() + "/" + sortable(r.Attempt)}
}

// ResultFilter selects entries of the result log. An empty field selects all.
type ResultFilter struct {
	Group  string    `query:"group"`
	Cycle  string    `query:"cycle"`
	Step   string    `query:"step"`
	Status Status    `query:"status" enum:"succeeded,failed,waiting,stopped,skipped,"`
	Text   string    `query:"q" maxLength:"200" doc:"Text to find, in any case."`
	Since  time.Time `query:"since"`
	Until  time.Time `query:"until"`
	Limit  int       `query:"limit" default:"50" minimum:"1" maximum:"1000"`
	After  string    `query:"after" doc:"The value of next in the page before."`
}

func (f ResultFilter) selects(r ResultEntry) bool {
	matches := func(wanted, found string) bool { return wanted == "" || wanted == found }
	return matches(f.Group, r.Group) && matches(f.Cycle, r.Cycle) && matches(f.Step, r.Name) && matches(string(f.Status), string(r.Status)) &&
		(f.Text == "" || containsFold(strings.Join([]string{r.String(), r.Source, r.Target, r.Detail, r.Worker}, "\n"), f.Text))
}

// ResultPage is part of the result log, the newest first.
type ResultPage struct {
	Results []ResultEntry `json:"results"`
	// Next is empty at the end. A page may be short, or even empty, before that.
	Next string `json:"next,omitempty"`
}

// scannedPerPage keeps a search for something rare within the time of one call.
const scannedPerPage = 10_000

// Results searches the result log.
func (e *Engine) Results(ctx context.Context, filter ResultFilter) (ResultPage, error) {
	page, scanned := ResultPage{Results: []ResultEntry{}}, 0
	if err := e.narrowToRun(ctx, &filter); err != nil {
		return page, err
	}
	if filter.After == "" && !filter.Until.IsZero() {
		filter.After = sortableTime(filter.Until)
	}
	for entry, err := range scan[ResultEntry](ctx, e, store.Query{Partition: resultLog, After: filter.After, Descending: true}) {
		if err != nil || entry.Ended.Before(filter.Since) {
			return page, err
		}
		if filter.selects(entry) {
			page.Results = append(page.Results, entry)
		}
		scanned++
		if len(page.Results) == filter.Limit || scanned == scannedPerPage {
			page.Next = entry.key().Sort
			break
		}
	}
	return page, nil
}

// narrowToRun spares a search of one run the entries from before it was created, and from after its last attempt.
func (e *Engine) narrowToRun(ctx context.Context, filter *ResultFilter) error {
	if filter.Group == "" || filter.Cycle == "" {
		return nil
	}
	v, err := e.viewAlone(ctx, jobs.RunID{Group: filter.Group, Cycle: filter.Cycle})
	if refused(err) {
		return nil
	} else if err != nil {
		return err
	}
	last := v.run.Created
	for _, step := range v.steps {
		last = slices.MaxFunc([]time.Time{last, step.Latest.Started, step.Latest.Ended}, time.Time.Compare)
	}
	// The machines that ran the steps need not agree on the time.
	const skew = time.Minute
	if since := v.run.Created.Add(-skew); since.After(filter.Since) {
		filter.Since = since
	}
	if until := last.Add(skew); filter.Until.IsZero() || until.Before(filter.Until) {
		filter.Until = until
	}
	return nil
}
