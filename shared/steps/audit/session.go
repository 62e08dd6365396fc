package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/held"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// session holds an audit's transactions, one for each connection. It does the held work in them before anything is
// read, and commits that work if the audit passes.
type session struct {
	site    steps.Site
	job     jobs.Job
	held    held.Steps
	sources map[string]*source
	// publishes is set if the held work is this audit's to commit. passed is set by the work that withSources is given.
	publishes, passed bool
	release           jobs.Release
}

func openSession(ctx context.Context, site steps.Site, job jobs.Job) (_ *session, err error) {
	s := &session{site: site, job: job, sources: map[string]*source{}}
	s.publishes = slices.ContainsFunc(job.Held, job.Publishes)
	s.held, err = held.Open(ctx, site, held.Seen(job), job.Log)
	return s, err
}

// newAudit is for use within withSources. It fails if the audit's own connection cannot be read.
func (s *session) newAudit() (*audit, error) {
	own := s.sources[s.job.Step.Audit.Connection]
	return &audit{site: s.site, job: s.job, source: own, sources: s.sources, held: s.held}, own.err
}

// withSources keeps a transaction open on each connection during work. Sorted names keep audits from waiting for each
// other.
func (s *session) withSources(ctx context.Context, names []string, work func() error) error {
	if len(names) == 0 {
		return work()
	}
	carryOn := func(opened *source) error {
		s.sources[names[0]] = opened
		return s.withSources(ctx, names[1:], work)
	}
	db, err := s.site.Database(ctx, names[0])
	if err != nil {
		return carryOn(&source{err: err})
	}
	for _, known := range s.sources {
		if known.db == db {
			return carryOn(known)
		}
	}
	began := false
	read := func(reader warehouse.Reader) error {
		began = true
		return carryOn(&source{db: db, reader: reader, dialect: db.Dialect(), log: cmp.Or(s.job.Log, io.Discard)})
	}
	if here := s.held.In(db); len(here) > 0 {
		return s.withHeld(ctx, db, here, read)
	}
	err = db.Read(ctx, read)
	if !began {
		return carryOn(&source{err: err})
	}
	return err
}

// connections names, in order, the connections that the audit reads and those in which it publishes.
func (s *session) connections() []string {
	var names []string
	if !s.job.Unchecked {
		names = s.job.Step.Connections()
	}
	for _, step := range s.held {
		for _, use := range step.Job.Project.Uses(step.Job.Step, step.Job.Macros) {
			if use.Writes && s.publishes {
				names = append(names, use.Connection)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// withHeld lends a reader that sees the work of some held steps. It commits that work if the audit has passed by then.
func (s *session) withHeld(
	ctx context.Context, db warehouse.Database, here held.Steps, read func(warehouse.Reader) error,
) (err error) {
	var receipt *receipts.Receipt
	if s.publishes {
		// This keeps an earlier attempt, which may have had other checks, from publishing.
		if receipt, err = receipts.Claim(ctx, db, s.job); err != nil {
			return err
		}
	}
	committed, err := held.Transact(ctx, db, s.job.Log, func(tx warehouse.Tx) (bool, error) {
		if err := here.Apply(ctx, tx, s.job.Approved == "" && !s.job.Unchecked); err != nil {
			return false, err
		}
		if err := tx.Inspect(ctx, read); err != nil || !s.publishes || !s.passed {
			return false, err
		}
		s.job.Unsettle()
		return true, receipt.Fence(ctx, tx)
	})
	if !committed {
		return err
	}
	here.Tidy(ctx)
	if s.release.Published == nil {
		s.release.Published = map[string]jobs.Result{}
	}
	for _, step := range here {
		fmt.Fprintf(s.job.Log, "Published %s: %s\n", step.Job.ID.Name, step.Result.Summary)
		s.release.Published[step.Job.ID.Name] = step.Result
	}
	return nil
}

// fingerprintOfPublished reads the rows once more, if the first fingerprint will not do for later: it left out more
// than the time of loading, or keep may have dropped rows since. Otherwise, or if they cannot be read, it is empty.
func (s *session) fingerprintOfPublished(ctx context.Context, omitted []string) string {
	expires := slices.ContainsFunc(s.held, func(step *held.Step) bool {
		fill := step.Job.Step.Traits().Fills
		return fill != nil && fill.Expires
	})
	if !expires && !slices.ContainsFunc(omitted, func(name string) bool { return name != steps.TimeStamp }) {
		return ""
	}
	job := s.job
	job.Held, job.Approved = nil, fingerprintFormat
	result, err := Run(ctx, s.site, job)
	if err != nil {
		return ""
	}
	return result.Findings.Fingerprint
}

// takeDigests adds to a result those of the rows that the audit has read, unless some of them are still held.
func (s *session) takeDigests(ctx context.Context, read []digests.Subject, result *jobs.Result) error {
	result.Digested = true
	// An audit that holds rows for a later one to publish leaves their digest to the loads.
	stillHeld := len(s.held) > len(s.release.Published)
	if len(read) == 0 || stillHeld || s.job.Approved != "" && !s.passed {
		return nil
	}
	db, err := s.site.Database(ctx, s.job.Step.Audit.Connection)
	if err != nil {
		return err
	}
	result.Slices, err = digests.Audited(ctx, db, s.job, read)
	return err
}

// failure makes the result of an audit that could not finish. If a held step's rows were refused, it names that step,
// which has to be done again.
func (s *session) failure(err error) (result jobs.Result, _ error) {
	refusal, ok := errors.AsType[*held.Refusal](err)
	if !ok {
		return result, err
	}
	s.release.Refused = refusal.Step
	result.Alerts, _ = errors.AsType[publish.Mismatch](err)
	return result, fmt.Errorf("%s: %w", refusal.Step, reading{hide: s.job.Step.Audit.Hidden()}.redact(refusal.Err))
}
