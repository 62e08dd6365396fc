package reports

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/weir-etl/weir/shared/engine/exceptions"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
)

// sign puts the parts together, and stores the signed report.
func (s *sitting) sign(ctx context.Context) (Progress, error) {
	contents, err := s.gather(ctx)
	if err != nil {
		return Progress{}, err
	}
	body, err := json.Marshal(contents)
	if err != nil {
		return Progress{}, err
	}
	report := encodedReport{Cover: s.Cover, contents: body}
	report.Summary = s.summarise(contents)
	report.Issue = Issue{}
	digest, err := report.digest()
	if err != nil {
		return Progress{}, err
	}
	public, err := s.signer.PublicKey(ctx)
	if err != nil {
		return Progress{}, err
	}
	key, err := proof.Describe(public)
	if err != nil {
		return Progress{}, err
	}
	report.Issue = Issue{
		Hash: hex.EncodeToString(digest), By: s.Cover.By, Begun: s.Cover.Begun, Issued: state.Now(), Key: key.ID,
	}
	signed, err := report.signed(ctx, s.signer)
	if err != nil {
		return Progress{}, err
	}
	id := rand.Text()
	if err := s.records.Blobs.Put(ctx, signedBlob+id, signed); err != nil {
		return Progress{}, err
	}
	return Progress{Done: 1, Total: 1, ID: id, Cover: new(report.Cover)}, s.store(ctx, coverBlob+id, report.Cover)
}

// encodedReport is a Report whose contents, which for a year take seconds to encode, are encoded once.
type encodedReport struct {
	Cover
	Signature string `json:"signature,omitempty"`
	contents  []byte
}

func (r encodedReport) document() ([]byte, error) {
	head, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	// The members of the two objects go into one.
	return slices.Concat(head[:len(head)-1], []byte(","), r.contents[1:]), nil
}

func (r encodedReport) digest() ([]byte, error) {
	document, err := r.document()
	if err != nil {
		return nil, err
	}
	return proof.DigestJSON(document)
}

func (r encodedReport) signed(ctx context.Context, signer proof.Signer) ([]byte, error) {
	digest, err := r.digest()
	if err != nil {
		return nil, err
	}
	if r.Signature, err = proof.SignDigest(ctx, signer, digest); err != nil {
		return nil, err
	}
	return r.document()
}

// gather joins what all the calls have found, in an order that does not depend on how the work was divided.
func (s *sitting) gather(ctx context.Context) (Contents, error) {
	all := Contents{
		Cycles: []Cycle{}, Exceptions: []exceptions.Exception{}, Changes: []Change{}, Loads: []Load{}, Seals: []Seal{},
		Restatements: []Restatement{}, Tables: []TableCheck{}, Findings: []jobs.Verdict{}, Slices: []jobs.Slice{},
	}
	for _, stored := range s.Parts {
		var found Contents
		if err := s.load(ctx, partBlob, stored.ID, &found); err != nil {
			return all, err
		}
		all.add(found)
	}
	all.add(s.found)
	for _, exception := range exceptions.OfGroups(s.project, s.Cover.Period.Begins, s.Through) {
		if s.Request.Group == "" || s.Request.Group == exception.Group {
			all.Exceptions = append(all.Exceptions, exception)
		}
	}
	slices.SortFunc(all.Cycles, func(a, b Cycle) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), a.Ends.Compare(b.Ends), cmp.Compare(a.Run, b.Run))
	})
	exceptions.SortWorstFirst(all.Exceptions)
	slices.SortStableFunc(all.Loads, func(a, b Load) int { return cmp.Compare(a.Run, b.Run) })
	slices.SortStableFunc(all.Findings, func(a, b jobs.Verdict) int {
		return cmp.Or(cmp.Compare(slices.Index(worstFirst, a.Status), slices.Index(worstFirst, b.Status)),
			cmp.Compare(a.Run, b.Run), cmp.Compare(a.Slice, b.Slice))
	})
	jobs.SortByTable(all.Slices)
	all.Seals = joinSeals(all.Seals)
	all.Tables = joinTables(all.Tables)
	return all, nil
}

var worstFirst = []jobs.DataStatus{jobs.DataAltered, jobs.DataUncovered, jobs.DataChangedByRun}

func (c *Contents) add(more Contents) {
	c.Cycles = append(c.Cycles, more.Cycles...)
	c.Exceptions = append(c.Exceptions, more.Exceptions...)
	c.Changes = append(c.Changes, more.Changes...)
	c.Loads = append(c.Loads, more.Loads...)
	c.Seals = append(c.Seals, more.Seals...)
	c.Restatements = append(c.Restatements, more.Restatements...)
	c.Tables = append(c.Tables, more.Tables...)
	c.Findings = append(c.Findings, more.Findings...)
	c.Slices = append(c.Slices, more.Slices...)
}

// joinSeals lists each seal once, with all its runs, the earliest seal first.
func joinSeals(ofRuns []Seal) []Seal {
	slices.SortStableFunc(ofRuns, func(a, b Seal) int {
		return cmp.Or(a.Decision.At.Compare(b.Decision.At), cmp.Compare(a.Decision.On, b.Decision.On))
	})
	joined := []Seal{}
	for _, seal := range ofRuns {
		if last := len(joined) - 1; last >= 0 && joined[last].Decision.Signature == seal.Decision.Signature {
			joined[last].Runs = append(joined[last].Runs, seal.Runs...)
		} else {
			joined = append(joined, seal)
		}
	}
	return joined
}

// joinTables lists each table once, in order of name.
func joinTables(ofParts []TableCheck) []TableCheck {
	slices.SortFunc(ofParts, func(a, b TableCheck) int {
		return cmp.Or(cmp.Compare(a.Connection, b.Connection), cmp.Compare(a.Table, b.Table))
	})
	joined := []TableCheck{}
	for _, table := range ofParts {
		joined = addToTable(joined, table)
	}
	return joined
}
