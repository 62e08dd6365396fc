package engine

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

type machinePlan struct{ group, definition string }

// machineRecord remembers that a definition has been published.
type machineRecord struct {
	stored
	Key     string `json:"key"`
	Machine string `json:"machine"`
	// Base is the newest version at the time of publishing.
	Base string `json:"base"`
}

func (m machineRecord) key() store.Key { return store.Key{Partition: publishedMachines, Sort: m.Key} }

// plan reports every group that cannot run here at once.
func (e *Engine) plan(project *spec.Project) ([]machinePlan, error) {
	var plans []machinePlan
	var faults []error
	for _, group := range slices.Sorted(maps.Keys(project.Groups)) {
		definition, err := e.options.Orchestrator.Plan(project, group)
		faults = append(faults, err)
		if definition != "" {
			plans = append(plans, machinePlan{group, definition})
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, refuse(Invalid, "%s", err)
	}
	return plans, nil
}

// publishMachines returns each group's machine, and the groups whose machine had yet to be published.
func (e *Engine) publishMachines(ctx context.Context, plans []machinePlan, base string, dryRun bool) (machines map[string]string, fresh []string, err error) {
	machines = map[string]string{}
	for _, plan := range plans {
		published := machineRecord{Key: plan.group + "/" + digestOf([]byte(plan.definition)), Base: base}
		if err := e.get(ctx, published.key(), &published); err != nil {
			return nil, nil, err
		}
		if !published.exists() {
			fresh = append(fresh, plan.group)
		}
		if !published.exists() && !dryRun {
			if published.Machine, err = e.options.Orchestrator.Publish(ctx, plan.group, plan.definition); err != nil {
				return nil, nil, err
			}
			var c change
			c.put(published.key(), store.Any, published)
			if err := e.commit(ctx, &c); err != nil {
				return nil, nil, err
			}
		}
		machines[plan.group] = published.Machine
	}
	return machines, fresh, nil
}

// pruneMachines retires those that no run can use. The version before the newest keeps its machines, since a run
// may be starting on it at this moment.
func (e *Engine) pruneMachines(ctx context.Context, replaced string) error {
	published, err := list[machineRecord](ctx, e, store.Query{Partition: publishedMachines})
	if err != nil {
		return err
	}
	head, err := e.head(ctx)
	if err != nil {
		return err
	}
	used := slices.AppendSeq(head.Former, maps.Values(head.Machines))
	for _, index := range []string{openRuns, openGates} {
		ids, err := list[jobs.RunID](ctx, e, store.Query{Partition: index})
		if err != nil {
			return err
		}
		for _, id := range ids {
			var run runRecord
			if err := e.get(ctx, runKey(id), &run); err != nil {
				return err
			}
			used = append(used, run.Machine)
		}
	}
	for _, record := range published {
		// A machine published on top of this version or the last may belong to an apply that is still going.
		if slices.Contains(used, record.Machine) || record.Base == head.Version || record.Base == replaced {
			continue
		}
		// The record goes first: one left behind would name a machine that is gone.
		var c change
		c.remove(record.key())
		if err := e.commit(ctx, &c); err != nil {
			return err
		}
		if err := e.options.Orchestrator.Retire(ctx, record.Machine); err != nil {
			return err
		}
	}
	return nil
}
