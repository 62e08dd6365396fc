package state

import (
	"context"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/sight"
)

// ReadLedger reads the entries of a run and its steps, and checks each record's chain. The view must have all the
// steps.
func (s *Store) ReadLedger(ctx context.Context, v *View) ([]ledger.Entry, error) {
	ends := map[string]ledger.Chain{"": v.Run.Ledger}
	for name, step := range v.steps {
		ends[name] = step.Ledger
	}
	entries, err := ledger.Read(ctx, s.items, LedgerPartition(v.Run.ID), ends)
	for i := range entries {
		limit(sight.Of(ctx), &entries[i])
	}
	return entries, err
}

// ProjectLedger is like ReadLedger, for the versions applied and the tokens created.
func (s *Store) ProjectLedger(ctx context.Context) ([]ledger.Entry, error) {
	head, err := s.Head(ctx)
	if err != nil {
		return nil, err
	}
	return ledger.Read(ctx, s.items, projectLedger, map[string]ledger.Chain{"": head.Ledger})
}
