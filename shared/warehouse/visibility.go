package warehouse

import (
	"context"
	"errors"
)

// TransactionLister is a Database that shows any user which transactions are open.
type TransactionLister interface {
	// Transactions names the open transactions of other sessions, or only those that have begun to write. A transaction
	// may have several names, and keeps each until it ends.
	Transactions(ctx context.Context, onlyWriters bool) (map[string]bool, error)
}

// DirtyReader is a Database that can show rows before they are committed.
type DirtyReader interface {
	// ReadUncommitted is Read with no snapshot. It takes no locks on rows.
	ReadUncommitted(ctx context.Context, work func(Reader) error) error
}

// ErrRowSecurity is wrapped by the error of a query that had to see every row, and met a policy.
var ErrRowSecurity = errors.New("row-level security may hide rows")

// RowSecurer is a Database that can refuse a query to which row-level security applies, in a table, view or function.
type RowSecurer interface {
	// Unfiltered gives the same database, whose Extract fails with ErrRowSecurity. Do not close it.
	Unfiltered() Database
	// RunUnfiltered does the same for the statements that work runs in one of the database's transactions.
	RunUnfiltered(ctx context.Context, tx Tx, work func() error) error
}
