package convert

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// maxAhead caps the blocks that are converted before the database asks for them.
	maxAhead = 6
	// maxOrigins caps what is remembered to find the line of a row that the database refuses.
	maxOrigins = 1 << 16
)

// Feed converts a source's rows in parallel, and hands out their batches in order.
type Feed struct {
	plan    *Plan
	account *Account
	queue   Queue
	cancel  context.CancelFunc
	verify  func() error
	// readErr and paused are set before queue is closed.
	readErr error
	paused  bool

	mu sync.Mutex
	// ended, once set, is the error that every further call of next returns.
	ended error
}

// StartFeed reads until the source ends or, unless it is zero, until pauseAt. Call Stop when done.
func StartFeed(ctx context.Context, source Source, plan *Plan, account *Account, pauseAt time.Time) *Feed {
	reading, cancel := context.WithCancel(ctx)
	f := &Feed{
		plan: plan, account: account, cancel: cancel,
		queue:  Queue{promises: make(chan chan Converted, min(runtime.GOMAXPROCS(0)+1, maxAhead))},
		verify: func() error { return source.Verify(reading) },
	}
	// What a merge leaves in its table is not what it was sent.
	if !plan.mapping.step.Mode.Merges() {
		d := plan.mapping.dialect
		f.queue.passing = digests.NewPassing(d, plan.Shape().Sent(d))
	}
	go func() {
		defer close(f.queue.promises)
		f.paused, f.readErr = source.Read(reading, plan, f.queue, pauseAt)
	}()
	return f
}

// ReadAhead returns once the whole source is in memory, and its connection is free.
func (f *Feed) ReadAhead() {
	var all []chan Converted
	for promise := range f.queue.promises {
		all = append(all, promise)
	}
	f.queue.promises = make(chan chan Converted, len(all))
	for _, promise := range all {
		f.queue.promises <- promise
	}
	close(f.queue.promises)
}

// Stop returns once nothing uses the source any more.
func (f *Feed) Stop() {
	f.cancel()
	for promise := range f.queue.promises {
		<-promise
	}
}

// Paused tells, after Stop, whether the source has more rows for a later invocation.
func (f *Feed) Paused() bool { return f.paused }

// next gives io.EOF only if the rows so far may be kept. It is safe for concurrent use.
func (f *Feed) next() (Converted, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	a := f.account
	for f.ended == nil {
		promise, more := <-f.queue.promises
		if !more {
			f.ended = f.verdict()
			break
		}
		out := <-promise
		f.ended = f.record(out)
		if f.ended != nil {
			break
		}
		if !a.limit.hopeless(&a.Tally) {
			if f.plan.mapping.step.Mode.Merges() {
				out.number(a.Tally.Loaded)
			}
			return out, nil
		}
		// The load will fail, and reads on only to collect more rejects.
		out.batch.Release()
		if a.SeenEnough() {
			f.ended = a.Judge()
		}
	}
	return Converted{}, f.ended
}

func (f *Feed) record(out Converted) error {
	if err := f.account.record(out); err != nil {
		return err
	}
	if groups := f.account.groups; groups != nil {
		groups.Add(f.plan.published(), out.batch)
	}
	f.account.showProgress(out)
	return out.err
}

// verdict is io.EOF if the rows may be kept, now that the source has ended or paused.
func (f *Feed) verdict() error {
	a := f.account
	if f.readErr != nil {
		return f.readErr
	}
	if !f.paused {
		err := f.verify()
		switch {
		case err == nil:
		case errors.As(err, new(SumError)) && a.Tally.FirstInTotal != "":
			return fmt.Errorf("%s. That may be why %w", a.Tally.FirstInTotal, err)
		case a.limit.exceeded(&a.Tally):
			return errors.Join(err, a.Judge())
		default:
			return err
		}
	}
	if !f.paused || a.limit.hopeless(&a.Tally) {
		if err := a.Judge(); err != nil {
			return err
		}
	}
	return io.EOF
}

// Insert sends batches to a table until the feed ends. Several transactions may do so at once.
func (f *Feed) Insert(ctx context.Context, tx warehouse.Tx, target *publish.Target, into warehouse.Insertion) error {
	var sent int64
	var origins []origin
	// failed is set if an error came from reading or converting, and not from the database.
	var failed atomic.Bool
	into.Next = func() (*rows.Batch, error) {
		out, err := f.next()
		if err != nil {
			failed.Store(!errors.Is(err, io.EOF))
			return nil, err
		}
		if len(origins) > maxOrigins {
			origins = slices.Delete(origins, 0, maxOrigins/2)
		}
		for _, o := range out.origins {
			o.row += sent
			origins = append(origins, o)
		}
		sent += int64(out.batch.Len())
		return out.batch, nil
	}
	taken, err := tx.Insert(ctx, into)
	if refused, ok := errors.AsType[*warehouse.RowError](err); ok {
		if after := sort.Search(len(origins), func(i int) bool { return origins[i].row > refused.Row }); after > 0 {
			o := origins[after-1]
			return fmt.Errorf("%s:%d: the table %s refused the row, so nothing was loaded: %w",
				o.file, o.line+refused.Row-o.row, target.Name(), err)
		}
	}
	if err != nil && !failed.Load() {
		return fmt.Errorf("cannot write to the table %s, so nothing was loaded: %w", target.Name(), err)
	}
	if err != nil {
		return err
	}
	return target.CheckTaken(taken, sent)
}
