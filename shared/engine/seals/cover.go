package seals

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/parallel"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
)

// cover is what a seal covers. It is kept with the evidence, under its digest, since a record could not hold it.
type cover struct {
	digest string

	Format int `json:"format"`
	// Runs has each after those that it needed, and so ends with the one that the auditor named.
	Runs []jobs.Pass `json:"runs"`
	// Slices are in order of table.
	Slices []jobs.Slice `json:"slices"`
	Seal   jobs.Seal    `json:"seal"`
}

func coverBlob(digest string) string { return "evidence/seal-" + digest + ".json" }

// coverOf lists the rows of some runs, the last of which is to be sealed.
func coverOf(runs []*state.View) cover {
	c := cover{
		Format: state.Format,
		Seal:   jobs.Seal{Run: runs[len(runs)-1].Run.ID.String(), Ends: map[string]time.Time{}},
	}
	for _, v := range runs {
		c.Runs = append(c.Runs, v.Run.CurrentPass())
		c.Slices = append(c.Slices, v.Slices()...)
		if group := v.Run.ID.Group; v.Run.Ends.After(c.Seal.Ends[group]) {
			c.Seal.Ends[group] = v.Run.Ends
		}
	}
	for i, slice := range c.Slices {
		if slice.Foreign {
			c.Slices[i].Uncovered = "no step writes the table, and the audit has no where for its cycle"
		}
	}
	jobs.SortByTable(c.Slices)
	return c
}

// store keeps the cover, and gives it its digest.
func (c *cover) store(ctx context.Context, records *state.Store) error {
	encoded, err := json.Marshal(c)
	if err != nil {
		return err
	}
	c.digest = proof.SHA256(encoded)
	return records.Blobs.Put(ctx, coverBlob(c.digest), encoded)
}

func readCover(ctx context.Context, records *state.Store, digest string) (cover, error) {
	name := coverBlob(digest)
	encoded, err := records.ReadBlob(ctx, name)
	if err != nil {
		return cover{}, fmt.Errorf("cannot read what the seal covers: %w", err)
	}
	if proof.SHA256(encoded) != digest {
		return cover{}, refusal.Conflictf("%s has been altered: it no longer matches its digest", name)
	}
	c := cover{digest: digest}
	err = state.DecodeVersioned(encoded, name, state.Format, &c)
	return c, err
}

// tableAt returns a slice, and those of the same table that follow it.
func (c *cover) tableAt(first int) []jobs.Slice {
	end := first + 1
	for end < len(c.Slices) && c.Slices[end].SameTable(c.Slices[first]) {
		end++
	}
	return c.Slices[first:end]
}

// tableOf names the table that some slices are of.
func tableOf(ofTable []jobs.Slice) string { return ofTable[0].Connection + ":" + ofTable[0].Table }

// withNeeded reads a run and all that it was built on, directly or not. Each comes after those that it needed.
func withNeeded(ctx context.Context, records *state.Store, id jobs.RunID) ([]*state.View, error) {
	byName := map[string]*state.View{}
	for unread := []string{id.String()}; len(unread) > 0; {
		views, err := parallel.Map(unread, func(name string) (*state.View, error) {
			run, _ := jobs.ParseID(name) // it was written from a RunID
			return records.View(ctx, run.RunID)
		})
		if err != nil {
			return nil, err
		}
		needed := map[string]int{}
		for _, v := range views {
			byName[v.Run.ID.String()] = v
			maps.Copy(needed, v.Run.Built)
		}
		unread = slices.DeleteFunc(slices.Collect(maps.Keys(needed)), func(name string) bool {
			return byName[name] != nil
		})
	}
	var ordered []*state.View
	var add func(name string)
	add = func(name string) {
		v := byName[name]
		if v == nil {
			return
		}
		delete(byName, name)
		for _, needed := range slices.Sorted(maps.Keys(v.Run.Built)) {
			add(needed)
		}
		ordered = append(ordered, v)
	}
	add(id.String())
	return ordered, nil
}
