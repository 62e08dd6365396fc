package postgres

import (
	"context"
	"sync"

	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// wakeFrom is how much of a COPY fits in the WAL buffers of a server with the default settings.
	wakeFrom  = 4 << 20
	wakeEvery = 1 << 20
)

// walWaker keeps the server's WAL writer at work during a long COPY. Left alone, that sleeps for 200 ms at a time, and
// the COPY has to write and sync the WAL itself, a page at a time. Any commit of a transaction with an ID wakes it.
type walWaker struct {
	// due is how much more may be sent before the next wake.
	due   int
	wakes chan struct{}
	stop  func()
}

func (db *database) startWALWaker(ctx context.Context) *walWaker {
	ctx, cancel := context.WithCancel(ctx)
	var working sync.WaitGroup
	w := &walWaker{due: wakeFrom, wakes: make(chan struct{}, 1), stop: func() { cancel(); working.Wait() }}
	working.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-w.wakes:
				// A failure costs only speed.
				if db.commitNothing(ctx) != nil {
					return
				}
			}
		}
	})
	return w
}

func (db *database) commitNothing(ctx context.Context) error {
	pooled, err := db.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	defer pooled.Release()
	// Cancelling a statement takes longer than finishing this one.
	cleanup, cancel := warehouse.CleanupContext(ctx)
	defer cancel()
	return pooled.Conn().PgConn().Exec(cleanup, "select txid_current()").Close()
}

func (w *walWaker) sent(bytes int) {
	w.due -= bytes
	if w.due > 0 {
		return
	}
	w.due = wakeEvery
	select {
	case w.wakes <- struct{}{}:
	default:
	}
}
