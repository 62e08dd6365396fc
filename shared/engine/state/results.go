package state

import (
	"time"

	"github.com/weir-etl/weir/shared/advice"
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
	Next    []advice.Action   `json:"next,omitempty" doc:"The actions that detail names."`
	Worker  string            `json:"worker,omitempty"`
}

func newResultEntry(w *Work) ResultEntry {
	attempt := w.Record.Latest
	return ResultEntry{
		StepID: w.ID, Kind: w.Definition.Kind(), Attempt: attempt.Number, Status: attempt.Status,
		Started: attempt.Started, Ended: attempt.Ended, Source: Clip(attempt.Source), Target: attempt.Target,
		Rows: attempt.Rows, Changed: attempt.Changed, Match: attempt.Match,
		Detail: attempt.Detail(), Next: advice.Named(attempt.Detail(), attempt.Next), Worker: attempt.Worker,
	}
}

// Key places the entry in the result log, by the time at which its attempt ended.
func (r ResultEntry) Key() store.Key {
	sort := SortableTime(r.Ended) + "/" + r.String() + "/" + Sortable(r.Attempt)
	return store.Key{Partition: ResultsPartition, Sort: sort}
}

// LogResult adds the attempt to the result log, or writes its line there again.
func (c *Change) LogResult(w *Work) {
	entry := newResultEntry(w)
	c.Put(entry.Key(), store.Any, entry)
}
