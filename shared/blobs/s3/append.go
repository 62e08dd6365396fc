package s3

import (
	"context"
	"io"
	"io/fs"
	"sync"
	"time"
)

const (
	flushBytes   = 4 << 20
	flushDelay   = 3 * time.Second
	flushTimeout = 30 * time.Second
)

// Append implements blobs.Store.
func (s *Store) Append(ctx context.Context, name string) (io.WriteCloser, error) {
	segments, err := s.segments(ctx, name)
	if err != nil {
		return nil, err
	}
	w := &appender{ctx: context.WithoutCancel(ctx), store: s, name: name, exists: len(segments) > 0}
	if w.exists {
		w.offset = segments[len(segments)-1].end
	}
	return w, nil
}

// appender gathers bytes, and stores them as the next segment when they are many or have waited.
type appender struct {
	ctx   context.Context
	store *Store
	name  string

	mu      sync.Mutex
	exists  bool
	closed  bool
	offset  int64
	pending []byte
	timer   *time.Timer
}

func (w *appender) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return 0, fs.ErrClosed
	}
	if len(w.pending) >= flushBytes {
		if err := w.flush(); err != nil {
			return 0, err
		}
	}
	w.pending = append(w.pending, p...)
	if w.timer == nil {
		w.timer = time.AfterFunc(flushDelay, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			// After a failure the bytes stay pending, and Write or Close reports it if it lasts.
			_ = w.flush()
		})
	}
	return len(p), nil
}

func (w *appender) Close() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	return w.flush()
}

func (w *appender) flush() error {
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
	if w.exists && len(w.pending) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(w.ctx, flushTimeout)
	defer cancel()
	if err := w.store.Put(ctx, segmentKey(w.name, w.offset), w.pending); err != nil {
		return err
	}
	w.exists = true
	w.offset += int64(len(w.pending))
	w.pending = nil
	return nil
}
