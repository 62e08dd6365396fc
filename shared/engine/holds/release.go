// Package holds keeps the books on held rows: it notes when an audit has published them, and drops those that their
// run has no more use for.
package holds

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/lifecycle"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/spec"
)

// Keeper follows held rows to their end.
type Keeper struct {
	records *state.Store
	runner  jobs.StepRunner
	outbox  *outbox.Outbox
}

// New returns a keeper, which has the runner drop rows.
func New(records *state.Store, runner jobs.StepRunner, alerts *outbox.Outbox) *Keeper {
	return &Keeper{records: records, runner: runner, outbox: alerts}
}

// RecordRelease notes, in the records of the held steps, what an attempt has done with their rows. It comes before the
// attempt's own end is stored, so that after a crash the next one notes the rest. uncertain is set if the attempt was
// cut short, and may have published more than it says.
func (k *Keeper) RecordRelease(ctx context.Context, w *state.Work, release *jobs.Release, uncertain bool) error {
	release = cmp.Or(release, &jobs.Release{})
	names := slices.Sorted(maps.Keys(release.Published))
	if release.Refused != "" {
		names = append(names, release.Refused)
	}
	if uncertain {
		names = append(names, w.Graph.PublishedBy(w.ID.Name)...)
	}
	if len(names) == 0 {
		return nil
	}
	v, err := k.records.ViewOfRun(ctx, w.ID.RunID)
	if err != nil {
		return err
	}
	for _, name := range names {
		if err := k.recordReleaseOf(ctx, v, name, release, w.ID.Name); err != nil {
			return err
		}
	}
	return nil
}

// recordReleaseOf notes that one held step's rows were published by an audit, were refused, or may have been published.
func (k *Keeper) recordReleaseOf(
	ctx context.Context, v *state.View, name string, release *jobs.Release, audit string,
) error {
	record, err := k.records.ReadStep(ctx, v.Run.ID.Step(name))
	if err != nil || !record.Latest.Holds() {
		return err
	}
	v.SetStep(name, record)
	held, err := k.records.LatestWork(ctx, v, name)
	if err != nil {
		return err
	}
	var c state.Change
	switch result, published := release.Published[name]; {
	case published:
		notePublished(held, &c, result, audit)
	case name == release.Refused:
		noteDiscarded(held, &c, "they could not be published")
	default:
		record.Unsettled = true
		c.PutStep(held.ID, record)
	}
	if err := k.records.Commit(ctx, &c); err != nil {
		return err
	}
	if c.HasAlerts() {
		k.records.LeaveToTick(ctx, v.Run.ID, k.outbox.Send(ctx, state.Now()))
	}
	return nil
}

func notePublished(w *state.Work, c *state.Change, result jobs.Result, by string) {
	step, attempt := w.Record, &w.Record.Latest
	// The attempt may have warnings that the engine added.
	for _, warning := range attempt.Warnings {
		result.Warnings = lists.AppendNew(result.Warnings, warning)
	}
	attempt.Result = result
	step.NotePublished(true)
	entry := attempt.Entry("published")
	entry.Detail = "by " + by + ": " + entry.Detail
	c.LogResult(w)
	c.PutStep(w.ID, step, append([]ledger.Entry{entry}, AlertOfHits(w, c)...)...)
	c.Remove(holdingKey(w.ID))
}

// NoteUnrecordedRelease comes before a held attempt is replaced. If its audit's process has died, only the receipt can
// tell whether the rows were published.
func NoteUnrecordedRelease(ctx context.Context, records *state.Store, v *state.View, name string) error {
	step := v.Step(name)
	if !step.Latest.Holds() {
		return nil
	}
	publisher := step.Latest.Held.By[len(step.Latest.Held.By)-1]
	err := records.FillStep(ctx, v, publisher)
	step.Unsettled = step.Unsettled || v.Step(publisher).Lease != nil
	return err
}

// AlertOfHits raises the alert of a match that has found new hits, once they are published.
func AlertOfHits(w *state.Work, c *state.Change) []ledger.Entry {
	attempt := w.Record.Latest
	found := attempt.Match != nil && attempt.Match.New > 0
	if !found || !w.Definition.AlertsOnHits() || w.Record.State() != lifecycle.Succeeded {
		return nil
	}
	return []ledger.Entry{outbox.AddAboutAttempt(w, c, spec.AlertHits, state.Clip(attempt.Summary))}
}

// heldUntil parts a held step's own summary from the names of the audits that it waits for.
const heldUntil = "; held until "

// Awaited is the end of the summary of a step whose rows are held.
func Awaited(h *jobs.Hold) string {
	if len(h.By) == 1 {
		return heldUntil + h.By[0] + " passes"
	}
	return heldUntil + lists.Some(h.By) + " pass"
}
