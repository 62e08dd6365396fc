package state

import "context"

// A dry run of an apply leaves its version in memory. On one machine, the dry run of an operation can then take that
// version for the newest, and so show what the operation would do with files that have not been applied.

type supposedKey struct{}

// TryOut remembers the version of an apply's dry run, in place of the one before.
func (s *Store) TryOut(tried *Version) { s.tried.Store(tried) }

// Supposing gives a context in which the version that was tried out counts as the newest, if it has this id.
// Nothing may be stored under that context.
func (s *Store) Supposing(ctx context.Context, id string) context.Context {
	tried := s.tried.Load()
	if tried == nil || tried.ID != id {
		return ctx
	}
	return context.WithValue(ctx, supposedKey{}, tried)
}

// supposed is nil outside such a context.
func supposed(ctx context.Context) *Version {
	tried, _ := ctx.Value(supposedKey{}).(*Version)
	return tried
}
