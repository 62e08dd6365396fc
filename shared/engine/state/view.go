package state

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/graphs"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
	"github.com/weir-etl/weir/shared/suggest"
)

// View is a run as it was just read. Whatever is said about a run's state is derived from one.
type View struct {
	Run     *Run
	Version *Version
	// Graph is the version's, with the run's guards added.
	Graph *graphs.Graph
	steps map[string]*Step

	// At is when the run was read. Leases, retries and gates are judged as of then.
	At        time.Time
	leases    *leases
	standings map[string]Standing
	// delays has the wait of each step that is ready in its own run but not in others. Package admission fills it.
	delays map[string]*Wait
}

// View reads the whole run, and no other. A step that it finds ready may yet have to wait.
func (s *Store) View(ctx context.Context, id jobs.RunID) (*View, error) {
	v, err := s.ViewOfRun(ctx, id)
	if err != nil {
		return nil, err
	}
	return v, s.FillSteps(ctx, v)
}

// ViewOfStep reads only the run's record and one step's, and makes sure that there is such a step.
func (s *Store) ViewOfStep(ctx context.Context, id jobs.StepID) (*View, error) {
	v, err := s.ViewOfRun(ctx, id.RunID)
	if err != nil {
		return nil, err
	}
	if err := s.FillStep(ctx, v, id.Name); err != nil {
		return nil, err
	}
	if !v.Graph.Has(id.Name) && !v.Step(id.Name).Exists() {
		return nil, v.NoStep(id.Name)
	}
	return v, nil
}

// ViewOfRun reads only the run's record. Every step seems not to have started until its record is filled in.
func (s *Store) ViewOfRun(ctx context.Context, id jobs.RunID) (*View, error) {
	if _, err := s.stateID(ctx); err != nil {
		return nil, err
	}
	run, err := s.ReadRun(ctx, id)
	if err != nil {
		return nil, err
	}
	if !run.Exists() {
		return nil, noRun(id)
	}
	version, err := s.Version(ctx, run.Version)
	if err != nil {
		return nil, err
	}
	return s.NewView(run, version), nil
}

// NewView returns a view of a run's record that the caller already has, with no steps' records.
func (s *Store) NewView(run *Run, version *Version) *View {
	return &View{
		Run: run, Version: version, Graph: version.Graph(run.ID.Group).Guarded(run.Guards...),
		At: Now(), leases: &s.leases,
		steps: map[string]*Step{}, standings: map[string]Standing{}, delays: map[string]*Wait{},
	}
}

// FillSteps reads the records of all the run's steps into a view.
func (s *Store) FillSteps(ctx context.Context, v *View) error {
	items, err := s.items.List(ctx, store.Query{Partition: runPartition(v.Run.ID), Prefix: stepPrefix})
	if err != nil {
		return err
	}
	clear(v.standings)
	for _, item := range items {
		step := &Step{}
		if err := decodeSeen(ctx, item, step); err != nil {
			return err
		}
		v.steps[strings.TrimPrefix(item.Key.Sort, stepPrefix)] = step
	}
	return nil
}

// FillStep adds a step's record to a view that may lack it.
func (s *Store) FillStep(ctx context.Context, v *View, name string) error {
	if v.Step(name).Exists() {
		return nil
	}
	return s.Get(ctx, stepKey(v.Run.ID.Step(name)), v.Step(name))
}

// Group is the definition that the run has.
func (v *View) Group() *spec.Group { return v.Version.Project.Groups[v.Run.ID.Group] }

// Step returns an empty record for a step that has had no attempt.
func (v *View) Step(name string) *Step {
	if v.steps[name] == nil {
		v.steps[name] = &Step{}
	}
	return v.steps[name]
}

// NoStep is the refusal of a name that is no step of the run.
func (v *View) NoStep(name string) error {
	return refusal.NotFoundf("run %s has no step %q%s", v.Run.ID, name, suggest.Hint(name, v.Graph.Names()))
}

func noRun(id jobs.RunID) error {
	return refusal.NotFoundf("there is no run %s: %s lists the runs", id, advice.ListRuns())
}

// Holds tells whether a step has held rows that are still of use. Those of a void attempt are not.
func (v *View) Holds(name string) bool { return v.HasBegun(name) && v.Step(name).Latest.Holds() }

// Wrote tells whether a step changes data, and may have done so in this run.
func (v *View) Wrote(name string) bool {
	return v.Graph.Step(name).ChangesData() && v.Step(name).MayHaveWritten()
}

// RowsRemain tells whether the warehouse may still hold rows that the run wrote.
func (v *View) RowsRemain() bool { return slices.ContainsFunc(v.Graph.Names(), v.Wrote) }

// FateOfRows says in a few words what a deleted run has left behind.
func (v *View) FateOfRows() string {
	if v.RowsRemain() {
		return "its rows stay published"
	}
	return "it left no rows"
}

// DeletedRun is the refusal of a command on a run that was deleted.
func DeletedRun(run *Run) error {
	return refusal.NotFoundf("run %s was deleted by %s. Its history is in %s. To run it afresh: %s",
		run.ID, run.Closed.Actor.Name, advice.Ledger(run.ID.String()), advice.Run(run.ID.String()))
}

// SetStep gives the view a step's record that was read by itself.
func (v *View) SetStep(name string, record *Step) { v.steps[name] = record }

// Recorded names, in alphabetical order, the steps whose records the view has. Some may have left the run's graph.
func (v *View) Recorded() []string { return slices.Sorted(maps.Keys(v.steps)) }

// Refresh has the standings derived again, after a change to the run's record.
func (v *View) Refresh() { clear(v.standings) }

// fewNeeds is the most needs that are quicker to get one by one than by listing the run.
const fewNeeds = 8

// FillAround reads the records that decide one step's standing. Often those are only its own and its needs'.
func (s *Store) FillAround(ctx context.Context, v *View, name string) error {
	needs := v.Graph.Step(name).Needs
	if len(needs) > fewNeeds || v.Run.Closed != nil || v.opensRedo(name) || v.mayConfirm(name) {
		return s.FillSteps(ctx, v)
	}
	for _, step := range append([]string{name}, needs...) {
		if err := s.FillStep(ctx, v, step); err != nil {
			return err
		}
	}
	return nil
}
