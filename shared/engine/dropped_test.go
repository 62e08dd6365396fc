package engine_test

import (
	"context"
	"errors"
	"testing"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/passes"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// fillable is a store on a disk that may be full.
type fillable struct {
	store.Store
	full bool
}

var errFull = errors.New("the disk is full")

func (f *fillable) Commit(ctx context.Context, writes ...store.Write) error {
	if f.full {
		return errFull
	}
	return f.Store.Commit(ctx, writes...)
}

func TestAStepWhoseEndCannotBeStoredIsNotRunningForEver(t *testing.T) {
	w := setUp(t, "[{name: land, sql: {connection: dw, run: x}}]")
	disk := &fillable{Store: w.store}
	w.options.Store, w.options.Owner, w.options.Alive = disk, "server", func(string) bool { return true }
	w.Engine = engine.New(w.options)
	w.work = func(_ context.Context, job jobs.Job) (jobs.Result, error) {
		disk.full = job.Attempt == 1
		return jobs.Result{}, nil
	}
	w.start()
	if _, err := w.Passes.Advance(t.Context(), passes.Ask{Pass: jobs.Pass{RunID: theRun, Number: 1}, Step: "land"}); !errors.Is(err, errFull) {
		t.Fatalf("got %v", err)
	}
	disk.full = false
	if status := w.settle(); status.Status != state.Succeeded || status.Steps[0].Attempt != 2 {
		t.Errorf("got %+v", status)
	}
}
