package exceptions

import (
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/seals"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// History is all that is recorded of one run, with its ledger and its evidence checked against their hashes.
type History struct {
	*state.View
	seals.History
	Entries []ledger.Entry
	// Tries has each step's attempts, the oldest first.
	Tries map[string][]state.Attempt
	// Evidence has, by digest, that of each latest attempt and of each approval.
	Evidence map[string]gates.FrozenEvidence
}

// Read reads the history of a run, even of one that was deleted.
func Read(ctx context.Context, records *state.Store, id jobs.RunID) (*History, error) {
	v, err := records.View(ctx, id)
	if err != nil {
		return nil, err
	}
	h := &History{View: v, Tries: map[string][]state.Attempt{}, Evidence: map[string]gates.FrozenEvidence{}}
	if h.Entries, err = records.ReadLedger(ctx, v); err != nil {
		return nil, err
	}
	if h.History, err = seals.HistoryOf(ctx, records, v); err != nil {
		return nil, err
	}
	var digests []string
	for _, name := range v.Recorded() {
		latest := v.Step(name).Latest
		if h.Tries[name], err = records.AllAttempts(ctx, id.Step(name), latest); err != nil {
			return nil, err
		}
		digests = append(digests, latest.Evidence)
	}
	for _, entry := range h.Entries {
		if entry.Decision != nil && entry.Decision.Choice == ledger.ChoiceApprove {
			digests = append(digests, entry.Decision.Evidence)
		}
	}
	for _, digest := range digests {
		if _, read := h.Evidence[digest]; read || digest == "" {
			continue
		}
		if h.Evidence[digest], err = gates.ReadFrozen(ctx, records, digest); err != nil {
			return nil, err
		}
	}
	return h, nil
}

// ShownStatus is the run's status as people are told it.
func (h *History) ShownStatus() state.Status {
	if h.Run.ClosedBy(ledger.ChoiceDelete) {
		return state.Deleted
	}
	return h.Status()
}

// Needs names the runs that this one was built on directly, in order.
func (h *History) Needs() []string { return slices.Sorted(maps.Keys(h.Run.Built)) }

// Lineage has, by name, the histories of a run and of every run that it needed, however indirectly.
type Lineage map[string]*History

// ReadLineage reads each of those runs once.
func ReadLineage(ctx context.Context, records *state.Store, id jobs.RunID) (Lineage, error) {
	lineage := Lineage{}
	for unread := []string{id.String()}; len(unread) > 0; {
		found, err := parallel.Map(unread, func(name string) (*History, error) {
			id, _ := jobs.ParseID(name) // it was written from a RunID
			return Read(ctx, records, id.RunID)
		})
		if err != nil {
			return nil, err
		}
		var needed []string
		for i, h := range found {
			lineage[unread[i]] = h
			needed = append(needed, h.Needs()...)
		}
		slices.Sort(needed)
		unread = slices.DeleteFunc(slices.Compact(needed), func(name string) bool { return lineage[name] != nil })
	}
	return lineage, nil
}

// From lists one of the runs, and then all that it needed, each once.
func (l Lineage) From(run string) []*History {
	all := []*History{l[run]}
	listed := map[string]bool{run: true}
	for i := 0; i < len(all); i++ {
		for _, name := range all[i].Needs() {
			if !listed[name] {
				listed[name] = true
				all = append(all, l[name])
			}
		}
	}
	return all
}

// Exceptions lists those of one of the runs, and then those of all that it needed.
func (l Lineage) Exceptions(run string) []Exception {
	all := []Exception{}
	for _, h := range l.From(run) {
		all = append(all, h.Exceptions()...)
	}
	return all
}
