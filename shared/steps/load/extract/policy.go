package extract

import (
	"errors"
	"fmt"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// NeedsEveryRow tells whether a load must fail where row-level security applies to its source. Such a load takes a
// hidden row for one that is gone.
func NeedsEveryRow(step *loadspec.Load) bool {
	return (step.DeletesMissing() || step.Mode == spec.Replace) && !step.From.RowSecurity
}

// ExplainPolicy adds what to do, if row-level security is why a source could not be read.
func ExplainPolicy(err error) error {
	if !errors.Is(err, warehouse.ErrRowSecurity) {
		return err
	}
	return fmt.Errorf("%w. This load would delete the hidden rows from its target. "+
		"Read as a role that sees every row, "+
		"or set row_security: true in from if the policy is expected", err)
}
