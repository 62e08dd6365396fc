package engine

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Track is one step's attempts, the oldest first.
type Track struct {
	Step  string `json:"step"`
	Spans []Span `json:"attempts"`
}

// Span is when an attempt ran, and how it came out.
type Span struct {
	Attempt int       `json:"attempt"`
	Status  Status    `json:"status"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	Detail  string    `json:"detail,omitempty"`
}

// Timeline returns every attempt of a run, void ones too, for each step that has had one.
func (e *Engine) Timeline(ctx context.Context, id jobs.RunID) ([]Track, error) {
	v, err := e.viewAlone(ctx, id)
	if err != nil {
		return nil, err
	}
	begun := slices.DeleteFunc(v.graph.names(), func(name string) bool { return v.step(name).Latest.Number == 0 })
	return inParallel(begun, func(name string) (track Track, err error) {
		latest := v.steps[name].Latest
		var attempts []Attempt
		if latest.Number > 1 {
			attempts, err = list[Attempt](ctx, e, store.Query{Partition: attemptPartition(id.Step(name)), Limit: latest.Number - 1})
		}
		for _, attempt := range append(attempts, latest) {
			track.Spans = append(track.Spans, Span{attempt.Number, attempt.Status, attempt.Started, attempt.Ended, attempt.detail()})
		}
		track.Step = name
		return track, err
	})
}
