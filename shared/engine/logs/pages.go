// Package logs keeps the log and the rejected rows of each attempt, and reads them a page at a time.
package logs

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
)

// Reader reads what attempts have written.
type Reader struct{ records *state.Store }

// NewReader returns a reader of a store's logs.
func NewReader(records *state.Store) *Reader { return &Reader{records: records} }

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

// Log reads a page of an attempt's log.
func (r *Reader) Log(ctx context.Context, id jobs.StepID, page Page) (LogPage, error) {
	attempt, blob, err := r.openOutput(ctx, id, page, logBlob)
	if err != nil {
		return LogPage{}, err
	}
	defer blob.Close()
	text, err := io.ReadAll(io.LimitReader(blob, pageBytes))
	if err != nil {
		return LogPage{}, err
	}
	if len(text) == pageBytes {
		// The last character may be cut in two, so it is left for the next page.
		for back := 1; back <= utf8.UTFMax; back++ {
			if utf8.RuneStart(text[pageBytes-back]) {
				text = text[:pageBytes-back]
				break
			}
		}
	}
	seen, err := r.seenText(ctx, logBlob(id, attempt), page.Offset, text)
	return LogPage{Attempt: attempt, Text: seen, Next: page.Offset + int64(len(text))}, err
}

// RejectsPage is some of an attempt's rejected rows. It is empty at the end.
type RejectsPage struct {
	Attempt int           `json:"attempt"`
	Rejects []jobs.Reject `json:"rejects"`
	Next    int64         `json:"next"`
}

// Rejects reads a page of the rows that an attempt rejected.
func (r *Reader) Rejects(ctx context.Context, id jobs.StepID, page Page) (RejectsPage, error) {
	stored, err := r.storedRejects(ctx, id, page)
	if err == nil {
		err = r.hideRejects(ctx, id, &stored)
	}
	if err != nil {
		return RejectsPage{}, err
	}
	return stored, nil
}

func (r *Reader) storedRejects(ctx context.Context, id jobs.StepID, page Page) (RejectsPage, error) {
	attempt, blob, err := r.openOutput(ctx, id, page, rejectsBlob)
	if err != nil {
		return RejectsPage{}, err
	}
	defer blob.Close()
	result := RejectsPage{Attempt: attempt, Rejects: []jobs.Reject{}, Next: page.Offset}
	decoder := json.NewDecoder(blob)
	for result.Next < page.Offset+pageBytes && (page.Rows == 0 || len(result.Rejects) < page.Rows) {
		var row jobs.Reject
		err := decoder.Decode(&row)
		switch {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			// A running or killed attempt's last row may be half written.
			return result, nil
		case err != nil && result.Next > 0 && len(result.Rejects) == 0:
			// The caller's offset is not at the start of a row.
			return RejectsPage{}, refusal.Invalidf("no rejected row can be read at offset %d: %s", page.Offset, err)
		case err != nil:
			return RejectsPage{}, err
		}
		result.Rejects = append(result.Rejects, row)
		result.Next = page.Offset + decoder.InputOffset()
	}
	return result, nil
}

// openOutput opens the log or the rejected rows at a page's offset, and returns the number of the page's attempt.
func (r *Reader) openOutput(
	ctx context.Context, id jobs.StepID, page Page, name func(jobs.StepID, int) string,
) (int, io.ReadCloser, error) {
	_, attempt, err := r.records.FindAttempt(ctx, id, page.Attempt)
	if err != nil {
		return 0, nil, err
	}
	blob, err := r.records.Blobs.Open(ctx, name(id, attempt.Number), page.Offset)
	if errors.Is(err, fs.ErrNotExist) {
		return attempt.Number, io.NopCloser(&bytes.Buffer{}), nil
	}
	return attempt.Number, blob, err
}
