package convert

import (
	"errors"
	"fmt"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Sampler gathers the first rows of a source as they would be loaded.
type Sampler struct {
	plan    *Plan
	account *Account
	most    int
	// room is the bytes that the sample may still take.
	room   *int
	sample jobs.Sample
}

// NewSampler reads at most so many rows, and takes their size from room.
func NewSampler(account *Account, found publish.Found, target *publish.Target, most int, room *int) (*Sampler, error) {
	table := found.Table
	if table == nil {
		columns, err := account.mapping.newColumns()
		if err != nil {
			return nil, err
		}
		table = &warehouse.Table{Columns: columns}
	}
	plan, err := account.mapping.PlanFor(*table, found, target)
	if err != nil {
		return nil, err
	}
	s := &Sampler{plan: plan, account: account, most: most, room: room}
	for _, column := range plan.columns {
		s.sample.Columns = append(s.sample.Columns, column.target.Name)
	}
	return s, nil
}

// Plan is the one that the sample's converters come from.
func (s *Sampler) Plan() *Plan { return s.plan }

// Most is the number of rows to read.
func (s *Sampler) Most() int { return s.most }

// TakeBlock adds rows of a file, and tells whether it wants more.
func (s *Sampler) TakeBlock(c *FileConverter, block *formats.Block) (more bool, err error) {
	c.records.most = int64(s.most) - s.account.Tally.Read
	out := c.Convert(block, &rows.Batch{})
	if out.err != nil {
		return false, out.err
	}
	return s.take(out), nil
}

// TakeBatch adds typed rows, and tells whether it wants more.
func (s *Sampler) TakeBatch(c *BatchConverter, batch *rows.Batch) (more bool) {
	return s.take(c.Convert(batch, s.account.Tally.Read+1, nil))
}

func (s *Sampler) take(out Converted) (more bool) {
	s.account.Tally.add(out)
	*s.room -= addToSample(&s.sample, s.plan, out)
	return s.account.Tally.Read < int64(s.most) && *s.room >= 0
}

// Finish returns the sample, with the source's warnings before its own.
func (s *Sampler) Finish(warnings []string) (jobs.Sample, error) {
	if *s.room < 0 {
		return jobs.Sample{}, errors.New("the sample is too large for one answer; ask for fewer rows")
	}
	a, sample, result := s.account, s.sample, jobs.Result{Warnings: warnings}
	a.Report(&result, s.plan)
	a.mapping.hidden.Values(sample.Columns, sample.Values...)
	sample.Rows = *result.Rows
	sample.Lookups = result.Lookups
	sample.Warnings = result.Warnings
	if a.limit.exceeded(&a.Tally) {
		sample.Fails = true
		sample.Warnings = append(sample.Warnings,
			fmt.Sprintf("with max_rejects at %s, these rows would fail the load", a.limit.Text))
	}
	return sample, nil
}

// addToSample returns about how many bytes it added.
func addToSample(sample *jobs.Sample, p *Plan, out Converted) (size int) {
	for i := range out.batch.Len() {
		texts := make([]*string, len(p.columns))
		for j, v := range out.batch.Row(i) {
			if !v.Null {
				texts[j] = new(string(v.AppendText(nil, p.columns[j].target.Type)))
			}
			size += len(warehouse.Text(texts[j])) + len(`null,`)
		}
		sample.Values = append(sample.Values, texts)
	}
	for _, reject := range out.rejects {
		reject.Layout, reject.Raw = nil, nil
		size += len(reject.File) + len(reject.Value) + len(reject.Reason) + len(reject.Record)
		sample.Rejects = append(sample.Rejects, reject)
	}
	return size
}
