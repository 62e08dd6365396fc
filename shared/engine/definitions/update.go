package definitions

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// update is one replacing of the newest version, by an apply or by an edit.
type update struct {
	head *state.Head
	// last is the newest version so far. It has no ID if there is none yet.
	last  *state.Version
	edits *editsRecord

	// The caller sets the version that is to replace it, and the ledger entry that explains why.
	next  *state.Version
	entry ledger.Entry
}

// beginUpdate reads what an update would replace. It changes nothing, so an update need not be finished.
func (l *Library) beginUpdate(ctx context.Context) (*update, error) {
	head, err := l.records.Head(ctx)
	if err != nil {
		return nil, err
	}
	u := &update{head: head, last: &state.Version{Project: &spec.Project{}}, edits: &editsRecord{Format: state.Format}}
	if head.Version == "" {
		return u, nil
	}
	u.last, err = l.records.Version(ctx, head.Version)
	if err != nil {
		return nil, err
	}
	return u, l.records.Get(ctx, editsKey, u.edits)
}

// checkEnv refuses any environment but the one that the store's versions belong to.
func (u *update) checkEnv(env string) error {
	if u.last.ID != "" && u.last.Env != env {
		return refusal.Conflictf("this state belongs to environment %s, not %s: %s",
			u.last.Env, env, advice.AddEnv(u.last.Env))
	}
	return nil
}

// finishUpdate publishes the next version's machines, makes it the newest, and retires the machines that are no longer
// used. A dry run only says what would change.
func (l *Library) finishUpdate(ctx context.Context, u *update, dryRun bool) (Applied, error) {
	plans, err := l.planMachines(u.next.Project)
	if err != nil {
		return Applied{}, err
	}
	if dryRun {
		l.records.TryOut(u.next)
	}
	machines, published, err := l.publishMachines(ctx, plans, u.last.ID, dryRun)
	applied := Applied{
		Version:   u.next.ID,
		Previous:  u.last.ID,
		Changes:   compareFiles(u.last.Files, u.next.Files),
		Published: published,
	}
	if err != nil || dryRun {
		return applied, err
	}
	if u.next.ID != u.last.ID || !maps.Equal(machines, u.head.Machines) {
		if err := l.commitUpdate(ctx, u, machines); err != nil {
			return Applied{}, err
		}
	}
	if len(plans) == 0 {
		return applied, nil
	}
	return applied, l.pruneMachines(ctx, u.last.ID)
}

// commitUpdate stores the next version, and then points the project's head at it and at its machines.
func (l *Library) commitUpdate(ctx context.Context, u *update, machines map[string]string) error {
	if err := l.records.PutVersion(ctx, u.next); err != nil {
		return err
	}
	u.head.Version = u.next.ID
	u.head.Scheduled = scheduledSince(u.head.Scheduled, u.last.Project, u.next.Project)
	u.head.Former = slices.Sorted(maps.Values(u.head.Machines))
	u.head.Machines = machines
	u.entry.Version = u.next.ID
	if u.entry.Event == eventApplied {
		u.head.Checkout = u.entry.Checkout
	}

	var c state.Change
	c.PutHead(u.head, u.entry)
	u.putEdits(&c)
	return l.records.Commit(ctx, &c)
}

// scheduledSince gives the time from which each group's schedule counts. That is now for a new or changed schedule,
// which therefore catches up on nothing.
func scheduledSince(known map[string]time.Time, last, next *spec.Project) map[string]time.Time {
	since := map[string]time.Time{}
	for name, group := range next.Groups {
		if group.Schedule == nil {
			continue
		}
		if old := last.Groups[name]; old != nil && reflect.DeepEqual(old.Schedule, group.Schedule) {
			since[name] = known[name]
		} else {
			since[name] = state.Now()
		}
	}
	return since
}
