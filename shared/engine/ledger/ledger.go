// Package ledger is the record of who did what: actors, their signed decisions, and the hash chains of entries.
package ledger

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// Entry records one change of state. Each step of a run has a chain of them, as do the run and the project.
type Entry struct {
	Format   int       `json:"format"`
	Run      string    `json:"run,omitempty"`
	Step     string    `json:"step,omitempty"`
	Sequence int       `json:"sequence"`
	At       time.Time `json:"at"`
	Actor    Actor     `json:"actor"`
	Event    string    `json:"event"`
	Attempt  int       `json:"attempt,omitempty"`
	Version  string    `json:"version,omitempty"`
	Evidence string    `json:"evidence,omitempty"`
	// Checkout is that of the files which were applied or, for an attempt, the last that was known when it began.
	Checkout Checkout `json:"checkout,omitzero"`
	// Detail is Weir's account of the change, and Note is the actor's.
	Detail string `json:"detail,omitempty"`
	Note   string `json:"note,omitempty"`
	// Next holds the actions that Detail names.
	Next []advice.Action `json:"next,omitempty"`
	// Decision is the signed form of a person's decision.
	Decision *Decision `json:"decision,omitempty"`
	// Previous is the Hash of the entry before this one in its chain.
	Previous string `json:"previous,omitempty"`
	// Hash is the SHA-256 of the entry as stored, which is without this field.
	Hash string `json:"hash,omitempty"`
}

// Chain is the end of a hash chain. It is kept in the record that the chain describes.
type Chain struct {
	Length int    `json:"length"`
	Hash   string `json:"hash,omitempty"`
}

// entryFormat is the version of a stored entry.
const entryFormat = 1

func entryKey(step string, sequence int) string { return fmt.Sprintf("%s/%08d", step, sequence) }

// Append makes an entry the end of the chain, and returns the write that stores it. That write must be in the same
// transaction as the record that holds the chain.
func (c *Chain) Append(partition string, entry Entry) (store.Write, error) {
	entry.Format = entryFormat
	entry.Sequence = c.Length + 1
	entry.Previous = c.Hash
	entry.Next = advice.Named(entry.Detail, entry.Next)
	value, err := json.Marshal(entry)
	*c = Chain{Length: entry.Sequence, Hash: proof.SHA256(value)}
	key := store.Key{Partition: partition, Sort: entryKey(entry.Step, entry.Sequence)}
	return store.Write{Key: key, If: store.Absent, Value: value}, err
}

// Read returns the entries of a partition in order of time, having checked that each chain leads unbroken to its end.
// ends has each step's chain under the step's name, and the run's or the project's own under "". Entries that were
// added after the ends were read are left out.
func Read(ctx context.Context, from store.Store, partition string, ends map[string]Chain) ([]Entry, error) {
	items, err := from.List(ctx, store.Query{Partition: partition})
	if err != nil {
		return nil, err
	}
	entries := []Entry{}
	reached := map[string]Chain{}
	for _, item := range items {
		var entry Entry
		if err := store.Unmarshal(item.Value, &entry); err != nil {
			return nil, fmt.Errorf("the state's item %s %s is damaged: %w", partition, item.Key.Sort, err)
		}
		if entry.Sequence > ends[entry.Step].Length {
			continue
		}
		before := reached[entry.Step]
		if entry.Previous != before.Hash || entry.Sequence != before.Length+1 {
			return nil, refusal.Conflictf(
				"the ledger has been altered: entry %s in %s does not follow the one before it",
				item.Key.Sort, partition)
		}
		entry.Hash = proof.SHA256(item.Value)
		reached[entry.Step] = Chain{Length: entry.Sequence, Hash: entry.Hash}
		entries = append(entries, entry)
	}
	for name, end := range ends {
		if reached[name] != end {
			return nil, refusal.Conflictf("the ledger has been altered: entry %s in %s is missing or changed",
				entryKey(name, end.Length), partition)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.At.UnixNano(), b.At.UnixNano()) })
	return entries, nil
}

// Mentions tells whether the parts of the entry that a person reads contain some text, in any case.
func (e Entry) Mentions(text string) bool {
	shown := []string{e.Run + "/" + e.Step, e.Actor.Name, e.Event, e.Detail, e.Note, e.Checkout.Commit}
	return strings.Contains(strings.ToLower(strings.Join(shown, "\n")), strings.ToLower(text))
}
