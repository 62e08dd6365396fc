package admission

import (
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"sync"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// slot lists the steps that have taken something in the transaction that claimed them: a place under a limit on
// concurrency, an exclusive task, or a shard of their group's fence. A step holds it for as long as that lease lives,
// so nothing has to give it back, and a crash leaks nothing.
type slot struct {
	state.Stored
	// Shard is 0, except in a fence.
	Shard   int      `json:"shard"`
	Holders []holder `json:"holders"`

	name string
	// touchOnly is set if the slot is written without adding the step, only to make other claims conflict.
	touchOnly bool
}

type holder struct {
	Step  jobs.StepID `json:"step"`
	Lease string      `json:"lease"`
}

const (
	// fenceShards spreads the claims of one run's steps, which would otherwise all contend for their group's fence.
	fenceShards = 8
	// prunedPerClaim is how many holders of its shard a claim looks at, to drop those that have ended. It adds only
	// one, so a shard stays short, and a claim costs the same however many steps are running.
	prunedPerClaim = 2
)

func slotPartition(name string) string { return "slots/" + name }

func (s *slot) key() store.Key {
	return store.Key{Partition: slotPartition(s.name), Sort: state.Sortable(s.Shard)}
}

// Occupy writes the slots that the step needs, in the change that gives it a lease.
func (cleared Clearance) Occupy(c *state.Change, id jobs.StepID, lease string) {
	for _, slot := range cleared.slots {
		if !slot.touchOnly {
			slot.Holders = append(slot.Holders, holder{Step: id, Lease: lease})
		}
		c.Put(slot.key(), slot.Revision(), slot)
	}
}

// slotClaim gathers the slots that a step's claim must write, and the first reason why it must wait.
type slotClaim struct {
	slots []*slot
	wait  *state.Wait
}

func (c *slotClaim) waitFor(wait *state.Wait) {
	if c.wait == nil {
		c.wait = wait
	}
}

// takeSlots returns the slots that a step's claim must write, and the wait for the first that is not free, if any.
// It stores nothing.
func (q *inquiry) takeSlots(ctx context.Context, v *state.View, name string) ([]*slot, *state.Wait, error) {
	var claim slotClaim
	if v.Group().Overlap != spec.OverlapAllow {
		if err := q.takeFence(ctx, v, name, &claim); err != nil {
			return nil, nil, err
		}
	}
	for _, task := range exclusiveTasks(v, name) {
		if err := q.takeTask(ctx, v, name, task, &claim); err != nil {
			return nil, nil, err
		}
	}
	if err := q.takePlace(ctx, v, "group "+v.Run.ID.Group, v.Group().Concurrency, &claim); err != nil {
		return nil, nil, err
	}
	connections := slices.Sorted(slices.Values(v.Graph.Step(name).Connections()))
	for _, connection := range slices.Compact(connections) {
		limit := v.Version.Project.Concurrency[connection]
		if err := q.takePlace(ctx, v, "connection "+connection, limit, &claim); err != nil {
			return nil, nil, err
		}
	}
	return claim.slots, claim.wait, nil
}

// takeFence keeps a step from running beside itself, a reader or a writer of another cycle. A claim writes one shard,
// and all of them if a later run is unfinished, so that two claims in different runs always conflict.
func (q *inquiry) takeFence(ctx context.Context, v *state.View, name string, claim *slotClaim) error {
	ownShard := int(crc32.ChecksumIEEE([]byte(name)) % fenceShards)
	readers := sync.OnceValue(func() map[string]bool { return v.Graph.Readers(name) })
	writers := sync.OnceValue(func() map[string]bool { return v.Graph.Writers(name) })
	clashes := func(h holder) bool {
		other := h.Step.Name
		return h.Step.RunID != v.Run.ID && (other == name || readers()[other] || writers()[other])
	}
	shards, err := q.readShards(ctx, "fence "+v.Run.ID.Group, fenceShards)
	if err != nil {
		return err
	}
	for _, shard := range shards {
		worthChecking := func(position int, h holder) bool {
			return shard.Shard == ownShard && position < prunedPerClaim || clashes(h)
		}
		if err := q.dropEnded(ctx, v, shard, worthChecking); err != nil {
			return err
		}
	}
	laterRuns, err := q.listOnce(ctx, store.Query{
		Partition: state.UnfinishedPartition(v.Run.ID.Group), After: v.Run.Place(), Limit: 1,
	})
	if err != nil {
		return err
	}
	var toWrite []*slot
	for _, shard := range shards {
		if i := slices.IndexFunc(shard.Holders, clashes); i >= 0 {
			claim.waitFor(runningElsewhere(shard.Holders[i].Step))
			return nil
		}
		shard.touchOnly = shard.Shard != ownShard
		if shard.Shard == ownShard || len(laterRuns) > 0 {
			toWrite = append(toWrite, shard)
		}
	}
	claim.slots = append(claim.slots, toWrite...)
	return nil
}

// takeTask does across groups what the fence does within one. A step that reads the task's output only takes the slot.
// The task's own step also waits for any other run that holds it.
func (q *inquiry) takeTask(ctx context.Context, v *state.View, name, task string, claim *slotClaim) error {
	slot, err := q.readSlot(ctx, v, "task "+task)
	if err != nil {
		return err
	}
	for _, h := range slot.Holders {
		if h.Step.RunID != v.Run.ID && v.Graph.Step(name).Task == task {
			claim.waitFor(runningElsewhere(h.Step))
			return nil
		}
	}
	claim.slots = append(claim.slots, slot)
	return nil
}

// takePlace takes one of the places that a limit on concurrency allows. A limit of 0 is no limit.
func (q *inquiry) takePlace(ctx context.Context, v *state.View, slotName string, limit int, claim *slotClaim) error {
	if limit == 0 {
		return nil
	}
	slot, err := q.readSlot(ctx, v, slotName)
	if err != nil {
		return err
	}
	if len(slot.Holders)+q.promised[slotName] < limit {
		claim.slots = append(claim.slots, slot)
		return nil
	}
	wait := &state.Wait{Reason: fmt.Sprintf("waits its turn: %s has concurrency %d", slotName, limit), Brief: true}
	for _, h := range slot.Holders {
		wait.On = append(wait.On, h.Step.RunID)
	}
	claim.waitFor(wait)
	return nil
}

func runningElsewhere(step jobs.StepID) *state.Wait {
	reason := fmt.Sprintf("waits for %s, which is running", step)
	return &state.Wait{Reason: reason, On: []jobs.RunID{step.RunID}, Brief: true}
}

// exclusiveTasks names the exclusive tasks that a step uses, or whose output it reads.
func exclusiveTasks(v *state.View, name string) []string {
	tasks := map[string]bool{}
	for task, definition := range v.Version.Project.Tasks {
		if !definition.Exclusive {
			continue
		}
		for _, step := range v.Graph.Steps {
			if step.Task == task && (step.Name == name || v.Graph.Readers(step.Name)[name]) {
				tasks[task] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(tasks))
}

// readSlot returns a slot that has only one shard, without the holders that have ended.
func (q *inquiry) readSlot(ctx context.Context, v *state.View, name string) (*slot, error) {
	shards, err := q.readShards(ctx, name, 1)
	if err != nil {
		return nil, err
	}
	return shards[0], q.dropEnded(ctx, v, shards[0], func(int, holder) bool { return true })
}

// readShards returns every shard of a slot. One that has never been written has no holders.
func (q *inquiry) readShards(ctx context.Context, name string, count int) ([]*slot, error) {
	if shards, ok := q.slots[name]; ok {
		return shards, nil
	}
	stored, err := state.List[slot](ctx, q.records, store.Query{Partition: slotPartition(name)})
	if err != nil {
		return nil, err
	}
	shards := make([]*slot, count)
	for number := range shards {
		shards[number] = &slot{Shard: number, name: name}
	}
	for _, shard := range stored {
		shard.name = name
		shards[shard.Shard] = &shard
	}
	q.slots[name] = shards
	return shards, nil
}

// dropEnded looks at the holders that are worth a read, and drops those whose leases have ended. It moves the others
// to the end of the list, so that the next claim looks at different ones.
func (q *inquiry) dropEnded(
	ctx context.Context, v *state.View, shard *slot, worthChecking func(position int, h holder) bool,
) error {
	var unchecked, live []holder
	for position, h := range shard.Holders {
		if !worthChecking(position, h) {
			unchecked = append(unchecked, h)
			continue
		}
		holds, err := q.stillHolds(ctx, v, h)
		if err != nil {
			return err
		}
		if holds {
			live = append(live, h)
		}
	}
	shard.Holders = slices.Concat(unchecked, live)
	return nil
}

func (q *inquiry) stillHolds(ctx context.Context, v *state.View, h holder) (bool, error) {
	if live, ok := q.holderLive[h]; ok {
		return live, nil
	}
	step, err := q.records.ReadStep(ctx, h.Step)
	if err != nil {
		return false, err
	}
	live := step.IsLeasedTo(h.Lease) && v.LeaseHolds(step.Lease)
	q.holderLive[h] = live
	return live, nil
}
