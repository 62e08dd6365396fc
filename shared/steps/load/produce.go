package load

import (
	"context"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Producer makes the rows of a step that is not itself a load, and has them published like a load's.
type Producer interface {
	publish.Memory
	// Prepare does the work that needs no lock. The columns that it returns are for db. afresh is set if rows that were
	// produced before are missing from the table, or are about to be.
	Prepare(ctx context.Context, db warehouse.Database, afresh bool) ([]warehouse.Column, error)
	// Rows is given the table, or nil if that is missing. It may still have the rows that these are to replace.
	Rows(ctx context.Context, tx warehouse.Tx, table *warehouse.Table) (warehouse.Batches, error)
	// Report replaces what a load would say of the rows.
	Report(report *publish.Report) error
}

// Produce is Run with a producer for a source.
func Produce(ctx context.Context, site steps.Site, job engine.Job, producer Producer) (engine.Result, error) {
	l := newLoad(site, job)
	l.producer = producer
	return l.attempt(ctx, producer)
}

// producedRows are those of a producer, which pass through an extraction so that they are converted like any others.
type producedRows struct {
	streamed
	origin *produced
}

// produced stands in for the database of that extraction.
type produced struct {
	warehouse.Database
	batches warehouse.Batches
}

func (p *produced) Extract(_ context.Context, _ string, work func(warehouse.Batches) error) error {
	return work(p.batches)
}

func (l *load) runProducer(ctx context.Context) (engine.Result, error) {
	columns, err := l.producer.Prepare(ctx, l.db, l.found.Missing || l.receipt.Redo)
	if err != nil {
		return engine.Result{}, err
	}
	origin := &produced{}
	e := &extraction{load: l, origin: origin, theirs: l.dialect, selected: columns}
	l.extraction, l.from = e, "the result"
	for i, column := range columns {
		l.wanted, e.places = append(l.wanted, wanted{Name: column.Name}), append(e.places, i)
	}
	if err := e.chooseTypes(ctx, false); err != nil {
		return engine.Result{}, err
	}
	return l.target.Deliver(ctx, &producedRows{streamed{fitted{load: l}}, origin})
}

func (p *producedRows) Open(ctx context.Context, tx warehouse.Tx, table *warehouse.Table) (_ []warehouse.Column, err error) {
	if p.origin.batches, err = p.producer.Rows(ctx, tx, table); err != nil {
		return nil, err
	}
	return p.streamed.Open(ctx, tx, table)
}

func (p *producedRows) Report() (publish.Report, error) {
	report, err := p.streamed.Report()
	if err == nil {
		err = p.producer.Report(&report)
	}
	return report, err
}
