// Package certificates signs a run's record as it stands, and verifies such a certificate with no state.
package certificates

import (
	"context"
	"crypto/ecdsa"
	"encoding/json"
	"fmt"
	"time"

	"github.com/weir-etl/weir/shared/engine/exceptions"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/seals"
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

// New returns an issuer that signs the records of a store's runs with signer.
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
	// Exceptions are what a reader should not miss, in this run and in all that it needed: overrides, skips and the
	// like. ExceptionDetails has the same, in the same order, as data.
	Exceptions       []string               `json:"exceptions"`
	ExceptionDetails []exceptions.Exception `json:"exception_details,omitzero"`
	Steps            []CertifiedStep        `json:"steps"`
	// Decisions holds every one that was made in the run, in order, whether or not it still stands.
	Decisions []ledger.Decision `json:"decisions"`
	// Voided gives the places in Decisions, from 0, of those that no longer stand. Being signed, they cannot say so.
	Voided []int `json:"voided,omitzero"`
	// History has the run's seal and its restatements, if it has any.
	seals.History
	// Needs gives the hash of the certificate of each run that this one needed.
	Needs map[string]string `json:"needs"`
	// Ledger gives the hash that ends each step's chain, and under "" the run's.
	Ledger map[string]string `json:"ledger"`
	// Slices are the rows that the run has published or audited, and then those of every run that it needed, however
	// indirectly. It is nil only in a certificate from before Weir took digests, which lacks the member.
	Slices []jobs.Slice `json:"slices,omitzero"`
}

// CertifiedStep is a step's current result.
type CertifiedStep struct {
	Name    string       `json:"name"`
	Kind    spec.Kind    `json:"kind"`
	Layer   string       `json:"layer,omitempty"`
	Status  state.Status `json:"status"`
	Attempt int          `json:"attempt"`
	Version string       `json:"version,omitempty"`
	// Checkout is the state in git of the project's folder when the attempt began.
	Checkout ledger.Checkout `json:"checkout,omitzero"`
	Needed   map[string]int  `json:"needed,omitempty"`
	Ended    time.Time       `json:"ended,omitzero"`
	jobs.Result
	Evidence    string `json:"evidence,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// Approvers are all whose approval of the evidence stands.
	Approvers []exceptions.Approver `json:"approvers,omitempty"`
	// Tables are the slices that an audit checked, with their rows.
	Tables []jobs.AuditedTable `json:"tables,omitempty"`
	// Checks come without their sample rows and SQL, so that a certificate can be handed on. The evidence's digest
	// covers those.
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
	lineage, err := exceptions.ReadLineage(ctx, i.records, id)
	if err != nil {
		return Certificate{}, err
	}
	certificate, err := certifier{lineage: lineage, hashes: map[string]string{}}.certify(id.String())
	if err != nil {
		return Certificate{}, err
	}
	key, err := i.PublicKey(ctx)
	if err != nil {
		return Certificate{}, err
	}
	certificate.Issued = state.Now()
	certificate.Key = key.ID
	certificate.Signature, err = proof.Sign(ctx, i.signer, certificate)
	return certificate, err
}

// Exceptions lists those that a run's certificate would have.
func (i *Issuer) Exceptions(ctx context.Context, id jobs.RunID) ([]exceptions.Exception, error) {
	lineage, err := exceptions.ReadLineage(ctx, i.records, id)
	if err != nil {
		return nil, err
	}
	return lineage.Exceptions(id.String()), nil
}

// Verify checks a certificate's signature, and those of its decisions. It needs no state.
func Verify(key *ecdsa.PublicKey, document []byte) (certificate Certificate, err error) {
	if err := proof.Check(key, document); err != nil {
		return certificate, err
	}
	if err := state.DecodeVersioned(document, "this certificate", state.Format, &certificate); err != nil {
		return certificate, err
	}
	if certificate.Hash == "" || certificate.Run == "" {
		return certificate, refusal.Conflictf("it is signed, but it is not a certificate")
	}
	for _, decision := range certificate.Decisions {
		if err := verifyDecision(key, decision); err != nil {
			return certificate, fmt.Errorf("the decision by %s on %s: %w", decision.Actor.Name, decision.On, err)
		}
	}
	return certificate, nil
}

func verifyDecision(key *ecdsa.PublicKey, decision ledger.Decision) error {
	encoded, err := json.Marshal(decision)
	if err != nil {
		return err
	}
	return proof.Check(key, encoded)
}
