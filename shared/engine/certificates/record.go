package certificates

import (
	"encoding/hex"

	"github.com/weir-etl/weir/shared/engine/exceptions"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
)

// certifier makes the unsigned certificates of the runs of a lineage.
type certifier struct {
	lineage exceptions.Lineage
	// hashes has those of the runs that have been certified, so that each is only once.
	hashes map[string]string
}

// certify gathers a run's record and its hash.
func (c certifier) certify(run string) (Certificate, error) {
	// The empty hash ends the recursion if needs lead back to this run.
	c.hashes[run] = ""
	h := c.lineage[run]
	record := recordOf(h)
	for _, name := range h.Needs() {
		if _, known := c.hashes[name]; !known {
			if _, err := c.certify(name); err != nil {
				return Certificate{}, err
			}
		}
		record.Needs[name] = c.hashes[name]
	}
	for _, covered := range c.lineage.From(run) {
		record.Slices = append(record.Slices, covered.Slices()...)
	}
	record.ExceptionDetails = c.lineage.Exceptions(run)
	for _, exception := range record.ExceptionDetails {
		record.Exceptions = append(record.Exceptions, exception.Line(run))
	}
	digest, err := proof.Digest(record)
	c.hashes[run] = hex.EncodeToString(digest)
	return Certificate{Record: record, Hash: c.hashes[run]}, err
}

// recordOf gathers what a run's record says of that run alone.
func recordOf(h *exceptions.History) Record {
	record := Record{
		Format:      state.Format,
		Project:     h.Version.Project.Name,
		Environment: h.Version.Env,
		Run:         h.Run.ID.String(),
		Status:      h.ShownStatus(),
		Version:     h.Run.Version,
		Params:      h.Run.Params,
		Exceptions:  []string{},
		Decisions:   []ledger.Decision{},
		Voided:      []int{},
		Needs:       map[string]string{},
		Ledger:      map[string]string{},
		History:     h.History,
		Slices:      []jobs.Slice{},
	}
	for _, name := range h.Graph.Names() {
		record.Steps = append(record.Steps, certifyStep(h, name))
	}
	for _, entry := range h.Entries {
		record.Ledger[entry.Step] = entry.Hash
		if entry.Decision == nil {
			continue
		}
		if !h.Stands(*entry.Decision) {
			record.Voided = append(record.Voided, len(record.Decisions))
		}
		record.Decisions = append(record.Decisions, *entry.Decision)
	}
	return record
}

func certifyStep(h *exceptions.History, name string) CertifiedStep {
	status := queries.StatusOfStep(h.View, name)
	step := CertifiedStep{
		Name:      name,
		Kind:      status.Kind,
		Layer:     status.Layer,
		Status:    status.Status,
		Attempt:   status.Attempt,
		Ended:     status.Ended,
		Result:    status.Result,
		Evidence:  status.Evidence,
		Approvers: h.Approvers(name),
	}
	// The record's own list has the slices, each once.
	step.Slices, step.Digested = nil, false
	if h.HasBegun(name) {
		attempt := h.Step(name).Latest
		step.Version = attempt.Version
		step.Checkout = attempt.Checkout
		step.Needed = attempt.Needed
	}
	evidence := h.Evidence[step.Evidence]
	step.Fingerprint = evidence.Fingerprint
	step.Tables = evidence.Tables
	step.Checks = withoutSamples(evidence.Checks)
	return step
}

func withoutSamples(checks []jobs.CheckResult) (bare []jobs.CheckResult) {
	for _, check := range checks {
		check.Columns, check.SQL = nil, ""
		check.Rows = []map[string]*string{}
		bare = append(bare, check)
	}
	return bare
}
