package definitions

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
)

// eventCheckout is the ledger's event for a folder that has changed in git while the version has not.
const eventCheckout = "checkout changed"

// NoteCheckout records the state in git of the project's folder, unless that is known already. It makes no version,
// so that no machine is published and no gate reopened for it.
func (l *Library) NoteCheckout(ctx context.Context, actor ledger.Actor, checkout ledger.Checkout) error {
	return state.RetryConflicts(func() error {
		head, err := l.records.Head(ctx)
		if err != nil || head.Version == "" || head.Checkout == checkout {
			return err
		}
		head.Checkout = checkout
		entry := ledger.Entry{Actor: actor, Event: eventCheckout, Version: head.Version, Checkout: checkout}
		if checkout.Commit == "" {
			entry.Detail = "git tells nothing of the folder"
		}
		var c state.Change
		c.PutHead(head, entry)
		return l.records.Commit(ctx, &c)
	})
}
