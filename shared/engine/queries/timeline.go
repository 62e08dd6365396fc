package queries

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// Track is one step's attempts, the oldest first.
type Track struct {
	Step  string `json:"step"`
	Spans []Span `json:"attempts"`
}

// Span is when an attempt ran, and how it came out.
type Span struct {
	Attempt int          `json:"attempt"`
	Status  state.Status `json:"status"`
	Started time.Time    `json:"started"`
	Ended   time.Time    `json:"ended,omitzero"`
	Detail  string       `json:"detail,omitempty"`
}

// Timeline returns every attempt of a run, void ones too, for each step that has had one.
func (r *Reader) Timeline(ctx context.Context, id jobs.RunID) ([]Track, error) {
	v, err := r.records.View(ctx, id)
	if err != nil {
		return nil, err
	}
	names := slices.DeleteFunc(v.Graph.Names(), func(name string) bool { return !v.Step(name).Exists() })
	return parallel.Map(names, func(name string) (Track, error) {
		track := Track{Step: name}
		attempts, err := r.records.AllAttempts(ctx, id.Step(name), v.Step(name).Latest)
		for _, attempt := range attempts {
			track.Spans = append(track.Spans, Span{
				Attempt: attempt.Number,
				Status:  attempt.Status,
				Started: attempt.Started,
				Ended:   attempt.Ended,
				Detail:  attempt.Detail(),
			})
		}
		return track, err
	})
}
