// Package starts creates a run, or carries one on and retries its failed steps, and previews both.
package starts

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/arrivals"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/previews"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// Inputs looks at the files that loads have read.
type Inputs interface {
	// Changed says, a sentence each, how the files that the job would read differ from those read before.
	Changed(ctx context.Context, job jobs.Job, before []jobs.Input) ([]string, error)
}

// Starter starts runs, for people and for the schedule.
type Starter struct {
	records  *state.Store
	inputs   Inputs
	arrivals *arrivals.Watcher
	outbox   *outbox.Outbox
	launch   func(context.Context, jobs.RunID)
}

// New returns a starter. It calls launch for each run that it has created or changed.
func New(records *state.Store, inputs Inputs, watcher *arrivals.Watcher, alerts *outbox.Outbox, launch func(context.Context, jobs.RunID)) *Starter {
	return &Starter{records: records, inputs: inputs, arrivals: watcher, outbox: alerts, launch: launch}
}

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
	Redo     []redos.Affected `json:"redo,omitempty"`
	Repeated bool             `json:"repeated,omitempty" doc:"Set if this preview had been carried out already."`
}

// Start creates a run, or continues it and retries its failed steps. It does not wait.
func (s *Starter) Start(ctx context.Context, actor ledger.Actor, request StartRequest) (Started, error) {
	if request.Previewed != "" {
		switch plan, err := s.PreviewStart(ctx, actor, request); {
		case errors.Is(err, previews.ErrRepeated):
			return Started{Run: plan.Run, Repeated: true}, nil
		case err != nil:
			return Started{}, err
		case plan.Preview != request.Previewed:
			return Started{}, previews.Outdated(plan.Run)
		}
	}
	return s.StartOnce(ctx, actor, request)
}

func (s *Starter) StartOnce(ctx context.Context, actor ledger.Actor, request StartRequest) (started Started, err error) {
	head, newest, err := s.records.Newest(ctx)
	if err != nil {
		return started, err
	}
	err = state.RetryConflicts(func() error {
		run, err := newest.NewRun(head, request.Group, request.Cycle, request.Params)
		if err != nil {
			return err
		}
		var plan StartPlan
		if started.Created, err = s.create(ctx, actor, newest, run, request, &plan); err == nil && !started.Created {
			if err = s.resume(ctx, actor, run.ID, request, &plan); err == nil {
				started.Remarks, err = s.notices(ctx, run.ID, newest)
			}
		}
		plan.AddRemarks(started.Remarks)
		started.Run, started.Redo, started.Remarks = run.ID.String(), plan.Redo, plan.Remarks
		return err
	})
	switch {
	case !errors.Is(err, arrivals.ErrNone):
	case len(started.Redo) > 0:
		// No file is new, but one has grown, so its run is the one that goes on.
		started.Run, started.Redo, err = started.Redo[0].Run, started.Redo[1:], nil
	case len(started.Notices) > 0:
		err = &refusal.Error{Ground: refusal.Conflict, Message: strings.Join(started.Notices, "\n"), Next: started.Next}
	}
	// One machine has no tick unless weir serve runs, so this is when it catches up.
	s.records.LeaveToTick(ctx, jobs.RunID{}, s.outbox.Send(ctx, state.Now()))
	return started, err
}

// create does nothing if the run exists.
func (s *Starter) create(ctx context.Context, actor ledger.Actor, newest *state.Version, run *state.Run, request StartRequest, plan *StartPlan) (bool, error) {
	if existing, err := s.records.ReadRun(ctx, run.ID); err != nil || existing.Exists() {
		return false, err
	}
	group := newest.Project.Groups[run.ID.Group]
	if _, err := group.BindParams(run.Params); err != nil {
		return false, refusal.Invalidf("%s", err)
	}
	if run.Early {
		if err := CheckEarly(newest, run.ID, run.Ends, request.Early); err != nil {
			return false, err
		}
	}
	run.AddStarter(actor)
	run.Previewed = request.Previewed
	var c state.Change
	if group.Watch() != nil {
		var resent arrivals.Resent
		err := s.arrivals.Take(ctx, &c, newest, run, &resent)
		plan.Redo, plan.Remarks = resent.Redo, resent.Remarks
		if err != nil {
			return false, err
		}
	}
	// Files are taken once, so their run is never dropped.
	if group.Overlap == spec.OverlapSkip && !request.Backfill && len(run.Arrivals) == 0 {
		earlier, err := admission.Overlapped(ctx, s.records, run)
		if err != nil {
			return false, err
		}
		if earlier != nil {
			run.Closed = &ledger.Decision{Choice: ledger.ChoiceSkip, On: run.ID.String(), Actor: ledger.Weir, At: state.Now(), Note: earlier.String() + " had not ended, and the group has overlap: skip"}
		}
	}
	detail := strings.TrimSpace(state.DescribeParams(run.Params) + " " + arrivals.Describe(run.Arrivals))
	if err := commitStart(ctx, s.records, &c, s.records.NewView(run, newest), ledger.Entry{Actor: actor, Event: "created", Version: run.Version, Detail: detail}, plan); err != nil {
		return false, err
	}
	s.records.Observe(ctx, state.Event{Kind: state.EventRunCreated, ID: run.ID.Step(""), Status: state.Pending, Message: "by " + actor.Name})
	s.launch(ctx, run.ID)
	return true, nil
}

// commitStart stores a run that is to begin or go on, unless that would be refused as a redo. It tells plan of the rest.
func commitStart(ctx context.Context, records *state.Store, c *state.Change, v *state.View, entry ledger.Entry, plan *StartPlan) (err error) {
	var notice *redos.Notice
	v.Refresh()
	if v.Run.Closed == nil {
		if notice, err = foreseeStart(ctx, records, v, plan); err != nil {
			return err
		}
	}
	if notice != nil {
		redos.PutRedone(c, v.Run, *notice, entry)
	} else {
		c.PutRun(v.Run, entry)
	}
	return records.Commit(ctx, c)
}

// Fire is what a fire time of its schedule does to a cycle: it creates the run, or redoes one that began early.
func (s *Starter) Fire(ctx context.Context, head *state.Head, newest *state.Version, id jobs.RunID, at time.Time) error {
	run, err := newest.NewRun(head, id.Group, id.Cycle, nil)
	if err != nil {
		return err
	}
	run.Due, run.Early = at.UTC(), false
	created, err := s.create(ctx, ledger.Weir, newest, run, StartRequest{}, &StartPlan{})
	switch {
	case errors.Is(err, arrivals.ErrNone):
		return nil
	case created || err != nil:
		return err
	}
	return s.redoIfEarly(ctx, run.ID, at)
}
