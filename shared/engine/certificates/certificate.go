// Package certificates signs a run's record as it stands, and verifies such a certificate with no state.
package certificates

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

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// Issuer makes certificates.
type Issuer struct {
	records *state.Store
	signer  proof.Signer
}

// New returns an issuer.
func New(records *state.Store, signer proof.Signer) *Issuer {
	return &Issuer{records: records, signer: signer}
}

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
	Status      state.Status      `json:"status"`
	Version     string            `json:"version"`
	Params      map[string]string `json:"params,omitempty"`
	// Exceptions are what a reader should not miss: overrides, skips, unverified names and the like.
	Exceptions []string        `json:"exceptions"`
	Steps      []CertifiedStep `json:"steps"`
	// Decisions holds every one that was made in the run, in order, whether or not it still stands.
	Decisions []ledger.Decision `json:"decisions"`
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
	Status  state.Status   `json:"status"`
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
func (i *Issuer) PublicKey(ctx context.Context) (proof.PublicKey, error) {
	key, err := i.signer.PublicKey(ctx)
	if err != nil {
		return proof.PublicKey{}, err
	}
	return proof.Describe(key)
}

// Issue signs a run's record as it stands, having checked its ledger and evidence.
func (i *Issuer) Issue(ctx context.Context, id jobs.RunID) (Certificate, error) {
	certificate, err := i.unsigned(ctx, id, map[string]Certificate{})
	if err != nil {
		return Certificate{}, err
	}
	key, err := i.PublicKey(ctx)
	if err != nil {
		return Certificate{}, err
	}
	certificate.Issued, certificate.Key = state.Now(), key.ID
	certificate.Signature, err = proof.Sign(ctx, i.signer, certificate)
	return certificate, err
}

// unsigned notes in seen each needed run that it has been through.
func (i *Issuer) unsigned(ctx context.Context, id jobs.RunID, seen map[string]Certificate) (Certificate, error) {
	v, err := i.records.View(ctx, id)
	if err != nil {
		return Certificate{}, err
	}
	record := Record{
		Format: state.Format, Project: v.Version.Project.Name, Environment: v.Version.Env, Run: id.String(), Status: v.Status(),
		Version: v.Run.Version, Params: v.Run.Params, Exceptions: []string{}, Decisions: []ledger.Decision{}, Needs: map[string]string{}, Ledger: map[string]string{},
	}
	if record.Status != state.Succeeded {
		record.except("the run's status is %s", record.Status)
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
		if err := i.certifyNeed(ctx, name, &record, seen); err != nil {
			return Certificate{}, err
		}
	}
	digest, err := proof.Digest(record)
	return Certificate{Record: record, Hash: hex.EncodeToString(digest)}, err
}

func (r *Record) except(format string, args ...any) {
	r.Exceptions = append(r.Exceptions, fmt.Sprintf(format, args...))
}

func (r *Record) addDecision(decision ledger.Decision) {
	r.Decisions = append(r.Decisions, decision)
	if !decision.Actor.Verified {
		r.except("unverified: %s was %s by someone who gave the name %s", decision.On, decision.Choice.Past(), decision.Actor.Name)
	}
}

func (i *Issuer) certifyNeed(ctx context.Context, name string, record *Record, seen map[string]Certificate) (err error) {
	if _, known := seen[name]; !known {
		seen[name] = Certificate{}
		id, _ := jobs.ParseID(name) // it was written from a RunID
		if seen[name], err = i.unsigned(ctx, id.RunID, seen); err != nil {
			return err
		}
	}
	record.Needs[name] = seen[name].Hash
	if seen[name].Status != state.Succeeded {
		record.except("the needed run %s is %s", name, seen[name].Status)
	} else if count := len(seen[name].Exceptions); count > 0 {
		record.except("the needed run %s has exceptions of its own (%d), the first being: %s", name, count, seen[name].Exceptions[0])
	}
	return nil
}

func (i *Issuer) certifyStep(ctx context.Context, v *state.View, name string, record *Record) error {
	status := queries.StatusOfStep(v, name)
	step := CertifiedStep{
		Name: name, Kind: status.Kind, Layer: status.Layer, Status: status.Status, Attempt: status.Attempt,
		Ended: status.Ended, Result: status.Result, Evidence: status.Evidence,
	}
	attempt := v.Step(name).Latest
	if v.HasBegun(name) {
		step.Version, step.Needed = attempt.Version, attempt.Needed
	}
	switch {
	case status.Status == state.Skipped:
		record.except("skip: %s was not run (%s)", name, cmp.Or(status.Reason, v.RunReason()))
	case status.Status == state.Failed:
		record.except("%s failed", name)
	case status.Rows != nil && status.Rows.Rejected > 0:
		record.except("%s rejected %d of %d rows", name, status.Rows.Rejected, status.Rows.Read)
	}
	if held := status.Held; held != nil && held.Published.IsZero() {
		record.except("the rows of %s have not been published", name)
	}
	if step.Evidence != "" {
		evidence, err := gates.ReadFrozen(ctx, i.records, step.Evidence)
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
		if status.Status == state.Succeeded && status.Decision != nil {
			if status.Decision.Verdict == ledger.Anomaly {
				record.except("anomaly: %s approved %s as a data anomaly", status.Decision.Actor.Name, name)
			}
			if evidence.FollowsChange() {
				record.except("the rows of %s changed after an earlier approval, and were audited and approved again", name)
			}
			for _, reason := range evidence.Overrides() {
				record.except("override: %s approved %s, although %s", status.Decision.Actor.Name, name, reason)
			}
		}
	}
	record.Steps = append(record.Steps, step)
	return nil
}

// Verify checks a certificate's signature, and those of its decisions. It needs no state.
func Verify(key *ecdsa.PublicKey, document []byte) (certificate Certificate, err error) {
	if err := proof.Check(key, document); err != nil {
		return certificate, err
	}
	if err := state.DecodeVersioned(document, "this certificate", state.Format, &certificate); err != nil {
		return certificate, err
	}
	if certificate.Hash == "" {
		return certificate, refusal.Conflictf("it is signed, but it is not a certificate")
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
