package load

import (
	"context"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/extract"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// Producer makes the rows of a step that is not itself a load, and has them published like a load's.
type Producer interface {
	// Prepare does the work that needs no lock. db is the database that the rows go to. afresh is set if rows that were
	// produced before are missing from the table, or are about to be.
	Prepare(ctx context.Context, db warehouse.Database, afresh bool) error
	// Rows is given the table, or nil if that is missing. It may still have the rows that these are to replace.
	// The batches have types for the target's database.
	Rows(ctx context.Context, tx warehouse.Tx, table *warehouse.Table) (warehouse.Batches, error)
	// Report replaces what a load would say of the rows.
	Report(report *publish.Report) error
}

// Produce is Run with a producer for a source.
func Produce(
	ctx context.Context, site steps.Site, job jobs.Job, producer Producer, memory publish.Memory,
) (jobs.Result, error) {
	return attempt(ctx, site, job, memory, func(target *publish.Target) (route, error) {
		return producedRoute{producer, convert.NewMapping(job, producedName, target)}, nil
	})
}

// producedName is what messages call a producer's rows.
const producedName = "the result"

// producedRoute takes a producer's batches.
type producedRoute struct {
	producer Producer
	mapping  *convert.Mapping
}

func (r producedRoute) Mapping() *convert.Mapping { return r.mapping }

func (r producedRoute) Report() (jobs.Result, extracts.Memo) {
	return jobs.Result{Source: producedName}, extracts.Memo{}
}

func (r producedRoute) deliver(ctx context.Context, rows *conversion, receipt *receipts.Receipt) (jobs.Result, error) {
	if err := rows.findTable(ctx); err != nil {
		return jobs.Result{}, err
	}
	if err := r.producer.Prepare(ctx, rows.target.Database(), rows.found.Missing || receipt.Redo); err != nil {
		return jobs.Result{}, err
	}
	return rows.target.Deliver(ctx, &producedRows{streamedRows{conversion: rows}, r.producer})
}

// producedRows are streamed from the batches that the producer gives once the table is locked.
type producedRows struct {
	streamedRows
	producer Producer
}

func (p *producedRows) Open(ctx context.Context, tx warehouse.Tx, table *warehouse.Table) ([]warehouse.Column, error) {
	batches, err := p.producer.Rows(ctx, tx, table)
	if err != nil {
		return nil, err
	}
	p.from = extract.FromBatches(producedName, batches, p.source.Mapping(), tx.Dialect())
	return p.streamedRows.Open(ctx, tx, table)
}

func (p *producedRows) Report() (publish.Report, error) {
	report, err := p.streamedRows.Report()
	if err == nil {
		err = p.producer.Report(&report)
	}
	return report, err
}
