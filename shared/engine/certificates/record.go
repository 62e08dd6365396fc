package certificates

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/spec"
)

// unsigned gathers a run's record and its hash. seen keeps the certificates of the needed runs, by name, so that each
// is made only once.
func (i *Issuer) unsigned(ctx context.Context, id jobs.RunID, seen map[string]Certificate) (Certificate, error) {
	v, err := i.records.View(ctx, id)
	if err != nil {
		return Certificate{}, err
	}
	record := Record{
		Format:      state.Format,
		Project:     v.Version.Project.Name,
		Environment: v.Version.Env,
		Run:         id.String(),
		Status:      v.Status(),
		Version:     v.Run.Version,
		Params:      v.Run.Params,
		Exceptions:  []string{},
		Decisions:   []ledger.Decision{},
		Needs:       map[string]string{},
		Ledger:      map[string]string{},
		Slices:      v.Slices(),
	}
	if record.Status != state.Succeeded {
		record.addException("the run's status is %s", record.Status)
	}
	for _, name := range v.Graph.Names() {
		if err := i.certifyStep(ctx, v, name, &record); err != nil {
			return Certificate{}, err
		}
	}
	entries, err := i.records.ReadLedger(ctx, v)
	if err != nil {
		return Certificate{}, err
	}
	for _, entry := range entries {
		record.Ledger[entry.Step] = entry.Hash
		if entry.Decision != nil {
			record.addDecision(*entry.Decision)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.Run.Built)) {
		needed, err := i.neededRun(ctx, name, seen)
		if err != nil {
			return Certificate{}, err
		}
		record.addNeed(name, needed)
	}
	digest, err := proof.Digest(record)
	return Certificate{Record: record, Hash: hex.EncodeToString(digest)}, err
}

// neededRun returns the unsigned certificate of a run that another one needed.
func (i *Issuer) neededRun(ctx context.Context, name string, seen map[string]Certificate) (Certificate, error) {
	if certificate, known := seen[name]; known {
		return certificate, nil
	}
	// The empty certificate ends the recursion if needs lead back to this run.
	seen[name] = Certificate{}
	id, _ := jobs.ParseID(name) // it was written from a RunID
	certificate, err := i.unsigned(ctx, id.RunID, seen)
	seen[name] = certificate
	return certificate, err
}

// certifyStep adds a step's current result to the record, with whatever exceptions it gives rise to.
func (i *Issuer) certifyStep(ctx context.Context, v *state.View, name string, record *Record) error {
	status := queries.StatusOfStep(v, name)
	step := CertifiedStep{
		Name:     name,
		Kind:     status.Kind,
		Layer:    status.Layer,
		Status:   status.Status,
		Attempt:  status.Attempt,
		Ended:    status.Ended,
		Result:   status.Result,
		Evidence: status.Evidence,
	}
	// The record's own list has the slices, each once.
	step.Slices, step.Digested = nil, false
	if v.HasBegun(name) {
		attempt := v.Step(name).Latest
		step.Version = attempt.Version
		step.Needed = attempt.Needed
	}
	record.addResultExceptions(v, status)
	if step.Evidence != "" {
		evidence, err := gates.ReadFrozen(ctx, i.records, step.Evidence)
		if err != nil {
			return err
		}
		step.Fingerprint = evidence.Fingerprint
		step.Tables = evidence.Tables
		step.Checks = withoutSamples(evidence.Checks)
		record.addEvidenceExceptions(name, evidence)
		if status.Status == state.Succeeded && status.Decision != nil {
			record.addApprovalExceptions(name, status.Decision, evidence)
		}
	}
	record.Steps = append(record.Steps, step)
	return nil
}

func withoutSamples(checks []jobs.CheckResult) (bare []jobs.CheckResult) {
	for _, check := range checks {
		check.Columns = nil
		check.Rows = []map[string]*string{}
		bare = append(bare, check)
	}
	return bare
}

func (r *Record) addException(format string, args ...any) {
	r.Exceptions = append(r.Exceptions, fmt.Sprintf(format, args...))
}

func (r *Record) addResultExceptions(v *state.View, step queries.StepStatus) {
	switch {
	case step.Status == state.Skipped:
		r.addException("skip: %s was not run (%s)", step.Name, cmp.Or(step.Reason, v.RunReason()))
	case step.Status == state.Failed:
		r.addException("%s failed", step.Name)
	case step.Rows != nil && step.Rows.Rejected > 0:
		r.addException("%s rejected %d of %d rows", step.Name, step.Rows.Rejected, step.Rows.Read)
	}
	if step.Held != nil && step.Held.Published.IsZero() {
		r.addException("the rows of %s have not been published", step.Name)
	}
}

func (r *Record) addEvidenceExceptions(audit string, evidence gates.FrozenEvidence) {
	for _, check := range evidence.Checks {
		cannotHold := check.Status == jobs.CheckDisabled || check.Severity == spec.SeverityWarn
		if cannotHold && check.Status != jobs.CheckPassed {
			r.addException("check %s of %s has the status %s, and held nothing back", check.Name, audit, check.Status)
		}
		if check.Uncompared != "" {
			r.addException("check %s of %s was %s", check.Name, audit, check.Uncompared)
		}
	}
	if evidence.Rechecked {
		r.addException("the rows of %s changed after it had passed, and were audited again", audit)
	}
}

func (r *Record) addApprovalExceptions(audit string, approval *ledger.Decision, evidence gates.FrozenEvidence) {
	if approval.Verdict == ledger.Anomaly {
		r.addException("anomaly: %s approved %s as a data anomaly", approval.Actor.Name, audit)
	}
	if evidence.FollowsChange() {
		r.addException("the rows of %s changed after an earlier approval, and were audited and approved again", audit)
	}
	for _, reason := range evidence.Overrides() {
		r.addException("override: %s approved %s, although %s", approval.Actor.Name, audit, reason)
	}
}

func (r *Record) addDecision(decision ledger.Decision) {
	r.Decisions = append(r.Decisions, decision)
	if !decision.Actor.Verified {
		r.addException("unverified: %s was %s by someone who gave the name %s",
			decision.On, decision.Choice.Past(), decision.Actor.Name)
	}
}

func (r *Record) addNeed(name string, needed Certificate) {
	r.Needs[name] = needed.Hash
	listed := map[string]bool{}
	for _, slice := range r.Slices {
		listed[slice.Run] = true
	}
	for _, slice := range needed.Slices {
		if !listed[slice.Run] {
			r.Slices = append(r.Slices, slice)
		}
	}
	switch {
	case needed.Status != state.Succeeded:
		r.addException("the needed run %s is %s", name, needed.Status)
	case len(needed.Exceptions) > 0:
		r.addException("the needed run %s has exceptions of its own (%d), the first being: %s",
			name, len(needed.Exceptions), needed.Exceptions[0])
	}
}
