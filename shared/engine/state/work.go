package state

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/graphs"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Work is an attempt under one lease, with the definitions that it began with.
type Work struct {
	ID         jobs.StepID
	Run        *Run
	Record     *Step
	Version    *Version
	Definition *spec.Step
	// Guard is set on an audit that must be approved, since its definition was weakened.
	Guard *graphs.Guard
	// Graph is that of the run, which may have moved to another version.
	Graph *graphs.Graph
}

// WorkAsDefined describes the latest attempt of a step by the definitions that its run has now.
func (v *View) WorkAsDefined(name string) *Work {
	return &Work{
		ID: v.Run.ID.Step(name), Run: v.Run, Record: v.Step(name),
		Version: v.Version, Definition: v.Graph.Step(name), Graph: v.Graph,
	}
}

// LatestWork describes the latest attempt of a step. Its run may have moved to another version since it began.
func (s *Store) LatestWork(ctx context.Context, v *View, name string) (*Work, error) {
	w := v.WorkAsDefined(name)
	if w.Record.Latest.Version == v.Run.Version && w.Definition != nil {
		w.Guard = v.Run.guard(name)
		return w, nil
	}
	version, err := s.Version(ctx, w.Record.Latest.Version)
	if err != nil {
		return nil, err
	}
	w.Version = version
	w.Definition = version.Graph(w.ID.Group).Step(name)
	if w.Definition == nil {
		w.Definition = graphs.RemovedAudit(name)
	}
	return w, nil
}

// StandsForSkip tells whether the attempt stands for a person's decision to skip the step.
func (w *Work) StandsForSkip() bool {
	return w.Record.Latest.Status == Running && w.Record.Latest.Decision != nil
}
