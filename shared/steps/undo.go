package steps

import (
	"errors"

	"github.com/weir-etl/weir/shared/jobs"
)

// ErrNoUndo is the answer to a rollback of work that cannot be taken back.
var ErrNoUndo = errors.New("the step has no undo, so it cannot be rolled back")

// ErrOnlyOnce is the answer to a redo that would build on the step's own earlier work.
var ErrOnlyOnce = errors.New("the step has been done before in this cycle, and has no undo, so it changed nothing. " +
	"Give it an undo, or repeatable: true if doing it twice is harmless")

// MustUndo tells whether a step must run its undo, before its work or in place of it. stands says whether earlier work
// of the step is still in place: a receipt knows that, and for a step with none it is job.Undo or job.Rollback.
func MustUndo(job jobs.Job, stands, hasUndo bool) (bool, error) {
	switch {
	case !stands || hasUndo:
		return stands, nil
	case job.Rollback:
		return false, ErrNoUndo
	case job.OnlyOnce:
		return false, ErrOnlyOnce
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
