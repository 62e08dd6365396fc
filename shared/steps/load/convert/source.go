package convert

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/digests"
)

// Source is a load's source whose rows pass through Weir.
type Source interface {
	// Read queues rows until there are no more or, unless pauseAt is zero, until it finds a place to pause after then.
	Read(ctx context.Context, plan *Plan, queue Queue, pauseAt time.Time) (paused bool, err error)
	// Verify is called once every row is converted, to check them against what their sender states.
	Verify(ctx context.Context) error
}

// SumError marks an error of Verify that a rejected value may explain: a sum is not what the sender states.
type SumError struct{ Err error }

func (e SumError) Error() string { return e.Err.Error() }
func (e SumError) Unwrap() error { return e.Err }

// Queue keeps a source's rows in order while they are converted in parallel.
type Queue struct {
	promises chan chan Converted
	passing  *digests.Passing
}

func (q Queue) hashed(out Converted) Converted {
	if out.err == nil {
		out.digest = q.passing.Sum(out.batch)
	}
	return out
}

// Go converts in the background. It waits while the queue is full.
func (q Queue) Go(convert func() Converted) {
	promise := make(chan Converted, 1)
	go func() { promise <- q.hashed(convert()) }()
	q.promises <- promise
}

// hugeBatch is the size from which nothing more is read until the batch has been taken.
const hugeBatch = 4 << 20

// GoBatch is Go for a batch that has been read already, and may be too large to keep several of in memory.
func (q Queue) GoBatch(batch *rows.Batch, convert func() Converted) {
	if len(batch.Buffer) <= hugeBatch {
		q.Go(convert)
		return
	}
	out, promise := q.hashed(convert()), make(chan Converted)
	q.promises <- promise
	promise <- out
}

// MaxWarnings is the most that a source reports.
const MaxWarnings = 20

// Warnings are what a source has to say of itself.
type Warnings []string

// Add leaves out a warning that is there already, or is one too many.
func (w *Warnings) Add(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); len(*w) < MaxWarnings && !slices.Contains(*w, warning) {
		*w = append(*w, warning)
	}
}
