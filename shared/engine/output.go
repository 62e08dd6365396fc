package engine

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"sync"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// output keeps an attempt's log and rejected rows.
type output struct {
	log, rejectsBlob *lazyBlob

	mutex   sync.Mutex
	rejects *bufio.Writer
}

func (e *Engine) newOutput(ctx context.Context, id jobs.StepID, attempt int) *output {
	lazy := func(name string) *lazyBlob {
		return &lazyBlob{open: func() (io.WriteCloser, error) { return e.options.Blobs.Append(ctx, name) }}
	}
	o := &output{log: lazy(logBlob(id, attempt)), rejectsBlob: lazy(rejectsBlob(id, attempt))}
	o.rejects = bufio.NewWriter(o.rejectsBlob)
	return o
}

func (o *output) reject(row jobs.Reject) error {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return json.NewEncoder(o.rejects).Encode(row)
}

func (o *output) close() error {
	return errors.Join(o.rejects.Flush(), o.rejectsBlob.Close(), o.log.Close())
}

// lazyBlob costs nothing unless it is written to. It is safe for concurrent use.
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

// pageBytes keeps a page, even with every byte escaped, within what a function may return.
const pageBytes = 512 << 10

// Page selects part of an attempt's output.
type Page struct {
	// Attempt is the latest if zero.
	Attempt int
	// Offset is zero, or the Next of the page before.
	Offset int64
	// Rows, unless zero, is the most rejected rows to return.
	Rows int
}

// LogPage is part of an attempt's log. It is empty at the end.
type LogPage struct {
	Attempt int    `json:"attempt"`
	Text    string `json:"text"`
	Next    int64  `json:"next"`
}

// Log reads an attempt's log.
func (e *Engine) Log(ctx context.Context, id jobs.StepID, page Page) (LogPage, error) {
	attempt, blob, err := e.openOutput(ctx, id, page, logBlob)
	if err != nil {
		return LogPage{}, err
	}
	defer blob.Close()
	text, err := io.ReadAll(io.LimitReader(blob, pageBytes))
	if len(text) == pageBytes {
		// The last character may be cut in two, so it is left for the next page.
		for back := 1; back <= utf8.UTFMax; back++ {
			if utf8.RuneStart(text[pageBytes-back]) {
				text = text[:pageBytes-back]
				break
			}
		}
	}
	return LogPage{Attempt: attempt, Text: string(text), Next: page.Offset + int64(len(text))}, err
}

// RejectsPage is some of an attempt's rejected rows. It is empty at the end.
type RejectsPage struct {
	Attempt int           `json:"attempt"`
	Rejects []jobs.Reject `json:"rejects"`
	Next    int64         `json:"next"`
}

// Rejects reads the rows that an attempt rejected.
func (e *Engine) Rejects(ctx context.Context, id jobs.StepID, page Page) (RejectsPage, error) {
	attempt, blob, err := e.openOutput(ctx, id, page, rejectsBlob)
	if err != nil {
		return RejectsPage{}, err
	}
	defer blob.Close()
	result := RejectsPage{Attempt: attempt, Rejects: []jobs.Reject{}, Next: page.Offset}
	for decoder := json.NewDecoder(blob); result.Next < page.Offset+pageBytes && (page.Rows == 0 || len(result.Rejects) < page.Rows); {
		var row jobs.Reject
		// A running or killed attempt's last row may be half written.
		if err := decoder.Decode(&row); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		} else if err != nil && result.Next > 0 && len(result.Rejects) == 0 {
			return RejectsPage{}, refuse(Invalid, "no rejected row can be read at offset %d: %s", page.Offset, err)
		} else if err != nil {
			return RejectsPage{}, err
		}
		result.Rejects, result.Next = append(result.Rejects, row), page.Offset+decoder.InputOffset()
	}
	return result, nil
}

func (e *Engine) openOutput(ctx context.Context, id jobs.StepID, page Page, name func(jobs.StepID, int) string) (int, io.ReadCloser, error) {
	_, attempt, err := e.findAttempt(ctx, id, page.Attempt)
	if err != nil {
		return 0, nil, err
	}
	blob, err := e.options.Blobs.Open(ctx, name(id, attempt.Number), page.Offset)
	if errors.Is(err, fs.ErrNotExist) {
		return attempt.Number, io.NopCloser(&bytes.Buffer{}), nil
	}
	return attempt.Number, blob, err
}

// findAttempt returns the latest attempt if number is zero.
func (e *Engine) findAttempt(ctx context.Context, id jobs.StepID, number int) (*view, Attempt, error) {
	v, err := e.viewOf(ctx, id)
	if err != nil {
		return nil, Attempt{}, err
	}
	latest := v.step(id.Name).Latest
	switch {
	case latest.Number == 0:
		return nil, Attempt{}, refuse(NotFound, "step %s has not started", id)
	case number == 0 || number == latest.Number:
		return v, latest, nil
	case number < 0 || number > latest.Number:
		return nil, Attempt{}, refuse(NotFound, "step %s has no attempt %d: its latest is %d", id, number, latest.Number)
	}
	item, err := e.options.Store.Get(ctx, attemptKey(id, number))
	if err != nil {
		return nil, Attempt{}, err
	}
	var attempt Attempt
	err = decode(item, &attempt)
	return v, attempt, err
}

// Attempts lists a step's attempts, the oldest first.
func (e *Engine) Attempts(ctx context.Context, id jobs.StepID) ([]Attempt, error) {
	v, err := e.viewOf(ctx, id)
	if err != nil {
		return nil, err
	}
	attempts, err := list[Attempt](ctx, e, store.Query{Partition: attemptPartition(id)})
	if latest := v.step(id.Name).Latest; latest.Number > len(attempts) {
		attempts = append(attempts, latest)
	}
	return attempts, err
}
