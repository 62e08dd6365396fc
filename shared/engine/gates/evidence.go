package gates

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/sight"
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
	// Restatement is set if the run had been sealed, and was reopened.
	Restatement *Restatement `json:"restatement,omitempty"`
	// LayoutChanges are those of the loads before the audit.
	LayoutChanges []LayoutChange `json:"layout_changes,omitempty"`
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

// FollowsChange tells whether the audit ran again because its rows had changed after an approval.
func (f FrozenEvidence) FollowsChange() bool { return slices.Contains(f.Reasons, rowsChanged) }

// Overrides lists the reasons that an approval goes against. A routine review is not among them, nor is one after a
// lapse or a reopening.
func (f FrozenEvidence) Overrides() []string {
	return slices.DeleteFunc(slices.Clone(f.Reasons), func(reason string) bool {
		return reason == alwaysReviewed || reason == rowsChanged || reason == rowsUnread || reason == restated
	})
}

// Evidence is frozen evidence with what has become of it.
type Evidence struct {
	Digest string       `json:"digest"`
	Status state.Status `json:"status"`
	// Current is false once the audit has been redone, or is to be.
	Current  bool             `json:"current"`
	Decision *ledger.Decision `json:"decision,omitempty"`
	// Approvals are those given before Decision, out of ApprovalsNeeded.
	Approvals       []ledger.Decision `json:"approvals,omitempty"`
	ApprovalsNeeded int               `json:"approvals_needed,omitempty"`
	// Executions is how many attempts the audit has had in this run.
	Executions int             `json:"executions"`
	Next       []advice.Action `json:"next,omitempty" doc:"The actions that the reasons name."`
	Withheld   string          `json:"withheld,omitempty" doc:"Says which rows the caller may not see, and who may."`
	Behind     []TableBehind   `json:"behind,omitempty" doc:"The tables that wait behind the gate. The digest does not cover them."`
	FrozenEvidence
}

// ReadEvidence returns an audit attempt's evidence, having checked it against its digest. Attempt zero is the latest.
func ReadEvidence(ctx context.Context, records *state.Store, id jobs.StepID, number int) (Evidence, error) {
	v, attempt, err := records.FindAttempt(ctx, id, number)
	if err != nil {
		return Evidence{}, err
	}
	if attempt.Evidence == "" {
		if definition := v.Graph.Step(id.Name); definition != nil && definition.Audit == nil {
			kind := definition.Kind()
			return Evidence{}, refusal.NotFoundf("%s is a %s step, and only an audit has evidence", id, kind)
		}
		return Evidence{}, refusal.NotFoundf("attempt %d of %s has no evidence: its status is %s. %s",
			attempt.Number, id, attempt.Status, advice.Message{Text: attempt.Reason, Next: attempt.Next})
	}
	evidence := Evidence{
		Digest: attempt.Evidence, Status: attempt.Status, Decision: attempt.Decision, Approvals: attempt.Approvals,
		Next:       attempt.Next,
		Executions: v.Step(id.Name).Latest.Number,
		Current:    attempt.Number == v.Step(id.Name).Latest.Number && !v.Void(id.Name),
	}
	if attempt.Status == state.Waiting && v.Graph.Has(id.Name) {
		evidence.ApprovalsNeeded = v.Rule(id.Name).Approvals
	}
	evidence.FrozenEvidence, err = ReadFrozen(ctx, records, attempt.Evidence)
	evidence.Withheld = sight.Of(ctx).Samples(v.Graph.Step(id.Name), &evidence.Findings)
	return evidence, err
}

// ReadFrozen reads stored evidence by its digest, and refuses it if it has been altered.
func ReadFrozen(ctx context.Context, records *state.Store, digest string) (frozen FrozenEvidence, err error) {
	encoded, err := records.ReadBlob(ctx, evidenceBlob(digest))
	if err != nil {
		return frozen, fmt.Errorf("cannot read evidence %s: %w", digest, err)
	}
	if proof.SHA256(encoded) != digest {
		return frozen, refusal.Conflictf("evidence %s has been altered: it no longer matches its digest", digest)
	}
	err = state.DecodeVersioned(encoded, "evidence "+digest, state.Format, &frozen)
	sight.Of(ctx).Remarks(frozen.Reasons)
	sight.Of(ctx).Errors(frozen.Checks)
	return frozen, err
}

// freeze stores evidence, and returns its digest.
func freeze(ctx context.Context, records *state.Store, evidence FrozenEvidence) (string, error) {
	// Stored evidence has empty lists, and never null.
	evidence.Reasons = append([]string{}, evidence.Reasons...)
	evidence.Tables = append([]jobs.AuditedTable{}, evidence.Tables...)
	evidence.Checks = append([]jobs.CheckResult{}, evidence.Checks...)
	evidence.Reports = append([]jobs.Report{}, evidence.Reports...)
	encoded, err := json.Marshal(evidence)
	if err != nil {
		return "", err
	}
	digest := proof.SHA256(encoded)
	return digest, records.Blobs.Put(ctx, evidenceBlob(digest), encoded)
}

func evidenceBlob(digest string) string { return "evidence/" + digest + ".json" }
