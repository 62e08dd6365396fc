package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/publish"
)

// Account answers for every row of a load: it counts them, keeps the rejects, and judges whether the rest may be
// published.
type Account struct {
	Tally Tally

	mapping *Mapping
	limit   limit
	// groups is nil unless a summary is gathered as the rows pass.
	groups   *publish.Groups
	reject   func(jobs.Reject) error
	progress func(jobs.Progress)
}

// NewAccount starts with no rows.
func NewAccount(job jobs.Job, mapping *Mapping) (*Account, error) {
	step := mapping.step
	maxRejects, err := steps.ParseLimit("max_rejects", cmp.Or(string(step.MaxRejects), "0"))
	if err != nil {
		return nil, err
	}
	a := &Account{mapping: mapping, limit: limit{maxRejects}, reject: job.Reject, progress: job.Progress}
	// Held rows are grouped when they are published.
	if step.Summary != nil && job.HeldBy == nil {
		a.groups = publish.NewGroups(step)
	}
	return a, nil
}

// record counts a batch's rows, and keeps its rejects.
func (a *Account) record(out Converted) error {
	a.Tally.add(out)
	if out.Repeated != nil {
		a.Tally.Repeated += out.Repeated()
	}
	for _, reject := range out.rejects {
		if a.Tally.FirstInTotal == "" && slices.ContainsFunc(a.mapping.totals, func(name string) bool {
			return strings.EqualFold(name, reject.Column)
		}) {
			a.Tally.FirstInTotal = describe(reject)
		}
		if err := a.reject(reject); err != nil {
			return fmt.Errorf("cannot keep a rejected row: %w", err)
		}
	}
	return nil
}

// Judge decides whether what has been read may be published.
func (a *Account) Judge() error {
	switch t := &a.Tally; {
	case a.limit.exceeded(t):
		return fmt.Errorf("%s. Rejected %d of %s read, and max_rejects is %s, so nothing was loaded",
			t.FirstReject, t.Rejected, steps.Count(t.Read, "row"), a.limit.Text)
	case t.Loaded > 0 || a.mapping.step.AllowEmpty || a.mapping.step.Incremental != nil:
		return nil
	case t.Filtered > 0:
		return fmt.Errorf("the filter left out %d of %s read and none is left, so nothing was loaded; "+
			"if that is expected, set allow_empty: true",
			t.Filtered, steps.Count(t.Read, "row"))
	case t.Rejected > 0:
		return fmt.Errorf("%s. Every row was rejected, so nothing was loaded", t.FirstReject)
	}
	return fmt.Errorf("%s has no rows, so nothing was loaded; if that is expected, set allow_empty: true",
		a.mapping.source)
}

func (a *Account) showProgress(out Converted) {
	if a.progress != nil {
		a.progress(jobs.Progress{Rows: a.Tally.Read, Bytes: out.Bytes, TotalBytes: out.TotalBytes})
	}
}

// LoadedAll counts the rows of a source that the database has copied with no rejects.
func (a *Account) LoadedAll(count int64) { a.Tally.Read, a.Tally.Loaded = count, count }

// AddSum adds what the database has summed to one of the shape's totals.
func (a *Account) AddSum(total int, sum *rows.Sum) { a.Tally.sum(total).AddSum(sum) }

// SeenEnough tells whether the load will fail, and has enough rejects to show why.
func (a *Account) SeenEnough() bool { return a.limit.seenEnough(&a.Tally) }

// Inserted is what the publisher checks the table against.
func (a *Account) Inserted() publish.Tally {
	t := &a.Tally
	inserted := publish.Tally{Loaded: t.Loaded, Spared: t.Spared, Keyless: t.Keyless, Digest: t.Digest, Groups: a.groups}
	for i := range a.mapping.totals {
		inserted.Sums = append(inserted.Sums, t.sum(i))
	}
	return inserted
}

// Report adds the counts and totals to a result. p is nil if there was no table to plan for. remarks end a sentence
// that says how many rows were loaded.
func (a *Account) Report(result *jobs.Result, p *Plan) (remarks string) {
	t := &a.Tally
	result.Rows = &jobs.RowCounts{Read: t.Read, Loaded: t.Loaded, Rejected: t.Rejected, Filtered: t.Filtered}
	if t.Rejected > 0 {
		remarks += ", and rejected " + humanize.Comma(t.Rejected)
	}
	if t.Filtered > 0 {
		remarks += ", and filtered out " + humanize.Comma(t.Filtered)
	}
	a.reportLookups(result)
	if t.Blank > 0 {
		result.Warnings = append(result.Warnings,
			fmt.Sprintf("skipped %s with nothing in any field", steps.Count(t.Blank, "row")))
	}
	if p == nil || len(p.totals) == 0 {
		return remarks
	}
	result.Totals = map[string]string{}
	for i, at := range p.totals {
		result.Totals[a.mapping.totals[i]] = t.sum(i).Text(p.columns[at].read.Type.Scale)
	}
	return remarks
}

// reportLookups adds to a result the keys that the lookups did not find.
func (a *Account) reportLookups(result *jobs.Result) {
	for i, column := range a.mapping.step.Columns {
		if column.Lookup == nil {
			continue
		}
		if result.Lookups == nil {
			result.Lookups = map[string]jobs.Misses{}
		}
		missed := *a.Tally.missed(i)
		result.Lookups[column.Name] = missed
		if missed != (jobs.Misses{}) {
			result.Warnings = append(result.Warnings, fmt.Sprintf("%s is -1 (no match) in %s, and -2 (NULL) in %s",
				column.Name, steps.Count(missed.Unmatched, "row"), steps.Count(missed.Null, "row")))
		}
	}
}
