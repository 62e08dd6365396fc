package steps

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Work does one attempt. It never touches state.
type Work func(ctx context.Context, site Site, job jobs.Job) (jobs.Result, error)

// Kind is a kind of step, as package kinds registers it. Only Definition and Run are required, and a spec.Expander
// needs no Run.
type Kind struct {
	// Definition is an empty one, such as new(Shell).
	Definition spec.Definition
	Run        Work
	// RollBack is given the jobs that have Rollback set, and may be Run itself. A step that is Undoable and changes
	// data needs it. Without it, a rollback of such a job is refused.
	RollBack Work
	// Redo is given the jobs that have Undo set. It takes the earlier work back and then does the work again, as
	// sql.Once does, and may be Run itself. A step that is Undoable and not Repeatable needs it. Run and RollBack in
	// turn would not do, since an attempt commits only once.
	Redo Work
	// Held opens the work that waits for an audit. A step that fills a table, or works on held rows, needs it.
	Held func(ctx context.Context, site Site, job jobs.Job) (Held, error)
	// Sample tries the step on at most so many rows, and takes the size of what it returns from room. A step that
	// CanBeSampled needs it.
	Sample func(ctx context.Context, site Site, job jobs.Job, most int, room *int) (jobs.Sample, error)
	// Render logs the SQL or the command that the step would run, if its Uses and Script do not say that well enough.
	Render func(ctx context.Context, site Site, job jobs.Job) error
	// Changed says how the step's files differ from those that an earlier attempt read.
	Changed func(ctx context.Context, site Site, job jobs.Job, before []jobs.Input) ([]string, error)
}

var registered = map[spec.Kind]Kind{}

// Register makes kinds of step known, in the order in which messages and forms list them. Call it from an init
// function. It panics if a kind lacks a function that its traits call for.
func Register(kinds ...Kind) {
	for _, kind := range kinds {
		name := kind.Definition.Kind()
		if missing := kind.missing(); missing != "" {
			panic(fmt.Sprintf("the kind of step %s needs a %s function", name, missing))
		}
		registered[name] = kind
		spec.RegisterKind(kind.Definition)
	}
}

func (k Kind) missing() string {
	action := spec.NewAction(k.Definition)
	_, expands := k.Definition.(spec.Expander)
	switch {
	case expands:
	case k.Run == nil:
		return "Run"
	case k.RollBack == nil && action.Undoable() && action.ChangesData():
		return "RollBack"
	// An empty definition may not be Undoable yet, as when that takes a setting.
	case k.Redo == nil && k.RollBack != nil && !action.Traits().Repeatable:
		return "Redo"
	case k.Held == nil && action.CanBeHeld():
		return "Held"
	case k.Sample == nil && action.CanBeSampled():
		return "Sample"
	}
	return ""
}

// KindOf gives the kind of a step. It is the zero value if a newer release stored the step, in a kind of its own.
func KindOf(step *spec.Step) Kind { return registered[step.Kind()] }

// Do does a job, by the kind of its step. It keeps a kind's Run from the jobs that its traits do not allow for.
func Do(ctx context.Context, site Site, job jobs.Job) (jobs.Result, error) {
	kind := KindOf(job.Step)
	switch {
	case kind.Run == nil:
		return jobs.Result{}, fmt.Errorf("this release of Weir does not know the kind of the step %s", job.Step.Name)
	case job.Rollback && kind.RollBack != nil:
		return kind.RollBack(ctx, site, job)
	case job.Rollback && job.Step.ChangesData():
		return jobs.Result{}, ErrNoUndo
	case job.Rollback:
		return jobs.Result{}, nil
	// A scripted step tells by its receipt whether its earlier work still stands.
	case job.Undo && job.OnlyOnce && !job.Step.IsScripted():
		return jobs.Result{}, refuseRepeat(job)
	case job.Undo && kind.Redo != nil:
		return kind.Redo(ctx, site, job)
	case job.Undo && job.Step.UndoesBeforeRedo():
		return jobs.Result{}, ErrNotUndone
	}
	return kind.Run(ctx, site, job)
}
