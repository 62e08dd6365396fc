package workers

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Offer is a step that was ready for a worker when it was last looked at.
type Offer struct {
	state.Stored
	Step  jobs.StepID `json:"step"`
	Since time.Time   `json:"since"`
	// Alerted is set once the lack of a worker has raised an alert.
	Alerted bool `json:"alerted,omitempty"`
	// Discard, if set, is an attempt whose held rows the worker is to drop, in place of running the step.
	Discard int `json:"discard,omitempty"`
}

// key keeps an offer to discard apart from an offer to run the same step.
func (o Offer) key(host string) store.Key {
	key := store.Key{Partition: offerPartition(host), Sort: o.Step.String()}
	if o.Discard > 0 {
		key.Sort = "~" + key.Sort
	}
	return key
}

// OfferReady offers each of the run's steps that waits for a worker to the workers of its host.
func OfferReady(ctx context.Context, records *state.Store, v *state.View) error {
	for _, name := range v.StepsThatAre(state.StepStuck, state.StepQueued) {
		if !v.AwaitsWorker(name) {
			continue
		}
		offer := Offer{Step: v.Run.ID.Step(name), Since: state.Now()}
		key := offer.key(v.Graph.Step(name).Host)
		if err := records.Get(ctx, key, &offer); err != nil {
			return err
		}
		if offer.Exists() {
			continue
		}
		var c state.Change
		c.Put(key, store.Any, offer)
		if err := records.Commit(ctx, &c); err != nil {
			return err
		}
	}
	return nil
}

// offerPartition lists the steps that may be ready for a host's workers.
func offerPartition(host string) string { return "offers/" + host }

// OffersFor lists what waits for a host's workers, the oldest first.
func OffersFor(ctx context.Context, records *state.Store, host string) ([]Offer, error) {
	offers, err := state.List[Offer](ctx, records, store.Query{Partition: offerPartition(host)})
	slices.SortFunc(offers, func(a, b Offer) int { return a.Since.Compare(b.Since) })
	return offers, err
}

// Withdraw removes an offer, unless it has been made again since it was read.
func Withdraw(ctx context.Context, records *state.Store, host string, offer Offer) error {
	return records.Remove(ctx, offer.key(host), offer.Revision())
}

// OfferDiscard asks a host's workers to drop the rows that an attempt holds.
func OfferDiscard(ctx context.Context, records *state.Store, host string, id jobs.StepID, attempt int) error {
	var c state.Change
	offer := Offer{Step: id, Since: state.Now(), Discard: attempt}
	c.Put(offer.key(host), store.Any, offer)
	return records.Commit(ctx, &c)
}
