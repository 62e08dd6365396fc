package steps

import (
	"context"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Held is the work of a step whose rows wait for an audit. It is done within someone else's transaction, which may then
// be rolled back, as often as anyone needs to see the tables as they would be.
type Held interface {
	// Database is the one in which the work is done.
	Database() warehouse.Database
	// Locks names those that the transaction must have taken before Prepare.
	Locks() []string
	// Prepare changes no row. Where DDL commits, it must come before any work in the transaction is applied.
	Prepare(ctx context.Context, tx warehouse.Tx) error
	// Apply does the work, with its receipt, unless the receipt shows that it has been published already.
	Apply(ctx context.Context, sampled bool) (Applied, error)
	// Tidy is called once the transaction has committed.
	Tidy(ctx context.Context, result *jobs.Result)
}

// Applied is what held work did.
type Applied struct {
	// Result is the step's, should the transaction commit.
	Result jobs.Result
	// Sample, if it was asked for, has a merge's first changes. Columns gives the order of their values.
	Sample  []jobs.RowChange
	Columns []string
	// Unfilled names the columns of a load's table that may get other values the next time.
	Unfilled []string
	// Altered says how a load has changed the columns of its table.
	Altered []string
	// Computed gives, for each column that an update set, the names in the SQL of its values.
	Computed map[string][]string
}

// Published gives the Held of a step's result, as it is put in its receipt.
func Published(job jobs.Job, change jobs.TableChange) *jobs.Hold {
	return &jobs.Hold{By: job.HeldBy, Published: time.Now().UTC().Truncate(time.Microsecond), TableChange: change}
}
