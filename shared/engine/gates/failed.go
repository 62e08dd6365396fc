package gates

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/spec"
)

// FailedBefore names the tests that have held an audit in its run, and that are defined outside the project, by the
// digest of each one's definition. As with a guard, an approval leaves only those of its own attempt.
func FailedBefore(ctx context.Context, records *state.Store, w *state.Work) (map[string]string, error) {
	if len(w.Record.BlockedUnder) == 0 {
		return nil, nil
	}
	attempts, err := records.AllAttempts(ctx, w.ID, w.Record.Latest)
	if err != nil {
		return nil, err
	}
	failed := map[string]string{}
	for _, attempt := range slices.Backward(attempts) {
		if attempt.Evidence == "" {
			continue
		}
		evidence, err := ReadFrozen(ctx, records, attempt.Evidence)
		if err != nil {
			return nil, err
		}
		for _, check := range evidence.Checks {
			if check.Definition != "" && check.Severity != spec.SeverityWarn {
				failed[check.Definition] = check.Name
			}
		}
		if attempt.Decision != nil && attempt.Decision.Choice == ledger.ChoiceApprove {
			break
		}
	}
	return failed, nil
}
