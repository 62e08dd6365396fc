package definitions

import (
	"context"
	"errors"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/spec/decode"
)

// Relist applies the newest version's own files again, which makes a version if the databases now name other steps. If
// the files no longer resolve, the version stays, and its runs report how the tables differ from it.
func (l *Library) Relist(ctx context.Context) error {
	return state.RetryConflicts(func() error {
		u, err := l.beginUpdate(ctx)
		if err != nil {
			return err
		}
		u.next, err = l.newVersion(ctx, u.last.Files, u.last.Env)
		if _, invalid := errors.AsType[decode.Problems](err); invalid {
			return nil
		} else if err != nil {
			return err
		}
		u.entry = ledger.Entry{
			Actor: ledger.Weir, Event: eventApplied, Checkout: u.head.Checkout,
			Note: "The same files, for the tables that their sources have now",
		}
		_, err = l.finishUpdate(ctx, u, false)
		return err
	})
}
