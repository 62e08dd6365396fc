package steps

import (
	"errors"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
)

// ErrNoUndo is the answer to a rollback of work that cannot be taken back.
var ErrNoUndo = errors.New("the step has no undo, so it cannot be rolled back")

// ErrOnlyOnce is the answer to a redo that would build on the step's own earlier work.
var ErrOnlyOnce = errors.New("the step has been done before in this cycle, and has no undo, so it changed nothing")

func refuseRepeat(job jobs.Job) error { return fmt.Errorf("%w. %s", ErrOnlyOnce, job.Step.WayToRedo()) }

// ErrNotUndone is the answer to a redo of an Undoable step whose kind would not take the earlier work back.
var ErrNotUndone = errors.New("the step's earlier work stands, and its kind does not undo that in a redo, " +
	"so it changed nothing. Roll the step back first")

// MustUndo tells whether a step must run its undo, before its work or in place of it. stands says whether earlier work
// of the step is still in place: a receipt knows that, and for a step with none it is job.Undo or job.Rollback.
func MustUndo(job jobs.Job, stands, hasUndo bool) (bool, error) {
	switch {
	case !stands || hasUndo:
		return stands, nil
	case job.Rollback:
		return false, ErrNoUndo
	case job.OnlyOnce:
		return false, refuseRepeat(job)
	// A script's undo may be only comments. Any other kind has promised an undo, and has not given it.
	case job.Step.UndoesBeforeRedo() && !job.Step.IsScripted():
		return false, ErrNotUndone
	}
	return false, nil
}

// ForUndo gives a job the macros of the attempt that it undoes, whose parameters may have been different.
func ForUndo(job jobs.Job) jobs.Job {
	if job.UndoMacros.Run != "" {
		job.Macros = job.UndoMacros
	}
	return job
}
