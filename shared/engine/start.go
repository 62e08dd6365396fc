package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// StartRequest asks for a run to be created or continued.
type StartRequest struct {
	Group     string            `json:"group"`
	Cycle     string            `json:"cycle,omitempty" doc:"Default: the last complete cycle."`
	Params    map[string]string `json:"params,omitempty"`
	Backfill  bool              `json:"backfill,omitempty" doc:"Run the cycle even if overlap: skip would drop it, or has, and leave a stopped run alone."`
	Early     bool              `json:"early,omitempty" doc:"Run a cycle that has not ended. It is redone once it has."`
	Previewed string            `json:"previewed,omitempty" maxLength:"64" doc:"From /api/runs/preview. The request is then refused if that no longer holds, and is done only once."`
}

// Started is the result of Start.
type Started struct {
	Run     string `json:"run"`
	Created bool   `json:"created"`
	// Remarks tell of what the run leaves as it is, although the user may expect otherwise.
	advice.Remarks
	// Redo lists the other runs that are done again, since they have read what this one is to write.
	Redo     []Affected `json:"redo,omitempty"`
	Repeated bool       `json:"repeated,omitempty" doc:"Set if this preview had been carried out already."`
}

// Start creates a run, or continues it and retries its failed steps. It does not wait.
func (e *Engine) Start(ctx context.Context, actor Actor, request StartRequest) (Started, error) {
	if request.Previewed != "" {
		switch plan, err := e.PreviewStart(ctx, actor, request); {
		case errors.Is(err, errRepeated):
			return Started{Run: plan.Run, Repeated: true}, nil
		case err != nil:
			return Started{}, err
		case plan.Preview != request.Previewed:
			return Started{}, refuseOutdated(plan.Run)
		}
	}
	return e.start(ctx, actor, request)
}

func (e *Engine) start(ctx context.Context, actor Actor, request StartRequest) (started Started, err error) {
	head, newest, err := e.newest(ctx)
	if err != nil {
		return started, err
	}
	err = untilSettled(func() error {
		run, err := newest.newRun(head, request)
		if err != nil {
			return err
		}
		var plan StartPlan
		if started.Created, err = e.create(ctx, actor, newest, run, request, &plan); err == nil && !started.Created {
			if err = e.resume(ctx, actor, run.ID, request, &plan); err == nil {
				started.Remarks, err = e.notices(ctx, run.ID, newest)
			}
		}
		plan.AddRemarks(started.Remarks)
		started.Run, started.Redo, started.Remarks = run.ID.String(), plan.Redo, plan.Remarks
		return err
	})
	switch {
	case !errors.Is(err, errNoArrivals):
	case len(started.Redo) > 0:
		// No file is new, but one has grown, so its run is the one that goes on.
		started.Run, started.Redo, err = started.Redo[0].Run, started.Redo[1:], nil
	case len(started.Notices) > 0:
		err = &Refusal{Ground: Conflict, Message: strings.Join(started.Notices, "\n"), Next: started.Next}
	}
	// One machine has no tick unless weir serve runs, so this is when it catches up.
	e.leaveToTick(ctx, jobs.RunID{}, e.sendAlerts(ctx, now()))
	return started, err
}

func (v *version) cycle(request StartRequest) (calendar.Cycle, error) {
	if _, err := v.group(request.Group); err != nil {
		return calendar.Cycle{}, err
	}
	cycles, err := v.Project.Calendar(request.Group)
	if err != nil || request.Cycle == "" {
		return cycles.LastComplete(now()), err
	}
	cycle, err := cycles.Parse(request.Cycle)
	if err != nil {
		return cycle, refuse(Invalid, "%s", err)
	}
	return cycle, nil
}

// newRun makes the record of a run's first pass, and stores nothing.
func (v *version) newRun(head *headRecord, request StartRequest) (*runRecord, error) {
	cycle, err := v.cycle(request)
	if err != nil {
		return nil, err
	}
	return &runRecord{
		ID: jobs.RunID{Group: request.Group, Cycle: cycle.Name}, Project: v.Project.Name, Begins: cycle.Begin.UTC(), Ends: cycle.End.UTC(),
		basis: basis{Version: v.ID, Params: request.Params}, Machine: head.Machines[request.Group],
		Admitted: len(v.Project.Groups[request.Group].Needs) == 0, Created: now(), Due: now(), Pass: 1, PassStarted: now(),
		Previewed: request.Previewed, Early: cycle.End.After(now()) && v.Project.Groups[request.Group].Watch() == nil,
	}, nil
}

// create does nothing if the run exists.
func (e *Engine) create(ctx context.Context, actor Actor, newest *version, run *runRecord, request StartRequest, plan *StartPlan) (bool, error) {
	var existing runRecord
	if err := e.get(ctx, runKey(run.ID), &existing); err != nil || existing.exists() {
		return false, err
	}
	group := newest.Project.Groups[run.ID.Group]
	if _, err := group.BindParams(run.Params); err != nil {
		return false, refuse(Invalid, "%s", err)
	}
	if run.Early {
		if err := newest.checkEarly(run.ID, run.Ends, request.Early); err != nil {
			return false, err
		}
	}
	run.addStarter(actor)
	var c change
	if group.Watch() != nil {
		if err := e.takeArrivals(ctx, &c, newest, run, plan); err != nil {
			return false, err
		}
	}
	// Files are taken once, so their run is never dropped.
	if group.Overlap == spec.OverlapSkip && !request.Backfill && len(run.Arrivals) == 0 {
		earlier, err := e.overlapped(ctx, run)
		if err != nil {
			return false, err
		}
		if earlier != nil {
			run.Closed = &Decision{Choice: ChoiceSkip, On: run.ID.String(), Actor: weir, At: now(), Note: earlier.String() + " had not ended, and the group has overlap: skip"}
		}
	}
	detail := strings.TrimSpace(describeParams(run.Params) + " " + describeArrivals(run.Arrivals))
	if err := e.commitStart(ctx, &c, e.newView(run, newest), Entry{Actor: actor, Event: "created", Version: run.Version, Detail: detail}, plan); err != nil {
		return false, err
	}
	e.options.Observe(ctx, Event{Kind: EventRunCreated, ID: run.ID.Step(""), Status: Pending, Message: "by " + actor.Name})
	e.launch(ctx, run.ID)
	return true, nil
}

// commitStart stores a run that is to begin or go on, unless that would be refused as a redo. It tells plan of the rest.
func (e *Engine) commitStart(ctx context.Context, c *change, v *view, entry Entry, plan *StartPlan) (err error) {
	var notice *redoNotice
	clear(v.standings)
	if v.run.Closed == nil {
		if notice, err = e.foreseeStart(ctx, v, plan); err != nil {
			return err
		}
	}
	if notice != nil {
		c.putRedone(v.run, *notice, entry)
	} else {
		c.putRun(v.run, entry)
	}
	return e.commit(ctx, c)
}

func (r *runRecord) addStarter(actor Actor) {
	if actor != weir && !slices.Contains(r.Starters, actor) {
		r.Starters = append(r.Starters, actor)
	}
}

func describeParams(params map[string]string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(params)) {
		pairs = append(pairs, name+"="+params[name])
	}
	return strings.Join(pairs, " ")
}
