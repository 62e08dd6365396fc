package steps_test

import (
	"errors"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

func TestMustUndo(t *testing.T) {
	for name, c := range map[string]struct {
		job             jobs.Job
		stands, hasUndo bool
		want            bool
		err             error
	}{
		"a first attempt":                {hasUndo: true},
		"a redo":                         {stands: true, hasUndo: true, want: true},
		"a harmless redo with no undo":   {stands: true},
		"a harmful redo with no undo":    {job: jobs.Job{OnlyOnce: true}, stands: true, err: steps.ErrOnlyOnce},
		"a first attempt that runs once": {job: jobs.Job{OnlyOnce: true}},
		"a rollback":                     {job: jobs.Job{Rollback: true}, stands: true, hasUndo: true, want: true},
		"a rollback with no undo":        {job: jobs.Job{Rollback: true, OnlyOnce: true}, stands: true, err: steps.ErrNoUndo},
		"a rollback of nothing":          {job: jobs.Job{Rollback: true}},
	} {
		c.job.Step = new(spec.Step)
		if got, err := steps.MustUndo(c.job, c.stands, c.hasUndo); got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s gave %t, %v", name, got, err)
		}
	}
}
