// Package gates turns an audit's findings into evidence, keeps the data at a gate while there is a doubt, and takes
// people's decisions there.
package gates

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
)

// Desk is where people see the gates that wait, and decide on them.
type Desk struct {
	records *state.Store
	signer  proof.Signer
	launch  func(context.Context, jobs.RunID)
}

// NewDesk returns a desk. It calls launch for each run that a decision has changed.
func NewDesk(records *state.Store, signer proof.Signer, launch func(context.Context, jobs.RunID)) *Desk {
	return &Desk{records: records, signer: signer, launch: launch}
}
