package reports

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/exceptions"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
)

// runsAtOnce bounds both the memory of a step and the time by which it can overrun its turn.
const runsAtOnce = 8 * parallel.Width

// runContents is what one run adds to a report.
type runContents struct {
	Contents
	lastChange time.Time
}

// readRuns adds some more of the listed runs to the report.
func (s *sitting) readRuns(ctx context.Context) error {
	batch := s.Runs[s.Done:min(s.Done+runsAtOnce, len(s.Runs))]
	read, err := parallel.Map(batch, func(run listedRun) (runContents, error) {
		found, err := s.readRun(ctx, run)
		// One record that fails its hashes must be reported, and must not keep the others from being.
		if refusal.Is(err) {
			return runContents{Contents: damaged(run, err)}, nil
		}
		return found, err
	})
	if err != nil {
		return err
	}
	for _, run := range read {
		s.found.add(run.Contents)
		s.Through = later(s.Through, run.lastChange)
		if !s.Request.NoData {
			s.Slices += len(run.Slices)
		}
	}
	s.Done += len(batch)
	return nil
}

func (s *sitting) readRun(ctx context.Context, run listedRun) (runContents, error) {
	h, err := exceptions.Read(ctx, s.records, run.ID)
	if err != nil {
		return runContents{}, err
	}
	found := Contents{Exceptions: h.Exceptions()}
	for _, restatement := range h.Restatements {
		found.Restatements = append(found.Restatements, Restatement{Run: run.ID.String(), Restatement: restatement})
	}
	if run.Outside {
		return runContents{Contents: doneWithin(s.Cover.Period, found)}, nil
	}
	found.Cycles = []Cycle{cycleOf(h, len(found.Exceptions))}
	found.Loads = loadsOf(h)
	found.Slices = h.Slices()
	for _, seal := range h.Run.Seals {
		found.Seals = append(found.Seals, Seal{Decision: seal, Runs: []string{run.ID.String()}})
	}
	return runContents{Contents: found, lastChange: h.LastChange()}, nil
}

// doneWithin keeps, of what a run of another period has, what happened in this one.
func doneWithin(period Period, found Contents) Contents {
	return Contents{
		Exceptions: slices.DeleteFunc(found.Exceptions, func(e exceptions.Exception) bool {
			return !period.holds(e.When)
		}),
		Restatements: slices.DeleteFunc(found.Restatements, func(r Restatement) bool {
			return !r.Reopened.At.Before(period.Ends) || r.Resealed != nil && r.Resealed.At.Before(period.Begins)
		}),
	}
}

func damaged(run listedRun, fault error) Contents {
	found := Contents{Exceptions: []exceptions.Exception{exceptions.OfDamage(run.ID, fault)}}
	if !run.Outside {
		found.Cycles = []Cycle{{
			Run: run.ID.String(), Group: run.ID.Group, Ends: run.Ends, Outcome: Damaged, Detail: fault.Error(),
			Exceptions: 1,
		}}
	}
	return found
}

func cycleOf(h *exceptions.History, exceptionCount int) Cycle {
	cycle := Cycle{
		Run: h.Run.ID.String(), Group: h.Run.ID.Group, Ends: h.Run.Ends, Outcome: outcomeOf(h.View),
		Version: h.Run.Version, Sealed: h.Seal != nil, Exceptions: exceptionCount,
	}
	switch {
	case h.Run.Closed != nil:
		cycle.Detail = h.Run.Closed.Account()
	case cycle.Outcome != Done:
		cycle.Detail = "its status is " + string(h.Status())
	}
	for _, name := range h.Graph.Names() {
		for _, approver := range h.Approvers(name) {
			cycle.Approvers = lists.AppendNew(cycle.Approvers, approver.Name)
		}
		if checkout := h.Step(name).Latest.Checkout; h.HasBegun(name) && checkout.Commit != "" {
			cycle.Commits = lists.AppendNew(cycle.Commits, checkout.String())
		}
	}
	return cycle
}

func outcomeOf(v *state.View) Outcome {
	switch {
	case v.Run.ClosedBy(ledger.ChoiceDelete):
		return Deleted
	case v.Run.ClosedBy(ledger.ChoiceRollback):
		return RolledBack
	case v.Status() == state.Skipped:
		return Skipped
	case v.Status() == state.Succeeded:
		return Done
	}
	return Unfinished
}

// loadsOf lists the attempts that were redone too, so that a file which was replaced does not drop out.
func loadsOf(h *exceptions.History) (loads []Load) {
	for _, name := range h.Recorded() {
		for _, attempt := range h.Tries[name] {
			if attempt.Status != state.Succeeded || len(attempt.Inputs)+len(attempt.Totals) == 0 {
				continue
			}
			loads = append(loads, Load{
				Run: h.Run.ID.String(), Step: name, Attempt: attempt.Number, Stands: h.Counts(name, attempt),
				Target: attempt.Target, Inputs: attempt.Inputs, Rows: attempt.Rows, Totals: attempt.Totals,
			})
		}
	}
	return loads
}
