package definitions

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// publishedMachines is the partition of the machines that have not been retired.
const publishedMachines = "machines"

// machinePlan is the definition of a group's machine, which may or may not have been published.
type machinePlan struct{ group, definition string }

// machineRecord remembers that a definition has been published.
type machineRecord struct {
	state.Stored
	Key     string `json:"key"`
	Machine string `json:"machine"`
	// Base is the newest version at the time of publishing.
	Base string `json:"base"`
}

func (m machineRecord) key() store.Key { return store.Key{Partition: publishedMachines, Sort: m.Key} }

// planMachines returns a plan for each group that needs a machine. It reports at once all that cannot run here.
func (l *Library) planMachines(project *spec.Project) ([]machinePlan, error) {
	var plans []machinePlan
	var faults []error
	for _, group := range slices.Sorted(maps.Keys(project.Groups)) {
		definition, err := l.machines.Plan(project, group)
		faults = append(faults, err)
		if definition != "" {
			plans = append(plans, machinePlan{group, definition})
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, refusal.Invalidf("%s", err)
	}
	return plans, nil
}

// publishMachines returns each group's machine, and the groups whose machine had yet to be published. base is the
// newest version. A dry run publishes nothing.
func (l *Library) publishMachines(
	ctx context.Context, plans []machinePlan, base string, dryRun bool,
) (machines map[string]string, fresh []string, err error) {
	machines = map[string]string{}
	for _, plan := range plans {
		record := machineRecord{Key: plan.group + "/" + proof.SHA256([]byte(plan.definition)), Base: base}
		if err := l.records.Get(ctx, record.key(), &record); err != nil {
			return nil, nil, err
		}
		if !record.Exists() {
			fresh = append(fresh, plan.group)
		}
		if !record.Exists() && !dryRun {
			if err := l.publishMachine(ctx, plan, &record); err != nil {
				return nil, nil, err
			}
		}
		machines[plan.group] = record.Machine
	}
	return machines, fresh, nil
}

// publishMachine publishes a plan, and stores its record with the new machine's name.
func (l *Library) publishMachine(ctx context.Context, plan machinePlan, record *machineRecord) error {
	machine, err := l.machines.Publish(ctx, plan.group, plan.definition)
	if err != nil {
		return err
	}
	record.Machine = machine
	var c state.Change
	c.Put(record.key(), store.Any, record)
	return l.records.Commit(ctx, &c)
}

// pruneMachines retires the machines that no run can use. replaced is the version that has just ceased to be the
// newest.
func (l *Library) pruneMachines(ctx context.Context, replaced string) error {
	published, err := state.List[machineRecord](ctx, l.records, store.Query{Partition: publishedMachines})
	if err != nil {
		return err
	}
	head, err := l.records.Head(ctx)
	if err != nil {
		return err
	}
	used, err := l.machinesInUse(ctx, head)
	if err != nil {
		return err
	}
	for _, record := range published {
		// A machine published on top of this version or the last may belong to an apply that is still going.
		if slices.Contains(used, record.Machine) || record.Base == head.Version || record.Base == replaced {
			continue
		}
		// The record goes first: one left behind would name a machine that is gone.
		var c state.Change
		c.Remove(record.key())
		if err := l.records.Commit(ctx, &c); err != nil {
			return err
		}
		if err := l.machines.Retire(ctx, record.Machine); err != nil {
			return err
		}
	}
	return nil
}

// machinesInUse names the machines of the newest version, and of each run that is open or waits at a gate. The version
// before the newest keeps its machines too, since a run may be starting on it at this moment.
func (l *Library) machinesInUse(ctx context.Context, head *state.Head) ([]string, error) {
	used := slices.AppendSeq(head.Former, maps.Values(head.Machines))
	unfinished, err := l.records.OpenRuns(ctx)
	if err != nil {
		return nil, err
	}
	waiting, err := gates.Listed(ctx, l.records)
	if err != nil {
		return nil, err
	}
	for _, gate := range waiting {
		unfinished = append(unfinished, gate.RunID)
	}
	for _, id := range unfinished {
		run, err := l.records.ReadRun(ctx, id)
		if err != nil {
			return nil, err
		}
		used = append(used, run.Machine)
	}
	return used, nil
}
