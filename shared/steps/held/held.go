// Package held shows a step the rows that wait for an audit.
//
// It does their work inside the step's own transaction, so that views, functions and triggers all see the tables as
// they would be. An audit that passes commits that transaction, and every other step rolls it back.
package held

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Step is one whose work is held.
type Step struct {
	Job jobs.Job
	// Applied is what the step's work did, once Apply has run.
	steps.Applied
	work steps.Held
}

// Steps are in the order in which their work is done.
type Steps []*Step

// Open finds the held work of some jobs, and changes nothing. The steps write to log.
func Open(ctx context.Context, site steps.Site, jobs []jobs.Job, log io.Writer) (Steps, error) {
	var all Steps
	for _, job := range jobs {
		job.Log = log
		work, err := site.Held(ctx, job)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", job.ID.Name, err)
		}
		all = append(all, &Step{Job: job, work: work})
	}
	return all, nil
}

// In gives the steps whose work is in one database.
func (all Steps) In(db warehouse.Database) Steps {
	return slices.DeleteFunc(slices.Clone(all), func(s *Step) bool { return s.work.Database() != db })
}

// Apply does the work of steps that are all in the database of tx. Its error may be a *Refusal.
func (all Steps) Apply(ctx context.Context, tx warehouse.Tx, sampled bool) error {
	var locks []string
	for _, s := range all {
		locks = append(locks, s.work.Locks()...)
	}
	// Every transaction takes its locks in the same order, so that two audits cannot deadlock.
	slices.Sort(locks)
	for _, name := range slices.Compact(locks) {
		if err := tx.Lock(ctx, name); err != nil {
			return err
		}
	}
	for _, s := range all {
		if err := s.work.Prepare(ctx, tx); err != nil {
			return s.refusal(ctx, err)
		}
	}
	for _, s := range all {
		var err error
		if s.Applied, err = s.work.Apply(ctx, sampled); err != nil {
			return s.refusal(ctx, err)
		}
	}
	return nil
}

// Tidy follows the commit of what Apply did, and may add to the steps' results.
func (all Steps) Tidy(ctx context.Context) {
	for _, s := range all {
		s.work.Tidy(ctx, &s.Result)
	}
}

// Refusal says that held work cannot be done as it stands, as when a table refuses one of its rows.
type Refusal struct {
	Step string
	Err  error
}

func (r *Refusal) Error() string { return r.Step + ": " + r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

func (s *Step) refusal(ctx context.Context, err error) error {
	if ctx.Err() != nil || errors.Is(err, warehouse.ErrLost) {
		return err
	}
	return &Refusal{Step: s.Job.ID.Name, Err: err}
}

// Refused gives the Release of a step that failed with err. It is nil unless that is a Refusal.
func Refused(err error) *jobs.Release {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return &jobs.Release{Refused: refusal.Step}
	}
	return nil
}

// errKeepHolding rolls a transaction back.
var errKeepHolding = errors.New("the rows stay held")

// Transact commits only if work says so.
func Transact(
	ctx context.Context, db warehouse.Database, log io.Writer, work func(warehouse.Tx) (commit bool, err error),
) (committed bool, err error) {
	err = db.Transact(ctx, log, func(tx warehouse.Tx) error {
		commit, err := work(tx)
		if err == nil && !commit {
			return errKeepHolding
		}
		return err
	})
	if errors.Is(err, errKeepHolding) {
		return false, nil
	}
	return err == nil, err
}
