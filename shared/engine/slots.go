package engine

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// slot lists the steps that have taken something in the transaction that claimed them. A step holds it for as long as
// that lease lives, so nothing has to give it back, and a crash leaks nothing.
type slot struct {
	stored
	Shard   int      `json:"shard"`
	Holders []holder `json:"holders"`

	name string
	// touchOnly slots are written without the step, only to spoil other claims.
	touchOnly bool
}

type holder struct {
	Step  jobs.StepID `json:"step"`
	Lease string      `json:"lease"`
}

// fenceShards spreads the claims of one run's steps, which would otherwise all contend for their group's fence.
const fenceShards = 8

func (s *slot) key() store.Key {
	return store.Key{Partition: "slots/" + s.name, Sort: sortable(s.Shard)}
}

// prunedPerClaim is how many holders of its shard a claim looks at, to drop those that have ended. It adds only one, so
// a shard stays short, and a claim costs the same however many steps are running.
const prunedPerClaim = 2

// readSlots returns a slot's shards. Of the holders that matter, it keeps those that are still running, and puts them last.
func (s *survey) readSlots(ctx context.Context, v *view, name string, shards int, matters func(shard, place int, h holder) bool) ([]*slot, error) {
	if s.slots[name] == nil {
		found, err := list[slot](ctx, s.Engine, store.Query{Partition: "slots/" + name})
		if err != nil {
			return nil, err
		}
		for shard := range shards {
			s.slots[name] = append(s.slots[name], &slot{Shard: shard, name: name})
		}
		for _, shard := range found {
			shard.name = name
			s.slots[name][shard.Shard] = &shard
		}
	}
	for _, shard := range s.slots[name] {
		var unseen, live []holder
		for place, h := range shard.Holders {
			if matters != nil && !matters(shard.Shard, place, h) {
				unseen = append(unseen, h)
				continue
			}
			holds, err := s.stillHolds(ctx, v, h)
			if err != nil {
				return nil, err
			}
			if holds {
				live = append(live, h)
			}
		}
		shard.Holders = slices.Concat(unseen, live)
	}
	return s.slots[name], nil
}

func (s *survey) stillHolds(ctx context.Context, v *view, h holder) (bool, error) {
	if _, known := s.holding[h]; !known {
		var step stepRecord
		if err := s.get(ctx, stepKey(h.Step), &step); err != nil {
			return false, err
		}
		s.holding[h] = step.runs(h.Lease) && v.leaseHolds(step.Lease)
	}
	return s.holding[h], nil
}

// takeSlots returns the slots that a step's claim must write, or the first that it must wait for.
func (s *survey) takeSlots(ctx context.Context, v *view, name string) (claims []*slot, first *wait, err error) {
	take := func(taken []*slot, w *wait, failure error) {
		claims = append(claims, taken...)
		if first == nil {
			first = w
		}
		if err == nil {
			err = failure
		}
	}
	if v.group().Overlap != spec.OverlapAllow {
		take(s.takeFence(ctx, v, name))
	}
	for _, task := range v.exclusiveTasks(name) {
		take(s.takeTask(ctx, v, name, task))
	}
	take(s.takePlace(ctx, v, "group "+v.run.ID.Group, v.group().Concurrency))
	for _, connection := range slices.Compact(slices.Sorted(slices.Values(v.graph.byName[name].Connections()))) {
		take(s.takePlace(ctx, v, "connection "+connection, v.version.Project.Concurrency[connection]))
	}
	return claims, first, err
}

func (s *survey) takePlace(ctx context.Context, v *view, name string, limit int) ([]*slot, *wait, error) {
	if limit == 0 {
		return nil, nil, nil
	}
	shards, err := s.readSlots(ctx, v, name, 1, nil)
	if err != nil || len(shards[0].Holders)+s.promised[name] < limit {
		return shards, nil, err
	}
	w := &wait{reason: fmt.Sprintf("waits its turn: %s has concurrency %d", name, limit), brief: true}
	for _, h := range shards[0].Holders {
		w.on = append(w.on, h.Step.RunID)
	}
	return nil, w, nil
}

func runningElsewhere(step jobs.StepID) *wait {
	return &wait{reason: fmt.Sprintf("waits for %s, which is running", step), on: []jobs.RunID{step.RunID}, brief: true}
}

// takeFence keeps a step from running beside itself, a reader or a writer of another cycle. A claim writes one shard,
// and all of them if a later run is unfinished, so that two claims in different runs always meet.
func (s *survey) takeFence(ctx context.Context, v *view, name string) ([]*slot, *wait, error) {
	own := int(crc32.ChecksumIEEE([]byte(name)) % fenceShards)
	readers := sync.OnceValue(func() map[string]bool { return v.graph.readers(name) })
	writers := sync.OnceValue(func() map[string]bool { return v.graph.writers(name) })
	clashes := func(h holder) bool {
		other := h.Step.Name
		return h.Step.RunID != v.run.ID && (other == name || readers()[other] || writers()[other])
	}
	shards, err := s.readSlots(ctx, v, "fence "+v.run.ID.Group, fenceShards, func(shard, place int, h holder) bool {
		return shard == own && place < prunedPerClaim || clashes(h)
	})
	if err != nil {
		return nil, nil, err
	}
	later, err := s.listOnce(ctx, store.Query{Partition: unfinishedPartition(v.run.ID.Group), After: v.run.place(), Limit: 1})
	var claims []*slot
	for _, shard := range shards {
		if i := slices.IndexFunc(shard.Holders, clashes); i >= 0 {
			return nil, runningElsewhere(shard.Holders[i].Step), err
		}
		if shard.touchOnly = shard.Shard != own; !shard.touchOnly || len(later) > 0 {
			claims = append(claims, shard)
		}
	}
	return claims, nil, err
}

// exclusiveTasks names the exclusive tasks that a step uses, or whose output it reads.
func (v *view) exclusiveTasks(name string) []string {
	tasks := map[string]bool{}
	for _, step := range v.graph.exclusive(v.version.Project) {
		if step.Name == name || v.graph.readers(step.Name)[name] {
			tasks[step.Task] = true
		}
	}
	return slices.Sorted(maps.Keys(tasks))
}

func (g *graph) exclusive(project *spec.Project) (steps []*spec.Step) {
	for task, definition := range project.Tasks {
		if definition.Exclusive {
			steps = append(steps, slices.DeleteFunc(slices.Clone(g.steps), func(step *spec.Step) bool { return step.Task != task })...)
		}
	}
	return steps
}

// takeTask is takeFence across groups. A reader only takes its place; the task's own step also waits.
func (s *survey) takeTask(ctx context.Context, v *view, name, task string) ([]*slot, *wait, error) {
	shards, err := s.readSlots(ctx, v, "task "+task, 1, nil)
	if err != nil {
		return nil, nil, err
	}
	for _, h := range shards[0].Holders {
		if h.Step.RunID != v.run.ID && v.graph.byName[name].Task == task {
			return nil, runningElsewhere(h.Step), nil
		}
	}
	return shards, nil, nil
}

func (c *change) putSlots(claims []*slot, by holder) {
	for _, slot := range claims {
		if !slot.touchOnly {
			slot.Holders = append(slot.Holders, by)
		}
		c.put(slot.key(), slot.revision, slot)
	}
}
