package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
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
	// Detail is Weir's account of the change, and Note is the actor's.
	Detail string `json:"detail,omitempty"`
	Note   string `json:"note,omitempty"`
	// Decision is the signed form of a person's decision.
	Decision *Decision `json:"decision,omitempty"`
	// Previous is the Hash of the entry before this one in its chain.
	Previous string `json:"previous,omitempty"`
	// Hash is the SHA-256 of the entry as stored, which is without this field.
	Hash string `json:"hash,omitempty"`
}

// chain is the end of a hash chain. It is kept in the record that the chain describes.
type chain struct {
	Length int    `json:"length"`
	Hash   string `json:"hash,omitempty"`
}

func (c *change) link(partition string, end *chain, entry Entry) {
	entry.Format, entry.At, entry.Sequence, entry.Previous = format, now(), end.Length+1, end.Hash
	value := c.encode(entry)
	*end = chain{Length: entry.Sequence, Hash: digestOf(value)}
	key := store.Key{Partition: partition, Sort: entry.Step + "/" + sortable(entry.Sequence)}
	c.writes = append(c.writes, store.Write{Key: key, If: store.Absent, Value: value})
}

func digestOf(value []byte) string {
	sum := sha256.Sum256(value)
	return hex.EncodeToString(sum[:])
}

// Ledger returns a run's entries in order of time, having checked that every chain is whole.
func (e *Engine) Ledger(ctx context.Context, id jobs.RunID) ([]Entry, error) {
	v, err := e.viewAlone(ctx, id)
	if err != nil {
		return nil, err
	}
	return e.readLedger(ctx, v)
}

func (e *Engine) readLedger(ctx context.Context, v *view) ([]Entry, error) {
	ends := map[string]chain{"": v.run.Ledger}
	for name, step := range v.steps {
		ends[name] = step.Ledger
	}
	return e.readChains(ctx, ledgerPartition(v.run.ID), ends)
}

// ProjectLedger is like Ledger, for the versions applied and the tokens created.
func (e *Engine) ProjectLedger(ctx context.Context) ([]Entry, error) {
	head, err := e.head(ctx)
	if err != nil {
		return nil, err
	}
	return e.readChains(ctx, projectLedger, map[string]chain{"": head.Ledger})
}

// readChains leaves out entries added since ends were read.
func (e *Engine) readChains(ctx context.Context, partition string, ends map[string]chain) ([]Entry, error) {
	items, err := e.options.Store.List(ctx, store.Query{Partition: partition})
	if err != nil {
		return nil, err
	}
	entries := []Entry{}
	reached := map[string]chain{}
	for _, item := range items {
		var entry Entry
		if err := decode(item, &entry); err != nil {
			return nil, err
		}
		if entry.Sequence > ends[entry.Step].Length {
			continue
		}
		if before := reached[entry.Step]; entry.Previous != before.Hash || entry.Sequence != before.Length+1 {
			return nil, refuse(Conflict, "the ledger has been altered: entry %s in %s does not follow the one before it", item.Key.Sort, partition)
		}
		entry.Hash = digestOf(item.Value)
		reached[entry.Step] = chain{Length: entry.Sequence, Hash: entry.Hash}
		entries = append(entries, entry)
	}
	for name, end := range ends {
		if reached[name] != end {
			return nil, refuse(Conflict, "the ledger has been altered: entry %s/%s in %s is missing or changed", name, sortable(end.Length), partition)
		}
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return cmp.Compare(a.At.UnixNano(), b.At.UnixNano()) })
	return entries, nil
}
