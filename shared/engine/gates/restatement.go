package gates

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/figures"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// Restatement is what has become of a sealed run's figures since an auditor reopened it. Evidence and certificates
// hold it, so it is a stored format. Each decision is On the run that the auditor named: this one, or one that needed
// it.
type Restatement struct {
	// Sealed is the seal that was lifted, and Reopened says who lifted it and why.
	Sealed   ledger.Decision `json:"sealed"`
	Reopened ledger.Decision `json:"reopened"`
	// Resealed is the seal that closed the restatement. Until there is one, the figures are those of the run as it is.
	Resealed *ledger.Decision   `json:"resealed,omitempty"`
	Figures  []figures.Restated `json:"figures"`
}

// Changed counts the figures that differ.
func (r Restatement) Changed() (count int) {
	for _, figure := range r.Figures {
		if figure.Changed {
			count++
		}
	}
	return count
}

// restatementOf sets an audit's findings, and the figures of the work that it follows, beside those that were sealed.
// It returns nil unless the run has been reopened.
func restatementOf(
	ctx context.Context, records *state.Store, w *state.Work, findings jobs.Findings,
) (*Restatement, error) {
	reopening := w.Run.Restating()
	if reopening == nil {
		return nil, nil
	}
	v, err := records.View(ctx, w.ID.RunID)
	if err != nil {
		return nil, err
	}
	sealed, sealedErr := readingsOf(ctx, records, v, w.ID.Name, reopening.Before[w.ID.Name])
	followed := w.Graph.Before(w.ID.Name)
	ofSteps, stepsErr := restateWork(ctx, records, v, reopening, func(step string) bool { return followed[step] })
	ofNeeds, needsErr := restateNeeds(ctx, records, w.Run)
	if err := errors.Join(sealedErr, stepsErr, needsErr); err != nil {
		return nil, err
	}
	own := figures.Restate(w.ID.Name, sealed, figures.OfFindings(findings))
	return &Restatement{
		Sealed: reopening.Sealed, Reopened: reopening.Reopened,
		Figures: append([]figures.Restated{}, slices.Concat(ofNeeds, ofSteps, own)...),
	}, nil
}

// restateNeeds gives the figures of the steps that have been redone in the runs that a run needs directly. It names
// those steps in full.
func restateNeeds(ctx context.Context, records *state.Store, run *state.Run) ([]figures.Restated, error) {
	ofEach, err := parallel.Map(slices.Sorted(maps.Keys(run.Built)), func(name string) ([]figures.Restated, error) {
		id, _ := jobs.ParseID(name) // it was written from a RunID
		needed, err := records.View(ctx, id.RunID)
		if err != nil || needed.Run.Restating() == nil {
			return nil, err
		}
		reopening := needed.Run.Restating()
		redone := func(step string) bool { return needed.Step(step).Latest.Number != reopening.Before[step] }
		restated, err := restateWork(ctx, records, needed, reopening, redone)
		for i := range restated {
			restated[i].Step = name + "/" + restated[i].Step
		}
		return restated, err
	})
	return slices.Concat(ofEach...), err
}

// restateWork gives the figures of some of a reopened run's steps, other than its audits.
func restateWork(
	ctx context.Context, records *state.Store, v *state.View, reopening *state.Reopening, wanted func(step string) bool,
) (all []figures.Restated, err error) {
	attempts := v.Attempts()
	for _, step := range v.Graph.Steps {
		if step.Audit != nil || !wanted(step.Name) {
			continue
		}
		more, err := RestateStep(ctx, records, v, step.Name, reopening.Before[step.Name], attempts[step.Name])
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

// RestateStep sets the figures of two attempts of a step side by side. Attempt zero has none.
func RestateStep(
	ctx context.Context, records *state.Store, v *state.View, step string, before, after int,
) ([]figures.Restated, error) {
	was, err := readingsOf(ctx, records, v, step, before)
	if err != nil {
		return nil, err
	}
	is, err := readingsOf(ctx, records, v, step, after)
	return figures.Restate(step, was, is), err
}

// readingsOf lists the figures of one attempt: an audit's findings, or any other step's rows and totals.
func readingsOf(
	ctx context.Context, records *state.Store, v *state.View, step string, number int,
) (_ []figures.Reading, err error) {
	if number == 0 {
		return nil, nil
	}
	attempt := v.Step(step).Latest
	if attempt.Number != number {
		if attempt, err = records.EarlierAttempt(ctx, v.Run.ID.Step(step), number); err != nil {
			return nil, err
		}
	}
	if attempt.Evidence == "" {
		return figures.OfResult(attempt.Result), nil
	}
	evidence, err := ReadFrozen(ctx, records, attempt.Evidence)
	return figures.OfFindings(evidence.Findings), err
}
