package backfills

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/previews"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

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
	Range string `json:"range"`
	// Cycles lists all of its cycles, in order.
	Cycles []string `json:"cycles"`
	// Create lists the cycles that have no run yet.
	Create []string `json:"create"`
	// Retry lists the runs that failed, that overlap: skip dropped, or that began early and are due again.
	Retry []string `json:"retry"`
	// Leave lists those that have finished, are under way, or were stopped, skipped or deleted by a person.
	Leave []string `json:"leave"`
	advice.Remarks
	Preview  string `json:"preview"`
	Repeated bool   `json:"repeated,omitempty" doc:"Set if this preview had been carried out already."`
}

// Start stores a backfill and starts its first runs. It takes the place of any other of the same range.
func (f *Filler) Start(
	ctx context.Context, actor ledger.Actor, group string, request BackfillRequest,
) (BackfillPlan, error) {
	request.Parallel = max(request.Parallel, 1)
	var plan BackfillPlan
	err := state.RetryConflicts(func() (err error) {
		plan, err = f.planAndStore(ctx, actor, group, request)
		return err
	})
	if err != nil || request.DryRun || plan.Repeated {
		return plan, err
	}
	// The backfill is stored, so it goes on even if the caller has gone or its first runs cannot be started now.
	_, err = f.Advance(context.WithoutCancel(ctx), group, plan.Range)
	f.records.LeaveToTick(ctx, jobs.RunID{Group: group}, err)
	return plan, nil
}

// planAndStore stores nothing for a dry run, or for a preview that has been carried out already.
func (f *Filler) planAndStore(
	ctx context.Context, actor ledger.Actor, group string, request BackfillRequest,
) (BackfillPlan, error) {
	head, newest, err := f.records.Newest(ctx)
	if err != nil {
		return BackfillPlan{}, err
	}
	others, err := Of(ctx, f.records, group)
	if err != nil {
		return BackfillPlan{}, err
	}
	var otherIDs []string
	for _, other := range others {
		if request.Previewed != "" && other.Request.Previewed == request.Previewed {
			return BackfillPlan{Repeated: true}, nil
		}
		otherIDs = append(otherIDs, other.ID)
	}

	b := Backfill{ID: rand.Text(), Group: group, Request: request, Actor: actor, Created: state.Now()}
	plan, err := planBackfill(ctx, f.records, newest, group, &b.Request)
	if err != nil {
		return BackfillPlan{}, err
	}
	plan.Preview = previews.Digest(
		plan.Cycles, plan.Retry, request.Params, request.Parallel, newest.ID, otherIDs, actor)
	if request.DryRun {
		return plan, nil
	}
	if request.Previewed != "" && request.Previewed != plan.Preview {
		return BackfillPlan{}, previews.Outdated(group)
	}

	b.Range = plan.Range
	b.Total = len(plan.Cycles)
	b.Next = plan.Cycles[0]
	var c state.Change
	putAmong(&c, b, others)
	detail := fmt.Sprintf("%s from %s to %s", group, b.Next, plan.Cycles[b.Total-1])
	c.PutHead(head, ledger.Entry{Actor: actor, Event: "backfill", Detail: detail})
	return plan, f.records.Commit(ctx, &c)
}

// putAmong writes a new backfill over any other of the same range, and forgets the group's others that have ended.
func putAmong(c *state.Change, b Backfill, others []Backfill) {
	for _, other := range others {
		if other.Range == b.Range {
			b.Stored = other.Stored
		} else if other.Next == "" {
			c.RemoveAt(other.key(), other.Revision())
		}
	}
	c.Put(b.key(), b.Revision(), b)
}

// planBackfill sorts the cycles of a request by what becomes of them. It sets the request's Existing if no run could be
// created for lack of a parameter.
func planBackfill(
	ctx context.Context, records *state.Store, newest *state.Version, group string, request *BackfillRequest,
) (BackfillPlan, error) {
	plan := BackfillPlan{Create: []string{}, Retry: []string{}, Leave: []string{}}
	cycles, err := cyclesIn(ctx, records, newest, group, *request)
	if err != nil {
		return BackfillPlan{}, err
	}
	_, unbound := newest.Project.Groups[group].BindParams(request.Params)
	if unbound != nil && len(request.Params) > 0 {
		return BackfillPlan{}, refusal.Invalidf("%s", unbound)
	}
	// Runs that exist have their parameters already, so only new ones need any.
	if unbound != nil && slices.ContainsFunc(cycles, hasNoRun) {
		if !slices.ContainsFunc(cycles, isUnderWay) {
			return BackfillPlan{}, refusal.Invalidf("%s", unbound)
		}
		request.Existing = true
		plan.Remark("Only the runs that exist are carried on, since %s", unbound)
		cycles, err = cyclesIn(ctx, records, newest, group, *request)
		if err != nil {
			return BackfillPlan{}, err
		}
	}
	if i := slices.IndexFunc(cycles, wouldBeEarly); i >= 0 {
		if err := starts.CheckEarly(newest, cycles[i].ID, cycles[i].Ends, request.Early); err != nil {
			return BackfillPlan{}, err
		}
	}
	for _, run := range cycles {
		plan.Cycles = append(plan.Cycles, run.ID.Cycle)
		switch {
		case hasNoRun(run):
			plan.Create = append(plan.Create, run.ID.Cycle)
		case needsRetry(run):
			plan.Retry = append(plan.Retry, run.ID.Cycle)
		default:
			plan.Leave = append(plan.Leave, run.ID.Cycle)
		}
	}
	toStart := slices.DeleteFunc(cycles, func(run state.RunSummary) bool { return !hasNoRun(run) && !needsRetry(run) })
	if err := redos.CheckPeriodsUnsealed(ctx, records, newest, toStart...); err != nil {
		return BackfillPlan{}, err
	}
	plan.Range = "/" + previews.Digest(request.From, request.To, request.All, request.Existing)
	return plan, nil
}

func isUnderWay(run state.RunSummary) bool { return !hasNoRun(run) && run.Outcome == "" }

func wouldBeEarly(cycle state.RunSummary) bool {
	return hasNoRun(cycle) && cycle.Ends.After(state.Now())
}

func needsRetry(run state.RunSummary) bool {
	dropped := run.Outcome == state.Skipped && run.Dropped
	dueAgain := run.Early && run.Outcome != state.Stopped && !run.Ends.After(state.Now())
	return run.Outcome == state.Failed || dropped || dueAgain
}
