package logs

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/weir-etl/weir/shared/blobs"

	"github.com/weir-etl/weir/shared/jobs"
)

// Output keeps an attempt's log and rejected rows.
type Output struct {
	log, rejectsBlob *lazyBlob

	mutex   sync.Mutex
	rejects *bufio.Writer
}

// NewOutput returns an attempt's output, which adds to whatever the attempt wrote before it paused.
func NewOutput(ctx context.Context, to blobs.Store, id jobs.StepID, attempt int) *Output {
	lazy := func(name string) *lazyBlob {
		return &lazyBlob{open: func() (io.WriteCloser, error) { return to.Append(ctx, name) }}
	}
	o := &Output{log: lazy(logBlob(id, attempt)), rejectsBlob: lazy(rejectsBlob(id, attempt))}
	o.rejects = bufio.NewWriter(o.rejectsBlob)
	return o
}

// Write adds to the log. It is safe for concurrent use.
func (o *Output) Write(data []byte) (int, error) { return o.log.Write(data) }

// Reject keeps a row that was not loaded. It is safe for concurrent use.
func (o *Output) Reject(row jobs.Reject) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return json.NewEncoder(o.rejects).Encode(row)
}

// Close stores whatever is still buffered. Nothing may be written after it.
func (o *Output) Close() error {
	return errors.Join(o.rejects.Flush(), o.rejectsBlob.Close(), o.log.Close())
}

// lazyBlob opens its blob at the first write, so that an attempt with no output stores nothing. It is safe for
// concurrent use.
type lazyBlob struct {
	open  func() (io.WriteCloser, error)
	mutex sync.Mutex
	blob  io.WriteCloser
}

func (l *lazyBlob) Write(data []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.blob == nil {
		blob, err := l.open()
		if err != nil {
			return 0, err
		}
		l.blob = blob
	}
	return l.blob.Write(data)
}

func (l *lazyBlob) Close() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.blob == nil {
		return nil
	}
	return l.blob.Close()
}

func logBlob(id jobs.StepID, attempt int) string {
	return fmt.Sprintf("logs/%s/%d.log", id, attempt)
}

func rejectsBlob(id jobs.StepID, attempt int) string {
	return fmt.Sprintf("rejects/%s/%d.jsonl", id, attempt)
}

// Delete removes an attempt's log and its rejected rows.
func Delete(ctx context.Context, from blobs.Store, id jobs.StepID, attempt int) error {
	return errors.Join(from.Delete(ctx, logBlob(id, attempt)), from.Delete(ctx, rejectsBlob(id, attempt)))
}
