package admission

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"github.com/weir-etl/weir/shared/engine/graphs"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// slot lists the steps that have taken something in the transaction that claimed them. A step holds it for as long as
// that lease lives, so nothing has to give it back, and a crash leaks nothing.
type slot struct {
	state.Stored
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
	return store.Key{Partition: "slots/" + s.name, Sort: state.Sortable(s.Shard)}
}

// prunedPerClaim is how many holders of its shard a claim looks at, to drop those that have ended. It adds only one, so
// a shard stays short, and a claim costs the same however many steps are running.
const prunedPerClaim = 2

// readSlots returns a slot's shards. Of the holders that matter, it keeps those that are still running, and puts them last.
func (s *inquiry) readSlots(ctx context.Context, v *state.View, name string, shards int, matters func(shard, place int, h holder) bool) ([]*slot, error) {
	if s.slots[name] == nil {
		found, err := state.List[slot](ctx, s.records, store.Query{Partition: "slots/" + name})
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

func (s *inquiry) stillHolds(ctx context.Context, v *state.View, h holder) (bool, error) {
	if _, known := s.holding[h]; !known {
		step, err := s.records.ReadStep(ctx, h.Step)
		if err != nil {
			return false, err
		}
		s.holding[h] = step.IsLeasedTo(h.Lease) && v.LeaseHolds(step.Lease)
	}
	return s.holding[h], nil
}

// takeSlots returns the slots that a step's claim must write, or the first that it must wait for.
func (s *inquiry) takeSlots(ctx context.Context, v *state.View, name string) (claims []*slot, first *state.Wait, err error) {
	take := func(taken []*slot, w *state.Wait, failure error) {
		claims = append(claims, taken...)
		if first == nil {
			first = w
		}
		if err == nil {
			err = failure
		}
	}
	if v.Group().Overlap != spec.OverlapAllow {
		take(s.takeFence(ctx, v, name))
	}
	for _, task := range exclusiveTasks(v, name) {
		take(s.takeTask(ctx, v, name, task))
	}
	take(s.takePlace(ctx, v, "group "+v.Run.ID.Group, v.Group().Concurrency))
	for _, connection := range slices.Compact(slices.Sorted(slices.Values(v.Graph.Step(name).Connections()))) {
		take(s.takePlace(ctx, v, "connection "+connection, v.Version.Project.Concurrency[connection]))
	}
	return claims, first, err
}

func (s *inquiry) takePlace(ctx context.Context, v *state.View, name string, limit int) ([]*slot, *state.Wait, error) {
	if limit == 0 {
		return nil, nil, nil
	}
	shards, err := s.readSlots(ctx, v, name, 1, nil)
	if err != nil || len(shards[0].Holders)+s.promised[name] < limit {
		return shards, nil, err
	}
	w := &state.Wait{Reason: fmt.Sprintf("waits its turn: %s has concurrency %d", name, limit), Brief: true}
	for _, h := range shards[0].Holders {
		w.On = append(w.On, h.Step.RunID)
	}
	return nil, w, nil
}

func runningElsewhere(step jobs.StepID) *state.Wait {
	return &state.Wait{Reason: fmt.Sprintf("waits for %s, which is running", step), On: []jobs.RunID{step.RunID}, Brief: true}
}

// takeFence keeps a step from running beside itself, a reader or a writer of another cycle. A claim writes one shard,
// and all of them if a later run is unfinished, so that two claims in different runs always meet.
func (s *inquiry) takeFence(ctx context.Context, v *state.View, name string) ([]*slot, *state.Wait, error) {
	own := int(crc32.ChecksumIEEE([]byte(name)) % fenceShards)
	readers := sync.OnceValue(func() map[string]bool { return v.Graph.Readers(name) })
	writers := sync.OnceValue(func() map[string]bool { return v.Graph.Writers(name) })
	clashes := func(h holder) bool {
		other := h.Step.Name
		return h.Step.RunID != v.Run.ID && (other == name || readers()[other] || writers()[other])
	}
	shards, err := s.readSlots(ctx, v, "fence "+v.Run.ID.Group, fenceShards, func(shard, place int, h holder) bool {
		return shard == own && place < prunedPerClaim || clashes(h)
	})
	if err != nil {
		return nil, nil, err
	}
	later, err := s.listOnce(ctx, store.Query{Partition: state.UnfinishedPartition(v.Run.ID.Group), After: v.Run.Place(), Limit: 1})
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
func exclusiveTasks(v *state.View, name string) []string {
	tasks := map[string]bool{}
	for _, step := range exclusiveSteps(v.Graph, v.Version.Project) {
		if step.Name == name || v.Graph.Readers(step.Name)[name] {
			tasks[step.Task] = true
		}
	}
	return slices.Sorted(maps.Keys(tasks))
}

func exclusiveSteps(g *graphs.Graph, project *spec.Project) (steps []*spec.Step) {
	for task, definition := range project.Tasks {
		if definition.Exclusive {
			steps = append(steps, slices.DeleteFunc(slices.Clone(g.Steps), func(step *spec.Step) bool { return step.Task != task })...)
		}
	}
	return steps
}

// takeTask is takeFence across groups. A reader only takes its place; the task's own step also waits.
func (s *inquiry) takeTask(ctx context.Context, v *state.View, name, task string) ([]*slot, *state.Wait, error) {
	shards, err := s.readSlots(ctx, v, "task "+task, 1, nil)
	if err != nil {
		return nil, nil, err
	}
	for _, h := range shards[0].Holders {
		if h.Step.RunID != v.Run.ID && v.Graph.Step(name).Task == task {
			return nil, runningElsewhere(h.Step), nil
		}
	}
	return shards, nil, nil
}

// Occupy writes the slots that the step needs, in the change that gives it a lease.
func (cleared Clearance) Occupy(c *state.Change, id jobs.StepID, lease string) {
	for _, slot := range cleared.claims {
		if !slot.touchOnly {
			slot.Holders = append(slot.Holders, holder{Step: id, Lease: lease})
		}
		c.Put(slot.key(), slot.Revision(), slot)
	}
}
