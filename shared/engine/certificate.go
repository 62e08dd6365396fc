package engine

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/spec"
)

// Certificate is a run's signed record.
type Certificate struct {
	Record
	// Hash is the SHA-256 of Record's canonical form. It stays the same until the run changes.
	Hash   string    `json:"hash"`
	Issued time.Time `json:"issued"`
	// Key is the id of the key that signed. It proves nothing by itself.
	Key       string `json:"key"`
	Signature string `json:"signature,omitempty"`
}

// Record is what a certificate says about a run.
type Record struct {
	Format      int               `json:"format"`
	Project     string            `json:"project"`
	Environment string            `json:"environment"`
	Run         string            `json:"run"`
	Status      Status            `json:"status"`
	Version     string            `json:"version"`
	Params      map[string]string `json:"params,omitempty"`
	// Exceptions are what a reader should not miss: overrides, skips, unverified names and the like.
	Exceptions []string        `json:"exceptions"`
	Steps      []CertifiedStep `json:"steps"`
	// Decisions holds every one that was made in the run, in order, whether or not it still stands.
	Decisions []Decision `json:"decisions"`
	// Needs gives the hash of the certificate of each run that this one needed.
	Needs map[string]string `json:"needs"`
	// Ledger gives the hash that ends each step's chain, and under "" the run's.
	Ledger map[string]string `json:"ledger"`
}

// CertifiedStep is a step's current result.
type CertifiedStep struct {
	Name    string         `json:"name"`
	Kind    spec.Kind      `json:"kind"`
	Layer   string         `json:"layer,omitempty"`
	Status  Status         `json:"status"`
	Attempt int            `json:"attempt"`
	Version string         `json:"version,omitempty"`
	Needed  map[string]int `json:"needed,omitempty"`
	Ended   time.Time      `json:"ended,omitzero"`
	jobs.Result
	Evidence    string `json:"evidence,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// Tables are the slices that an audit checked, with their rows.
	Tables []jobs.AuditedTable `json:"tables,omitempty"`
	// Checks come without their samples, so that a certificate can be handed on. Evidence covers those.
	Checks []jobs.CheckResult `json:"checks,omitempty"`
}

// PublicKey returns the key that checks this state's certificates.
func (e *Engine) PublicKey(ctx context.Context) (proof.PublicKey, error) {
	key, err := e.options.Signer.PublicKey(ctx)
	if err != nil {
		return proof.PublicKey{}, err
	}
	return proof.Describe(key)
}

// Certificate signs a run's record as it stands, having checked its ledger and evidence.
func (e *Engine) Certificate(ctx context.Context, id jobs.RunID) (Certificate, error) {
	certificate, err := e.unsigned(ctx, id, map[string]Certificate{})
	if err != nil {
		return Certificate{}, err
	}
	key, err := e.PublicKey(ctx)
	if err != nil {
		return Certificate{}, err
	}
	certificate.Issued, certificate.Key = now(), key.ID
	certificate.Signature, err = proof.Sign(ctx, e.options.Signer, certificate)
	return certificate, err
}

// unsigned notes in seen each needed run that it has been through.
func (e *Engine) unsigned(ctx context.Context, id jobs.RunID, seen map[string]Certificate) (Certificate, error) {
	v, err := e.viewAlone(ctx, id)
	if err != nil {
		return Certificate{}, err
	}
	record := Record{
		Format: format, Project: v.version.Project.Name, Environment: v.version.Env, Run: id.String(), Status: v.status(),
		Version: v.run.Version, Params: v.run.Params, Exceptions: []string{}, Decisions: []Decision{}, Needs: map[string]string{}, Ledger: map[string]string{},
	}
	if record.Status != Succeeded {
		record.except("the run's status is %s", record.Status)
	}
	for _, name := range v.graph.names() {
		if err := e.certifyStep(ctx, v, name, &record); err != nil {
			return Certificate{}, err
		}
	}
	entries, err := e.readLedger(ctx, v)
	if err != nil {
		return Certificate{}, err
	}
	for _, entry := range entries {
		record.Ledger[entry.Step] = entry.Hash
		if entry.Decision != nil {
			record.addDecision(*entry.Decision)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.run.Built)) {
		if err := e.certifyNeed(ctx, name, &record, seen); err != nil {
			return Certificate{}, err
		}
	}
	digest, err := proof.Digest(record)
	return Certificate{Record: record, Hash: hex.EncodeToString(digest)}, err
}

func (r *Record) except(format string, args ...any) {
	r.Exceptions = append(r.Exceptions, fmt.Sprintf(format, args...))
}

func (r *Record) addDecision(decision Decision) {
	r.Decisions = append(r.Decisions, decision)
	if !decision.Actor.Verified {
		r.except("unverified: %s was %s by someone who gave the name %s", decision.On, decision.Choice.Past(), decision.Actor.Name)
	}
}

func (e *Engine) certifyNeed(ctx context.Context, name string, record *Record, seen map[string]Certificate) (err error) {
	if _, known := seen[name]; !known {
		seen[name] = Certificate{}
		id, _ := jobs.ParseID(name) // it was written from a RunID
		if seen[name], err = e.unsigned(ctx, id.RunID, seen); err != nil {
			return err
		}
	}
	record.Needs[name] = seen[name].Hash
	if seen[name].Status != Succeeded {
		record.except("the needed run %s is %s", name, seen[name].Status)
	} else if count := len(seen[name].Exceptions); count > 0 {
		record.except("the needed run %s has exceptions of its own (%d), the first being: %s", name, count, seen[name].Exceptions[0])
	}
	return nil
}

func (e *Engine) certifyStep(ctx context.Context, v *view, name string, record *Record) error {
	status := v.stepStatus(name)
	step := CertifiedStep{
		Name: name, Kind: status.Kind, Layer: status.Layer, Status: status.Status, Attempt: status.Attempt,
		Ended: status.Ended, Result: status.Result, Evidence: status.Evidence,
	}
	attempt := v.step(name).Latest
	if v.hasBegun(name) {
		step.Version, step.Needed = attempt.Version, attempt.Needed
	}
	switch {
	case status.Status == Skipped:
		record.except("skip: %s was not run (%s)", name, cmp.Or(status.Reason, v.runReason()))
	case status.Status == Failed:
		record.except("%s failed", name)
	case status.Rows != nil && status.Rows.Rejected > 0:
		record.except("%s rejected %d of %d rows", name, status.Rows.Rejected, status.Rows.Read)
	}
	if held := status.Held; held != nil && held.Published.IsZero() {
		record.except("the rows of %s have not been published", name)
	}
	if step.Evidence != "" {
		evidence, err := e.thaw(ctx, step.Evidence)
		if err != nil {
			return err
		}
		for _, check := range evidence.Checks {
			check.Columns, check.Rows = nil, []map[string]*string{}
			step.Checks = append(step.Checks, check)
			if check.Status != jobs.CheckPassed && (check.Status == jobs.CheckDisabled || check.Severity == spec.SeverityWarn) {
				record.except("check %s of %s has the status %s, and held nothing back", check.Name, name, check.Status)
			}
			if check.Uncompared != "" {
				record.except("check %s of %s was %s", check.Name, name, check.Uncompared)
			}
		}
		if evidence.Rechecked {
			record.except("the rows of %s changed after it had passed, and were audited again", name)
		}
		step.Fingerprint, step.Tables = evidence.Fingerprint, evidence.Tables
		if status.Status == Succeeded && status.Decision != nil {
			if status.Decision.Verdict == Anomaly {
				record.except("anomaly: %s approved %s as a data anomaly", status.Decision.Actor.Name, name)
			}
			if slices.Contains(evidence.Reasons, rowsChanged) {
				record.except("the rows of %s changed after an earlier approval, and were audited and approved again", name)
			}
			noOverride := func(reason string) bool {
				return reason == alwaysReviewed || reason == rowsChanged || reason == rowsUnread
			}
			for _, reason := range slices.DeleteFunc(evidence.Reasons, noOverride) {
				record.except("override: %s approved %s, although %s", status.Decision.Actor.Name, name, reason)
			}
		}
	}
	record.Steps = append(record.Steps, step)
	return nil
}

// VerifyCertificate checks a certificate's signature, and those of its decisions. It needs no state.
func VerifyCertificate(key *ecdsa.PublicKey, document []byte) (certificate Certificate, err error) {
	if err := proof.Check(key, document); err != nil {
		return certificate, err
	}
	if err := decodeVersioned(document, "this certificate", format, &certificate); err != nil {
		return certificate, err
	}
	if certificate.Hash == "" {
		return certificate, refuse(Conflict, "it is signed, but it is not a certificate")
	}
	for _, decision := range certificate.Decisions {
		encoded, err := json.Marshal(decision)
		if err == nil {
			err = proof.Check(key, encoded)
		}
		if err != nil {
			return certificate, fmt.Errorf("the decision by %s on %s: %w", decision.Actor.Name, decision.On, err)
		}
	}
	return certificate, nil
}
