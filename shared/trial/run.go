package trial

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/kinds"
)

// Status is how a step would end.
type Status string

// The statuses. A step is Blocked if one that it waits for has failed.
const (
	Succeeded Status = "succeeded"
	Waiting   Status = "waiting"
	Failed    Status = "failed"
	NotTried  Status = "not_tried"
	Blocked   Status = "blocked"
)

// ProgramNotTried is the message of a check that was left out.
const ProgramNotTried = "it runs a program, so it was not tried"

// Report is what a run would do.
type Report struct {
	Run string `json:"run"`
	// Status is Failed if any step is, and otherwise Waiting if any is.
	Status Status       `json:"status"`
	Steps  []Step       `json:"steps"`
	Tables []Difference `json:"tables"`
}

// Step is what one step would do.
type Step struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	// Detail is the step's summary, or the reason for its status.
	Detail   string             `json:"detail,omitempty"`
	Warnings []string           `json:"warnings,omitempty"`
	Checks   []jobs.CheckResult `json:"checks,omitempty"`
}

// Try runs the jobs one by one, and tells each of them to observe. A gate counts as approved, and the followers of a
// step that is not tried read the tables as they are.
func (p *Plan) Try(ctx context.Context, runner *kinds.Runner, observe func(Step)) (Report, error) {
	report := Report{Run: p.Run.String(), Status: Succeeded, Steps: []Step{}, Tables: []Difference{}}
	var connections []string
	for _, job := range p.Jobs {
		for _, use := range job.Step.Uses().Tables {
			if (use.Writes || use.Script) && whyNotTried(job.Step) == "" {
				connections = append(connections, use.Connection)
			}
		}
	}
	// With the names in order, two trials cannot wait for each other's databases.
	slices.Sort(connections)
	err := runner.InTrial(ctx, p.project, connections, func(runner *kinds.Runner) error {
		tables, err := p.watchTables(ctx, runner)
		defer tables.close()
		if err != nil {
			return err
		}
		statuses, unmade := map[string]Status{}, unmadeTables{}
		for _, job := range p.Jobs {
			step := tryStep(ctx, runner, job, statuses)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			unmade.excuse(job.Step, &step)
			statuses[step.Name] = step.Status
			report.add(step)
			observe(step)
		}
		report.Tables, err = tables.compare(ctx, runner, statuses)
		return err
	})
	return report, err
}

func (r *Report) add(step Step) {
	r.Steps = append(r.Steps, step)
	if step.Status == Failed || step.Status == Waiting && r.Status != Failed {
		r.Status = step.Status
	}
}

// unmadeTables has, for each step, one that it is or that it waits for which was to write a table and was not tried.
type unmadeTables map[string]string

// excuse counts a step as not tried if it may have failed only for want of such a table.
func (u unmadeTables) excuse(defined *spec.Step, step *Step) {
	for _, need := range defined.Needs {
		u[step.Name] = cmp.Or(u[step.Name], u[need])
	}
	writes := slices.ContainsFunc(defined.Uses().Tables, func(use spec.TableUse) bool { return use.Writes })
	switch cause := u[step.Name]; {
	case step.Status == Failed && cause != "":
		step.Status, step.Detail = NotTried, "it fails without "+cause+": "+step.Detail
	case step.Status == NotTried && writes && cause == "":
		u[step.Name] = step.Name
	}
}

func whyNotTried(step *spec.Step) string {
	switch {
	case !step.Traits().CanBeTried:
		return fmt.Sprintf("what this %s step does could not be taken back", step.Kind())
	case step.Host != "":
		return "it runs on the host " + step.Host
	}
	return ""
}

func tryStep(ctx context.Context, runner *kinds.Runner, job jobs.Job, statuses map[string]Status) Step {
	step := Step{Name: job.ID.Name, Status: Succeeded}
	for _, need := range job.Step.Needs {
		if statuses[need] == Failed || statuses[need] == Blocked {
			return Step{Name: step.Name, Status: Blocked, Detail: "it waits for " + need}
		}
	}
	if why := whyNotTried(job.Step); why != "" {
		return Step{Name: step.Name, Status: NotTried, Detail: why}
	}
	if timeout := time.Duration(job.Step.Timeout); timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
		defer cancel()
	}
	var programs []string
	job.Step, programs = withoutPrograms(job.Step)
	job.Started = time.Now().UTC().Truncate(time.Microsecond)
	job.Log = io.Discard
	job.Reject = func(jobs.Reject) error { return nil }
	job.Progress = func(jobs.Progress) {}
	result, err := runner.Run(ctx, job)
	step.Detail, step.Warnings = result.Summary, result.Warnings
	switch why, untried := errors.AsType[kinds.Untried](err); {
	case untried:
		step.Status, step.Detail = NotTried, string(why)
	case err != nil:
		step.Status, step.Detail = Failed, runner.Word(advice.Of(err))
	case result.Findings != nil:
		step.judge(job.Step.Audit, *result.Findings, programs)
	}
	return step
}

// withoutPrograms disables the checks of an audit that run a command or a routine, and names them.
func withoutPrograms(step *spec.Step) (_ *spec.Step, programs []string) {
	if step.Audit == nil {
		return step, nil
	}
	copied, audit := *step, *step.Audit
	copied.Audit, audit.Checks = &audit, slices.Clone(audit.Checks)
	for i, check := range audit.Checks {
		isProgram := slices.ContainsFunc(check.Uses().Tables, func(use spec.TableUse) bool {
			return use.AnyTable || use.Anywhere
		})
		if *check.Enabled && (isProgram || len(check.Uses().Arguments) > 0) {
			audit.Checks[i].Enabled = new(false)
			programs = append(programs, check.Name)
		}
	}
	return &copied, programs
}

func (s *Step) judge(audit *spec.Audit, findings jobs.Findings, programs []string) {
	s.Checks = findings.Checks
	for i, check := range s.Checks {
		if slices.Contains(programs, check.Name) {
			s.Checks[i].Status, s.Checks[i].Message = jobs.CheckSkipped, ProgramNotTried
		}
	}
	switch objections := jobs.Weigh(audit, findings); {
	case len(objections.Faults) > 0:
		s.Status, s.Detail = Failed, objections.Faults[0]
	case len(objections.Doubts) > 0:
		s.Status, s.Detail = Waiting, objections.Doubts[0]
	}
}
