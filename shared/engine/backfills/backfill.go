// Package backfills starts a range of cycles in order, a few at a time, or skips the range.
package backfills

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/previews"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// Filler stores backfills and carries them on.
type Filler struct {
	records    *state.Store
	admission  *admission.Controller
	starts     *starts.Starter
	operations *operations.Operator
}

// New returns a filler, which starts and skips each run as a person would.
func New(records *state.Store, surveyor *admission.Controller, starter *starts.Starter, operator *operations.Operator) *Filler {
	return &Filler{records: records, admission: surveyor, starts: starter, operations: operator}
}

// groupBackfills is the partition of every group's backfills.
const groupBackfills = "backfills"

// BackfillRequest asks for a range of a group's cycles to be started in order.
type BackfillRequest struct {
	From      string            `json:"from" maxLength:"200"`
	To        string            `json:"to" maxLength:"200"`
	All       bool              `json:"all,omitempty" doc:"Include the cycles that the group's cron leaves out."`
	Existing  bool              `json:"existing,omitempty" doc:"Create no runs, and only carry on those that exist."`
	Early     bool              `json:"early,omitempty" doc:"Run cycles that have not ended. Each is redone once it has."`
	Parallel  int               `json:"parallel,omitempty" minimum:"0" maximum:"100" doc:"How many runs to have going at once. Default: 1."`
	Params    map[string]string `json:"params,omitempty"`
	DryRun    bool              `json:"dry_run,omitempty"`
	Previewed string            `json:"previewed,omitempty" maxLength:"64" doc:"The preview of a dry run. The request is then refused if that no longer holds, and is done only once."`
}

// BackfillPlan is what a backfill does with each cycle, as things stand when it begins.
type BackfillPlan struct {
	// Range stands for the choice of cycles, which tells a group's backfills apart.
	// Cycles lists all of its cycles, in order.
	Range  string   `json:"range"`
	Cycles []string `json:"cycles"`
	Create []string `json:"create"`
	// Retry lists the runs that failed, that overlap: skip dropped, or that began early and are due again.
	Retry []string `json:"retry"`
	// Leave lists those that have finished, are under way, or were stopped, skipped or deleted by a person.
	Leave []string `json:"leave"`
	advice.Remarks
	Preview  string `json:"preview"`
	Repeated bool   `json:"repeated,omitempty" doc:"Set if this preview had been carried out already."`
}

// Backfill is the latest of a range of cycles. A server carries it on, whether or not anyone is watching.
type Backfill struct {
	state.Stored
	ID      string          `json:"id"`
	Group   string          `json:"group"`
	Range   string          `json:"range,omitempty"`
	Request BackfillRequest `json:"request"`
	Actor   ledger.Actor    `json:"actor"`
	Created time.Time       `json:"created"`
	Total   int             `json:"total"`
	Started int             `json:"started"`
	// Next is the cycle to start next. It is empty once all have been, or if Ended says why the rest never will be.
	Next   string          `json:"next,omitempty"`
	Ended  string          `json:"ended,omitempty"`
	Advice []advice.Action `json:"advice,omitempty" doc:"The actions that ended names."`
	// Going lists the cycles that were active when last looked at, and then the one that was started last.
	Going []string `json:"going,omitempty"`
}

func (b Backfill) key() store.Key {
	return store.Key{Partition: groupBackfills, Sort: b.Group + b.Range}
}

// Of lists a group's, the oldest first.
func Of(ctx context.Context, records *state.Store, group string) ([]Backfill, error) {
	all, err := state.List[Backfill](ctx, records, store.Query{Partition: groupBackfills, Prefix: group})
	slices.SortFunc(all, func(a, b Backfill) int { return a.Created.Compare(b.Created) })
	return slices.DeleteFunc(all, func(b Backfill) bool { return b.Group != group }), err
}

// Start stores a backfill and starts its first runs. It takes the place of any other of the same range.
func (f *Filler) Start(ctx context.Context, actor ledger.Actor, group string, request BackfillRequest) (plan BackfillPlan, err error) {
	request.Parallel = max(request.Parallel, 1)
	err = state.RetryConflicts(func() error {
		head, newest, err := f.records.Newest(ctx)
		others, othersErr := Of(ctx, f.records, group)
		if err := errors.Join(err, othersErr); err != nil {
			return err
		}
		plan = BackfillPlan{Repeated: request.Previewed != "" && slices.ContainsFunc(others, func(b Backfill) bool { return b.Request.Previewed == request.Previewed })}
		if plan.Repeated {
			return nil
		}
		b := Backfill{ID: rand.Text(), Group: group, Request: request, Actor: actor, Created: state.Now()}
		if err := planBackfill(ctx, f.records, newest, &b, &plan); err != nil {
			return err
		}
		var c state.Change
		var ids []string
		for _, other := range others {
			ids = append(ids, other.ID)
			if other.Range == b.Range {
				b.Stored = other.Stored
			} else if other.Next == "" {
				c.RemoveAt(other.key(), other.Revision())
			}
		}
		plan.Preview = previews.Digest(plan.Cycles, plan.Retry, request.Params, request.Parallel, newest.ID, ids, actor)
		if request.DryRun {
			return nil
		}
		if request.Previewed != "" && request.Previewed != plan.Preview {
			return previews.Outdated(group)
		}
		c.Put(b.key(), b.Revision(), b)
		c.PutHead(head, ledger.Entry{Actor: actor, Event: "backfill", Detail: fmt.Sprintf("%s from %s to %s", group, b.Next, plan.Cycles[b.Total-1])})
		return f.records.Commit(ctx, &c)
	})
	if err == nil && !request.DryRun {
		_, unstarted := f.Advance(context.WithoutCancel(ctx), group, plan.Range)
		f.records.LeaveToTick(ctx, jobs.RunID{Group: group}, unstarted)
	}
	return plan, err
}

// planBackfill completes both the plan and the backfill.
func planBackfill(ctx context.Context, records *state.Store, newest *state.Version, b *Backfill, plan *BackfillPlan) error {
	request := &b.Request
	cycles, err := cyclesIn(ctx, records, newest, b.Group, *request)
	if err != nil {
		return err
	}
	creates := slices.ContainsFunc(cycles, func(run state.RunSummary) bool { return run.Pass == 0 })
	carriesOn := slices.ContainsFunc(cycles, func(run state.RunSummary) bool { return run.Pass > 0 && run.Outcome == "" })
	switch _, unbound := newest.Project.Groups[b.Group].BindParams(request.Params); {
	case unbound == nil || !creates && len(request.Params) == 0:
	case carriesOn && len(request.Params) == 0:
		request.Existing = true
		plan.Remark("Only the runs that exist are carried on, since %s", unbound)
		return planBackfill(ctx, records, newest, b, plan)
	default:
		return refusal.Invalidf("%s", unbound)
	}
	plan.Create, plan.Retry, plan.Leave = []string{}, []string{}, []string{}
	if i := slices.IndexFunc(cycles, func(run state.RunSummary) bool { return run.Pass == 0 && run.Ends.After(state.Now()) }); i >= 0 {
		if err := starts.CheckEarly(newest, cycles[i].ID, cycles[i].Ends, request.Early); err != nil {
			return err
		}
	}
	for _, run := range cycles {
		plan.Cycles = append(plan.Cycles, run.ID.Cycle)
		switch {
		case run.Pass == 0:
			plan.Create = append(plan.Create, run.ID.Cycle)
		case run.Outcome == state.Failed || run.Outcome == state.Skipped && run.Dropped || run.Early && run.Outcome != state.Stopped && !run.Ends.After(state.Now()):
			plan.Retry = append(plan.Retry, run.ID.Cycle)
		default:
			plan.Leave = append(plan.Leave, run.ID.Cycle)
		}
	}
	plan.Range = "/" + previews.Digest(request.From, request.To, request.All, request.Existing)
	b.Range, b.Total, b.Next = plan.Range, len(cycles), plan.Cycles[0]
	return nil
}

// Stop starts no more of a group's backfills. The runs that they have started go on.
func (f *Filler) Stop(ctx context.Context, actor ledger.Actor, group string) error {
	return state.RetryConflicts(func() error {
		head, newest, err := f.records.Newest(ctx)
		backfills, listErr := Of(ctx, f.records, group)
		if err := errors.Join(err, listErr); err != nil {
			return err
		}
		var c state.Change
		var next []string
		for _, b := range backfills {
			if b.Next != "" {
				next = append(next, b.Next)
				b.Next, b.Ended = "", fmt.Sprintf("stopped by %s before %s", actor.Name, b.Next)
				c.Put(b.key(), b.Revision(), b)
			}
		}
		if len(next) == 0 {
			_, err := newest.Group(group)
			return err
		}
		c.PutHead(head, ledger.Entry{Actor: actor, Event: "backfill stopped", Detail: group + " before " + lists.Some(next)})
		return f.records.Commit(ctx, &c)
	})
}

// UnderWay names the groups whose backfills have cycles left.
func UnderWay(ctx context.Context, records *state.Store) (groups []string, err error) {
	backfills, err := state.List[Backfill](ctx, records, store.Query{Partition: groupBackfills})
	for _, backfill := range backfills {
		if backfill.Next != "" {
			groups = lists.AppendNew(groups, backfill.Group)
		}
	}
	return groups, err
}
