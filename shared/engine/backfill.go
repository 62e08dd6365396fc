package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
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
	stored
	ID      string          `json:"id"`
	Group   string          `json:"group"`
	Range   string          `json:"range,omitempty"`
	Request BackfillRequest `json:"request"`
	Actor   Actor           `json:"actor"`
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

// backfills lists a group's, the oldest first.
func (e *Engine) backfills(ctx context.Context, group string) ([]Backfill, error) {
	all, err := list[Backfill](ctx, e, store.Query{Partition: groupBackfills, Prefix: group})
	slices.SortFunc(all, func(a, b Backfill) int { return a.Created.Compare(b.Created) })
	return slices.DeleteFunc(all, func(b Backfill) bool { return b.Group != group }), err
}

// StartBackfill stores a backfill and starts its first runs. It takes the place of any other of the same range.
func (e *Engine) StartBackfill(ctx context.Context, actor Actor, group string, request BackfillRequest) (plan BackfillPlan, err error) {
	request.Parallel = max(request.Parallel, 1)
	err = untilSettled(func() error {
		head, newest, err := e.newest(ctx)
		others, othersErr := e.backfills(ctx, group)
		if err := errors.Join(err, othersErr); err != nil {
			return err
		}
		plan = BackfillPlan{Repeated: request.Previewed != "" && slices.ContainsFunc(others, func(b Backfill) bool { return b.Request.Previewed == request.Previewed })}
		if plan.Repeated {
			return nil
		}
		b := Backfill{ID: rand.Text(), Group: group, Request: request, Actor: actor, Created: now()}
		if err := e.planBackfill(ctx, newest, &b, &plan); err != nil {
			return err
		}
		var c change
		var ids []string
		for _, other := range others {
			ids = append(ids, other.ID)
			if other.Range == b.Range {
				b.revision = other.revision
			} else if other.Next == "" {
				c.removeAt(other.key(), other.revision)
			}
		}
		plan.Preview = previewDigest(plan.Cycles, plan.Retry, request.Params, request.Parallel, newest.ID, ids, actor)
		if request.DryRun {
			return nil
		}
		if request.Previewed != "" && request.Previewed != plan.Preview {
			return refuseOutdated(group)
		}
		c.put(b.key(), b.revision, b)
		c.putHead(head, Entry{Actor: actor, Event: "backfill", Detail: fmt.Sprintf("%s from %s to %s", group, b.Next, plan.Cycles[b.Total-1])})
		return e.commit(ctx, &c)
	})
	if err == nil && !request.DryRun {
		_, unstarted := e.AdvanceBackfill(context.WithoutCancel(ctx), group, plan.Range)
		e.leaveToTick(ctx, jobs.RunID{Group: group}, unstarted)
	}
	return plan, err
}

// planBackfill completes both the plan and the backfill.
func (e *Engine) planBackfill(ctx context.Context, newest *version, b *Backfill, plan *BackfillPlan) error {
	request := &b.Request
	cycles, err := e.cyclesIn(ctx, newest, b.Group, *request)
	if err != nil {
		return err
	}
	creates := slices.ContainsFunc(cycles, func(run runSummary) bool { return run.Pass == 0 })
	carriesOn := slices.ContainsFunc(cycles, func(run runSummary) bool { return run.Pass > 0 && run.Outcome == "" })
	switch _, unbound := newest.Project.Groups[b.Group].BindParams(request.Params); {
	case unbound == nil || !creates && len(request.Params) == 0:
	case carriesOn && len(request.Params) == 0:
		request.Existing = true
		plan.Remark("Only the runs that exist are carried on, since %s", unbound)
		return e.planBackfill(ctx, newest, b, plan)
	default:
		return refuse(Invalid, "%s", unbound)
	}
	plan.Create, plan.Retry, plan.Leave = []string{}, []string{}, []string{}
	if i := slices.IndexFunc(cycles, func(run runSummary) bool { return run.Pass == 0 && run.Ends.After(now()) }); i >= 0 {
		if err := newest.checkEarly(cycles[i].ID, cycles[i].Ends, request.Early); err != nil {
			return err
		}
	}
	for _, run := range cycles {
		plan.Cycles = append(plan.Cycles, run.ID.Cycle)
		switch {
		case run.Pass == 0:
			plan.Create = append(plan.Create, run.ID.Cycle)
		case run.Outcome == Failed || run.Outcome == Skipped && run.Dropped || run.Early && run.Outcome != Stopped && !run.Ends.After(now()):
			plan.Retry = append(plan.Retry, run.ID.Cycle)
		default:
			plan.Leave = append(plan.Leave, run.ID.Cycle)
		}
	}
	plan.Range = "/" + previewDigest(request.From, request.To, request.All, request.Existing)
	b.Range, b.Total, b.Next = plan.Range, len(cycles), plan.Cycles[0]
	return nil
}

// StopBackfill starts no more of a group's backfills. The runs that they have started go on.
func (e *Engine) StopBackfill(ctx context.Context, actor Actor, group string) error {
	return untilSettled(func() error {
		head, newest, err := e.newest(ctx)
		backfills, listErr := e.backfills(ctx, group)
		if err := errors.Join(err, listErr); err != nil {
			return err
		}
		var c change
		var next []string
		for _, b := range backfills {
			if b.Next != "" {
				next = append(next, b.Next)
				b.Next, b.Ended = "", fmt.Sprintf("stopped by %s before %s", actor.Name, b.Next)
				c.put(b.key(), b.revision, b)
			}
		}
		if len(next) == 0 {
			_, err := newest.group(group)
			return err
		}
		c.putHead(head, Entry{Actor: actor, Event: "backfill stopped", Detail: group + " before " + nameSome(next)})
		return e.commit(ctx, &c)
	})
}

// BackfillProgress is how far a backfill has come. It is empty for one that has ended and been forgotten.
type BackfillProgress struct {
	Backfill
	Held bool `json:"held,omitempty" doc:"Set if it starts no more, since one of its runs is held up by another."`
}

// backfillTurn leaves the rest of a long stretch of finished cycles to the next turn.
const backfillTurn = 5 * time.Second

// AdvanceBackfill starts as many runs as there is room for. Any number of processes may do so at once.
func (e *Engine) AdvanceBackfill(ctx context.Context, group, cycleRange string) (progress BackfillProgress, err error) {
	for began, moved := now(), true; err == nil && moved && now().Sub(began) < backfillTurn; {
		err = untilSettled(func() (err error) {
			progress = BackfillProgress{Backfill: Backfill{Group: group, Range: cycleRange}}
			moved, err = e.startNextCycle(ctx, &progress)
			return err
		})
	}
	return progress, err
}

func (e *Engine) startNextCycle(ctx context.Context, progress *BackfillProgress) (bool, error) {
	b := &progress.Backfill
	if err := e.get(ctx, b.key(), b); err != nil || b.Next == "" {
		return false, err
	}
	going, err := inParallel(b.Going, func(cycle string) (*view, error) { return e.view(ctx, jobs.RunID{Group: b.Group, Cycle: cycle}) })
	if err != nil {
		return false, err
	}
	var active []string
	for _, v := range going {
		if v.active() {
			active = append(active, v.run.ID.Cycle)
		} else if v.status() == Pending {
			// Starting more would only make a queue.
			progress.Held = true
		}
	}
	if progress.Held || len(active) >= b.Request.Parallel {
		return false, nil
	}
	// The run keeps the backfill's ID, so that a crash before the commit below does not retry it a second time.
	after, err := e.cycleAfterNext(ctx, *b)
	if err == nil {
		_, err = e.start(ctx, b.Actor, StartRequest{Group: b.Group, Cycle: b.Next, Params: b.Request.Params, Backfill: true, Early: b.Request.Early, Previewed: b.ID})
	}
	switch {
	case refused(err):
		b.Next, b.Ended = "", fmt.Sprintf("%s could not be started: %s", b.Next, err)
		b.Advice = advice.Of(err).Next
	case err != nil:
		return false, err
	default:
		active = append(active, b.Next)
		b.Going, b.Started, b.Next = active, b.Started+1, after
		if after == "" {
			// Some that were counted may have finished before their turn.
			b.Started = b.Total
		}
	}
	var c change
	c.put(b.key(), b.revision, b)
	return true, e.commit(ctx, &c)
}

// cycleAfterNext is empty if the next is the last.
func (e *Engine) cycleAfterNext(ctx context.Context, b Backfill) (string, error) {
	_, newest, err := e.newest(ctx)
	if err != nil {
		return "", err
	}
	for run, err := range e.eachCycleIn(ctx, newest, b.Group, b.Request, b.Next) {
		return run.ID.Cycle, err
	}
	return "", nil
}

// makeRoom lets a backfill go on at once when one of its runs has gone as far as it can. Otherwise the next tick does.
func (e *Engine) makeRoom(ctx context.Context, id jobs.RunID) {
	if e.options.OneCommand {
		return
	}
	backfills, err := e.backfills(ctx, id.Group)
	for _, b := range backfills {
		if err == nil && b.Next != "" && slices.Contains(b.Going, id.Cycle) {
			_, err = e.AdvanceBackfill(ctx, b.Group, b.Range)
		}
	}
	e.leaveToTick(ctx, id, err)
}

func (e *Engine) advanceBackfills(ctx context.Context, group string) error {
	backfills, faults := e.backfills(ctx, group)
	for _, b := range backfills {
		_, err := e.AdvanceBackfill(ctx, group, b.Range)
		faults = errors.Join(faults, err)
	}
	return faults
}

// backfilling names the groups whose backfills have cycles left.
func (e *Engine) backfilling(ctx context.Context) (groups []string, err error) {
	backfills, err := list[Backfill](ctx, e, store.Query{Partition: groupBackfills})
	for _, backfill := range backfills {
		if backfill.Next != "" {
			groups = appendNew(groups, backfill.Group)
		}
	}
	return groups, err
}
