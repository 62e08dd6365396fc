package load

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

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// maxAhead caps the blocks that are converted before the database asks for them.
	maxAhead = 6
	// maxOrigins caps what is remembered to find the line of a row that the database refuses.
	maxOrigins = 1 << 16
)

// feed converts blocks in parallel, and hands out their batches in order.
type feed struct {
	*load
	plan *plan
	// queue holds a promise for each block.
	queue      chan chan converted
	cancel     context.CancelFunc
	totalBytes int64
	// vouch checks the control totals.
	vouch func() error
	// readErr and paused are set before queue is closed.
	readErr error
	paused  bool

	mu sync.Mutex
	// ended is what next returns from now on.
	ended error
}

// startFeed reads until the source ends or, unless it is zero, until pauseAt. Call stop when done.
func (l *load) startFeed(ctx context.Context, p *plan, pauseAt time.Time) *feed {
	f := &feed{load: l, plan: p, queue: make(chan chan converted, min(runtime.GOMAXPROCS(0)+1, maxAhead)), totalBytes: sizeOf(l.source.Files)}
	reading, cancel := context.WithCancel(ctx)
	f.cancel, f.vouch = cancel, func() error { return l.checkControl(reading) }
	go func() {
		defer close(f.queue)
		f.readErr = f.read(reading, p, pauseAt)
	}()
	return f
}

func (f *feed) stop() {
	f.cancel()
	for promise := range f.queue {
		<-promise
	}
}

func (f *feed) read(ctx context.Context, p *plan, pauseAt time.Time) error {
	if f.extraction != nil {
		return f.extraction.read(ctx, f, pauseAt)
	}
	var c *converter
	var count counter
	for ctx.Err() == nil {
		if c == nil {
			err := f.source.open(ctx)
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err == nil {
				c, err = f.converterFor(p)
			}
			if err != nil {
				return err
			}
			count = f.counterFor(p)
		}
		batch := rows.NewBatch()
		block, err := f.source.next(batch.Buffer)
		switch {
		case errors.Is(err, io.EOF):
			c = nil
		case err != nil:
			return err
		default:
			f.promiseBlock(c, count.watch(block), batch)
		}
		if !pauseAt.IsZero() && time.Now().After(pauseAt) {
			if f.paused, err = f.source.pause(); f.paused {
				return err
			}
		}
	}
	return context.Cause(ctx)
}

func (f *feed) promiseBlock(c *converter, count *counter, batch *rows.Batch) {
	bytes := f.source.doneBytes + f.source.stream.hashed
	f.promise(func() converted {
		out := c.convert(count.block, batch)
		count.finish()
		out.bytes = bytes
		return out
	})
}

func (f *feed) promise(convert func() converted) {
	promise := make(chan converted, 1)
	go func() { promise <- convert() }()
	f.queue <- promise
}

// handOver returns once out has been taken.
func (f *feed) handOver(out converted) {
	promise := make(chan converted)
	f.queue <- promise
	promise <- out
}

// next gives io.EOF only if the rows so far may be kept. It is safe for concurrent use.
func (f *feed) next() (converted, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for f.ended == nil {
		promise, more := <-f.queue
		if !more {
			f.ended = f.verdict()
			break
		}
		out := <-promise
		if f.ended = f.account(out); f.ended != nil {
			break
		}
		if !f.limit.hopeless(&f.tally) {
			f.number(out)
			return out, nil
		}
		if out.batch.Release(); f.limit.seenEnough(&f.tally) {
			f.ended = f.judge()
		}
	}
	return converted{}, f.ended
}

func (f *feed) account(out converted) error {
	if err := f.record(out); err != nil {
		return err
	}
	if f.groups != nil {
		f.groups.Add(f.plan.published(), out.batch)
	}
	if f.job.Progress != nil {
		f.job.Progress(engine.Progress{Rows: f.tally.Read, Bytes: out.bytes, TotalBytes: f.totalBytes})
	}
	return out.err
}

func (f *feed) verdict() error {
	if f.readErr != nil {
		return f.readErr
	}
	if !f.paused {
		switch err := f.vouch(); {
		case err == nil:
		case f.sumDiffers && f.tally.FirstInTotal != "":
			return fmt.Errorf("%s. That may be why %w", f.tally.FirstInTotal, err)
		case f.limit.exceeded(&f.tally):
			return errors.Join(err, f.judge())
		default:
			return err
		}
	}
	if !f.paused || f.limit.hopeless(&f.tally) {
		if err := f.judge(); err != nil {
			return err
		}
	}
	return io.EOF
}

// insert sends batches to a table until the feed ends. Several transactions may do so at once.
func (f *feed) insert(ctx context.Context, tx warehouse.Tx, into warehouse.Insertion) error {
	var sent int64
	var origins []origin
	// failed is set if an error is the feed's own.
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
			return fmt.Errorf("%s:%d: the table %s refused the row, so nothing was loaded: %w", o.file, o.line+refused.Row-o.row, f.table, err)
		}
	}
	if err != nil && !failed.Load() {
		return fmt.Errorf("cannot write to the table %s, so nothing was loaded: %w", f.table, err)
	}
	if err != nil {
		return err
	}
	return f.target.CheckTaken(taken, sent)
}
