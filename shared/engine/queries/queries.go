// Package queries answers what the terminal and the console show of runs, steps and results. It changes nothing.
package queries

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/workers"
	"github.com/weir-etl/weir/shared/jobs"
)

// Linker knows where an orchestrator shows its executions.
type Linker interface {
	// Link is a web address at which to watch the pass, or empty.
	Link(pass jobs.Pass, machine string) string
}

// Reader answers questions about runs, steps and results from what is stored.
type Reader struct {
	records      *state.Store
	admission    *admission.Controller
	logs         *logs.Reader
	orchestrator Linker
}

// New returns a reader of a store. The controller tells it what each step waits for in other runs.
func New(records *state.Store, controller *admission.Controller, linker Linker) *Reader {
	return &Reader{records: records, admission: controller, logs: logs.NewReader(records), orchestrator: linker}
}

// Workers lists the workers that have not signed off.
func (r *Reader) Workers(ctx context.Context) ([]workers.Worker, error) {
	return workers.List(ctx, r.records)
}

// OpenRuns lists the runs whose pass has not ended.
func (r *Reader) OpenRuns(ctx context.Context) ([]jobs.RunID, error) {
	return r.records.OpenRuns(ctx)
}

// ProjectLedger returns the entries that belong to no run, such as versions applied and tokens created, having
// checked that their chain is whole.
func (r *Reader) ProjectLedger(ctx context.Context) ([]ledger.Entry, error) {
	return r.records.ProjectLedger(ctx)
}
