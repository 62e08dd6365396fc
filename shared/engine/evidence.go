package engine

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// FrozenEvidence is what an audit attempt found, and on what. The SHA-256 of its stored JSON is its digest.
type FrozenEvidence struct {
	Format  int               `json:"format"`
	Run     string            `json:"run"`
	Step    string            `json:"step"`
	Attempt int               `json:"attempt"`
	Version string            `json:"version"`
	Params  map[string]string `json:"params,omitempty"`
	Needed  map[string]int    `json:"needed"`
	// NeededRuns gives the pass of each run that met the group's needs.
	NeededRuns map[string]int `json:"needed_runs,omitempty"`
	At         time.Time      `json:"at"`
	// Leftovers are the other cycles whose rows an approval lets through as well.
	Leftovers []string `json:"leftovers,omitempty"`
	// Rechecked is set if the audit had passed by itself before, and the rows have changed since.
	Rechecked bool `json:"rechecked,omitempty"`
	// Reasons say why the audit did not pass by itself.
	Reasons []string `json:"reasons"`
	jobs.Findings
}

// overridden tells whether letting the data through overrides a check.
func (f FrozenEvidence) overridden() bool {
	return slices.ContainsFunc(f.Checks, func(check jobs.CheckResult) bool {
		return check.Status == jobs.CheckFailed && check.Severity != spec.SeverityWarn
	})
}

// Evidence is frozen evidence with what has become of it.
type Evidence struct {
	Digest string `json:"digest"`
	Status Status `json:"status"`
	// Current is false once the audit has been redone, or is to be.
	Current  bool      `json:"current"`
	Decision *Decision `json:"decision,omitempty"`
	// Approvals are those given before Decision, out of ApprovalsNeeded.
	Approvals       []Decision `json:"approvals,omitempty"`
	ApprovalsNeeded int        `json:"approvals_needed,omitempty"`
	// Executions is how many attempts the audit has had in this run.
	Executions int             `json:"executions"`
	Next       []advice.Action `json:"next,omitempty" doc:"The actions that the reasons name."`
	FrozenEvidence
}

// judge turns an audit's findings into evidence, and into a pass, a gate or a failure.
func (e *Engine) judge(ctx context.Context, w *claimed, result jobs.Result) ending {
	if result.Findings == nil {
		return failure(result, errors.New("the audit returned no findings"))
	}
	doubts, leftovers, err := e.doubts(ctx, w)
	if err != nil {
		return failure(result, err)
	}
	// A doubt that arose after the rows were published comes too late to hold them.
	if result.Release != nil && len(result.Release.Published) > 0 {
		doubts, leftovers = advice.Remarks{}, nil
	}
	id, findings, attempt := w.id, *result.Findings, w.record.Latest
	end, reasons := weigh(w.definition.Audit, findings, doubts.Notices)
	end.next = doubts.Next
	end.result = summarised(result, findings)
	findings.Tables, findings.Checks = append([]jobs.AuditedTable{}, findings.Tables...), append([]jobs.CheckResult{}, findings.Checks...)
	findings.Reports = append([]jobs.Report{}, findings.Reports...)
	encoded, err := json.Marshal(FrozenEvidence{
		Format: format, Run: id.RunID.String(), Step: id.Name, Attempt: attempt.Number, Version: attempt.Version,
		Params: attempt.Params, Needed: attempt.Needed, NeededRuns: w.run.Built, At: now(),
		Leftovers: leftovers, Rechecked: w.record.Rechecked && !w.record.Unread, Reasons: reasons, Findings: findings,
	})
	if err == nil {
		end.evidence = digestOf(encoded)
		err = e.options.Blobs.Put(ctx, evidenceBlob(end.evidence), encoded)
	}
	if err != nil {
		return failure(result, fmt.Errorf("cannot keep the evidence: %w", err))
	}
	return end
}

// summarised counts the checks, and warns of those that did not pass and hold nothing back.
func summarised(result jobs.Result, findings jobs.Findings) jobs.Result {
	var ran, passed, uncompared int
	for _, check := range findings.Checks {
		if check.Status != jobs.CheckDisabled {
			ran++
		}
		if check.Uncompared != "" {
			uncompared++
		}
		if check.Status == jobs.CheckPassed {
			passed++
		} else if check.Status != jobs.CheckDisabled && check.Severity == spec.SeverityWarn {
			result.Warnings = append(result.Warnings, clip(check.Trouble()))
		}
	}
	result.Summary = fmt.Sprintf("%d of %d checks passed", passed, ran)
	if ran == 0 && result.Release != nil && len(result.Release.Published) > 0 {
		result.Summary = "published the rows of " + nameSome(slices.Sorted(maps.Keys(result.Release.Published)))
	}
	if uncompared > 0 {
		result.Summary += fmt.Sprintf("; %d lacked a baseline", uncompared)
	}
	return result
}

// Evidence returns an audit attempt's evidence, having checked it against its digest. Attempt zero is the latest.
func (e *Engine) Evidence(ctx context.Context, id jobs.StepID, number int) (Evidence, error) {
	v, attempt, err := e.findAttempt(ctx, id, number)
	if err != nil {
		return Evidence{}, err
	}
	if attempt.Evidence == "" {
		if definition := v.graph.byName[id.Name]; definition != nil && definition.Audit == nil {
			return Evidence{}, refuse(NotFound, "%s is a %s step, and only an audit has evidence", id, definition.Kind())
		}
		return Evidence{}, refuse(NotFound, "attempt %d of %s has no evidence: its status is %s. %s", attempt.Number, id, attempt.Status, attempt.Reason)
	}
	evidence := Evidence{
		Digest: attempt.Evidence, Status: attempt.Status, Decision: attempt.Decision, Approvals: attempt.Approvals,
		Next:       attempt.Next,
		Executions: v.step(id.Name).Latest.Number,
		Current:    attempt.Number == v.step(id.Name).Latest.Number && !v.void(id.Name),
	}
	if attempt.Status == Waiting && v.graph.has(id.Name) {
		evidence.ApprovalsNeeded = v.rule(id.Name).Approvals
	}
	evidence.FrozenEvidence, err = e.thaw(ctx, attempt.Evidence)
	return evidence, err
}

func (e *Engine) thaw(ctx context.Context, digest string) (frozen FrozenEvidence, err error) {
	encoded, err := e.readBlob(ctx, evidenceBlob(digest))
	if err != nil {
		return frozen, fmt.Errorf("cannot read evidence %s: %w", digest, err)
	}
	if digestOf(encoded) != digest {
		return frozen, refuse(Conflict, "evidence %s has been altered: it no longer matches its digest", digest)
	}
	err = decodeVersioned(encoded, "evidence "+digest, format, &frozen)
	return frozen, err
}

func weigh(audit *spec.Audit, findings jobs.Findings, otherDoubts []string) (end ending, reasons []string) {
	objections := jobs.Weigh(audit, findings)
	faults, doubts := objections.Faults, append(objections.Doubts, otherDoubts...)
	end.final = objections.Final
	switch {
	case len(faults) > 0:
		end.status, end.reason = Failed, strings.Join(faults, "; ")
	case len(doubts) > 0:
		end.status, end.reason = Waiting, strings.Join(doubts, "; ")
	default:
		end.status = Succeeded
	}
	return end, append(append([]string{}, faults...), doubts...)
}
