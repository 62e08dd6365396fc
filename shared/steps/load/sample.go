package load

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Sample cleanses the first rows of a load's source, and only reads from the databases. It takes the size of what it
// returns from room, and fails when that is used up.
func Sample(ctx context.Context, site steps.Site, job engine.Job, most int, room *int) (sample engine.Sample, err error) {
	l := newLoad(site, job)
	if l.From.InDatabase() && !l.extracts() {
		return engine.Sample{Skipped: "it copies within one database, so it has no cleansing"}, nil
	}
	defer l.source.close()
	p, err := l.planSample(ctx, site)
	if err != nil {
		return sample, err
	}
	for _, column := range p.columns {
		sample.Columns = append(sample.Columns, column.target.Name)
	}
	take := func(out converted) bool {
		l.tally.add(out)
		*room -= addToSample(&sample, p, out)
		return l.tally.Read < int64(most) && *room >= 0
	}
	if l.extraction != nil {
		err = l.extraction.sample(ctx, p, most, take)
	} else {
		err = l.sampleFiles(ctx, p, most, take)
	}
	if err != nil {
		return sample, err
	}
	if *room < 0 {
		return engine.Sample{}, errors.New("the sample is too large for one answer; ask for fewer rows")
	}
	result, _ := l.result(p)
	sample.Rows, sample.Lookups, sample.Warnings = *result.Rows, result.Lookups, result.Warnings
	if l.limit.exceeded(&l.tally) {
		sample.Warnings = append(sample.Warnings, fmt.Sprintf("with max_rejects at %s, these rows would fail the load", l.limit.Text))
	}
	return sample, nil
}

// sampleFiles gives take each block, for as long as it returns true.
func (l *load) sampleFiles(ctx context.Context, p *plan, most int, take func(converted) bool) (err error) {
	var c *converter
	for {
		if err := l.source.open(ctx); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if c == nil {
			if c, err = l.converterFor(p); err != nil {
				return err
			}
		}
		block, err := l.source.next(nil)
		if errors.Is(err, io.EOF) {
			c = nil
			continue
		} else if err != nil {
			return err
		}
		c.most = int64(most) - l.tally.Read
		if out := c.convert(block, &rows.Batch{}); out.err != nil || !take(out) {
			return out.err
		}
	}
}

// sample is sampleFiles for an extraction. It pays no heed to a watermark.
func (e *extraction) sample(ctx context.Context, p *plan, most int, take func(converted) bool) error {
	c, err := e.converter(p)
	if err != nil {
		return err
	}
	err = e.scan(ctx, e.theirs.Limit(e.selectWhere(), most), func(batch *rows.Batch) error {
		if !take(c.convertRows(batch, e.tally.Read+1)) {
			return errEnough
		}
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// planSample fits the load to its table, or to the one that it would create.
func (l *load) planSample(ctx context.Context, site steps.Site) (*plan, error) {
	if err := l.openTarget(ctx, nil); err != nil {
		return nil, err
	}
	if err := l.readSource(ctx); err != nil {
		return nil, err
	}
	err := l.db.Read(ctx, func(reader warehouse.Reader) (err error) {
		l.found, err = l.target.Describe(ctx, reader)
		return err
	})
	target := l.found.Table
	if err == nil {
		err = l.openSample(ctx, site, target)
	}
	if err == nil && target == nil {
		target = &warehouse.Table{}
		target.Columns, err = l.newColumns(l.sources)
	}
	if err != nil {
		return nil, err
	}
	return l.planFor(*target)
}

func (l *load) openSample(ctx context.Context, site steps.Site, target *warehouse.Table) error {
	if e := l.extraction; e != nil {
		if err := e.findColumns(ctx); err != nil {
			return err
		}
		return e.prepare(ctx, target)
	}
	if err := l.prepareFiles(ctx, site, target); err != nil {
		return err
	}
	if err := l.source.list(ctx, l.job, l.from, nil); err != nil {
		return err
	}
	return l.chooseColumns(ctx, target)
}

// addToSample returns about how many bytes it added.
func addToSample(sample *engine.Sample, p *plan, out converted) (size int) {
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
