// Package audit is the step that checks data. It reports what it finds, and the engine judges that. If it passes, it
// publishes the rows that it holds.
package audit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/held"
)

// audit runs the checks and reports of one attempt. It can only read: its session opens and ends the transactions.
type audit struct {
	site steps.Site
	job  jobs.Job
	// source is the audit's own connection, and sources are all of them, by name.
	*source
	sources map[string]*source
	// held are the steps whose work has been done in those transactions.
	held held.Steps
	// dbtRuns has what came of the command of each dbt check, by the check's name.
	dbtRuns map[string]dbtRun

	// subjects are the tables and slices to be read, with the audit's own first.
	subjects []*subject
	checks   []*check
	reports  []*report
	// columnsSeen are the names of the columns that the checks read, among which the hidden ones should be.
	columnsSeen []string
	// loadRows is the condition for the rows of the load whose checks these are, once it is known.
	loadRows *string
	// omitted names the columns that the fingerprint leaves out.
	omitted []string
}

// Run does an audit step.
func Run(ctx context.Context, site steps.Site, job jobs.Job) (result jobs.Result, err error) {
	dbtRuns := runDbt(ctx, site, job)
	s, err := openSession(ctx, site, job)
	if err != nil {
		return result, err
	}
	var omitted []string
	var read []digests.Subject
	err = s.withSources(ctx, s.connections(), func() (err error) {
		if job.Unchecked {
			result.Findings = &jobs.Findings{}
			s.passed = true
			return nil
		}
		a, err := s.newAudit()
		if err != nil {
			return err
		}
		a.dbtRuns = dbtRuns
		a.plan(ctx)
		if job.Approved != "" {
			result.Findings, s.passed, err = a.confirm(ctx)
		} else {
			result, s.passed, err = a.inspect(ctx)
		}
		omitted = a.omitted
		read = a.slices()
		return err
	})
	if err != nil {
		result, err = s.failure(err)
	} else if len(s.release.Published) > 0 && !job.Unchecked {
		s.release.Fingerprint = s.fingerprintOfPublished(ctx, omitted)
	}
	if err == nil && job.Approved != fingerprintFormat && !job.Trial {
		err = s.takeDigests(ctx, read, &result)
	}
	if s.publishes || s.release.Refused != "" {
		result.Release = &s.release
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return result, err
}

// slices lists the tables and slices that the audit has read.
func (a *audit) slices() (all []digests.Subject) {
	for _, s := range a.subjects {
		if s.slice != nil && s.err == nil {
			all = append(all, *s.slice)
		}
	}
	return all
}

// inspect runs the checks.
func (a *audit) inspect(ctx context.Context) (result jobs.Result, passed bool, err error) {
	findings := &jobs.Findings{Tables: []jobs.AuditedTable{}, Checks: []jobs.CheckResult{}, Reports: []jobs.Report{}}
	// Beside held rows, each query sees what others have committed by then. With the rows read first, such a change
	// can only make the fingerprint out of date, and never makes it cover rows that were not checked.
	a.omitted = a.volatileColumns()
	if !a.job.Trial {
		a.digestSubjects(ctx)
	}
	if err := a.examine(ctx, findings); err != nil {
		return result, false, err
	}
	result.Warnings = a.guardHidden(findings)
	findings.Held = a.heldChanges()
	if err := fit(findings); err != nil {
		return result, false, err
	}
	objections := jobs.Weigh(a.job.Step.Audit, *findings)
	if len(objections.Faults) == 0 && !a.job.Trial {
		findings.Fingerprint, err = a.fingerprint(ctx)
	}
	result.Findings = findings
	passed = len(objections.Faults) == 0 && len(objections.Doubts) == 0 && !a.job.Gated
	return result, passed, cmp.Or(err, ctx.Err())
}

// confirm runs no check but those that the fingerprint needs. It passes if that is still the approved one.
func (a *audit) confirm(ctx context.Context) (_ *jobs.Findings, passed bool, err error) {
	findings := &jobs.Findings{}
	a.omitted = omittedFrom(a.job.Approved)
	a.digestSubjects(ctx)
	for _, c := range a.checks {
		if *c.Enabled && c.err == nil && c.coveredByReply() {
			_, _ = c.run(ctx) // if it cannot run now, it has no reply, and the fingerprint differs
		}
	}
	findings.Fingerprint, err = a.fingerprint(ctx)
	return findings, findings.Fingerprint == a.job.Approved, cmp.Or(err, ctx.Err())
}

// plan finds what each check and report reads. It reads no rows.
func (a *audit) plan(ctx context.Context) {
	definition := a.job.Step.Audit
	if definition.Table != "" {
		a.subject(ctx, a.job.Macros, "", "")
	}
	for _, one := range definition.Checks {
		a.checks = append(a.checks, a.planCheck(ctx, one))
	}
	for _, one := range definition.Reports {
		a.reports = append(a.reports, a.planReport(ctx, one))
	}
}

func (a *audit) examine(ctx context.Context, findings *jobs.Findings) error {
	for _, s := range a.subjects {
		// Where a check reads the table, the check reports the fault, with its own severity.
		a.scan(ctx, s)
		if s.err == nil {
			findings.Tables = append(findings.Tables, s.AuditedTable)
		} else if s.readers == 0 {
			return s.err
		}
	}
	if len(a.subjects) == 0 {
		findings.Tables = a.countQueried(ctx)
	}
	if a.job.Previous != nil {
		findings.PreviousCycle = a.job.Previous.Cycle
	}
	if a.job.LastYear != nil {
		findings.LastYearCycle = a.job.LastYear.Cycle
	}
	add := func(result jobs.CheckResult) {
		if ctx.Err() == nil {
			fmt.Fprintf(a.job.Log, "%s: %s: %s\n", result.Name, result.Status, result.Message)
		}
		findings.Checks = append(findings.Checks, result)
	}
	for _, c := range a.checks {
		add(c.result(ctx))
	}
	for _, r := range a.reports {
		if table, err := r.run(ctx); err != nil {
			add(r.fault(err))
		} else {
			findings.Reports = append(findings.Reports, table)
		}
	}
	// dbt has logged its tests itself.
	for _, c := range a.checks {
		findings.Checks = append(findings.Checks, c.dbtTests()...)
	}
	return nil
}
