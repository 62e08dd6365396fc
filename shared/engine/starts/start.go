// Package starts creates a run, or carries one on and retries its failed steps, and previews both.
package starts

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/arrivals"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/previews"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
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
	records *state.Store
	inputs  Inputs
	watcher *arrivals.Watcher
	outbox  *outbox.Outbox
	launch  func(context.Context, jobs.RunID)
}

// New returns a starter. It calls launch for each run that it has created or changed.
func New(
	records *state.Store,
	inputs Inputs,
	watcher *arrivals.Watcher,
	alerts *outbox.Outbox,
	launch func(context.Context, jobs.RunID),
) *Starter {
	return &Starter{records: records, inputs: inputs, watcher: watcher, outbox: alerts, launch: launch}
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

// Start creates a run, or continues it and retries its failed steps. It does not wait for the run. If the request
// quotes a preview, that must still hold.
func (s *Starter) Start(ctx context.Context, actor ledger.Actor, request StartRequest) (Started, error) {
	if request.Previewed != "" {
		plan, err := s.PreviewStart(ctx, actor, request)
		switch {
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

// StartOnce is Start without the check of a preview. Previewed may then be any key, such as a backfill's ID, and only
// keeps the request from being carried out twice.
func (s *Starter) StartOnce(ctx context.Context, actor ledger.Actor, request StartRequest) (Started, error) {
	head, newest, err := s.records.Newest(ctx)
	if err != nil {
		return Started{}, err
	}
	var started Started
	err = state.RetryConflicts(func() error {
		run, err := newest.NewRun(head, request.Group, request.Cycle, request.Params)
		if err != nil {
			return err
		}
		var plan StartPlan
		// Even after an error, the plan tells what became of files that were sent again.
		err = s.createOrResume(ctx, actor, newest, run, request, &plan, &started)
		plan.AddRemarks(started.Remarks)
		started.Run = run.ID.String()
		started.Redo = plan.Redo
		started.Remarks = plan.Remarks
		// A try that met a conflict may have redone a run for a grown file, which the next does not find again. So its
		// notices are kept, but none is given twice.
		started.Notices = nil
		for _, notice := range plan.Notices {
			started.Notices = lists.AppendNew(started.Notices, notice)
		}
		return err
	})
	// One machine has no tick unless a server runs, so this is when its unsent alerts go out.
	s.records.LeaveToTick(ctx, jobs.RunID{}, s.outbox.Send(ctx, state.Now()))
	if errors.Is(err, arrivals.ErrNone) {
		return withoutNewFiles(started, err)
	}
	return started, err
}

func (s *Starter) createOrResume(
	ctx context.Context, actor ledger.Actor, newest *state.Version, run *state.Run, request StartRequest,
	plan *StartPlan, started *Started,
) (err error) {
	started.Created, err = s.create(ctx, actor, newest, run, request, plan)
	if err != nil || started.Created {
		return err
	}
	if err := s.resume(ctx, actor, run.ID, request, plan); err != nil {
		return err
	}
	started.Remarks, err = s.noticesOfExisting(ctx, run.ID, newest)
	return err
}

// withoutNewFiles is the answer to the start of a group that files start, when none is new. It tells of those that
// were sent again, and is the plain refusal if there are none.
func withoutNewFiles(started Started, plainRefusal error) (Started, error) {
	if len(started.Redo) > 0 {
		// A file has grown, so its run is the one that goes on.
		started.Run = started.Redo[0].Run
		started.Redo = started.Redo[1:]
		return started, nil
	}
	if len(started.Notices) > 0 {
		message := strings.Join(started.Notices, "\n")
		return started, &refusal.Error{Ground: refusal.Conflict, Message: message, Next: started.Next}
	}
	return started, plainRefusal
}

// Fire does what a fire time of its schedule means for a cycle: it creates the run, or redoes one that began early.
func (s *Starter) Fire(
	ctx context.Context, head *state.Head, newest *state.Version, id jobs.RunID, at time.Time,
) error {
	run, err := newest.NewRun(head, id.Group, id.Cycle, nil)
	if err != nil {
		return err
	}
	run.Due = at.UTC()
	// The cycle has ended by its fire time, whatever this machine's clock says.
	run.Early = false
	created, err := s.create(ctx, ledger.Weir, newest, run, StartRequest{}, &StartPlan{})
	if errors.Is(err, arrivals.ErrNone) {
		return nil
	}
	if state.RefusedBySeal(err) {
		// No later tick would fare better, and the schedule must go on.
		return s.alertNotStarted(ctx, spec.AlertMissed, run.ID, "was not started", err)
	}
	if err != nil || created {
		return err
	}
	return s.redoIfEarly(ctx, run.ID, at)
}

// alertNotStarted tells of a refusal that the schedule has met. what says what has become of the run.
func (s *Starter) alertNotStarted(
	ctx context.Context, kind spec.AlertKind, id jobs.RunID, what string, refused error,
) error {
	next := advice.Sprintf("Once that is put right: %s", advice.Run(id.String()))
	next.Next = append(next.Next, advice.Of(refused).Next...)
	var c state.Change
	outbox.Add(&c, kind, id.Step(""), fmt.Sprintf("%s %s: %s", id, what, refused), next)
	return s.records.Commit(ctx, &c)
}

// commitStart stores a run that is to begin or go on, unless that would be refused as a redo. It tells plan which
// other runs are then done again.
func commitStart(
	ctx context.Context, records *state.Store, c *state.Change, v *state.View, entry ledger.Entry, plan *StartPlan,
) (err error) {
	v.Refresh()
	var notice *redos.Notice
	if v.Run.Closed == nil {
		notice, err = foreseeStart(ctx, records, v, plan)
		if err != nil {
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
