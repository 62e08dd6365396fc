package logs

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"regexp"
	"unicode/utf8"

	"github.com/weir-etl/weir/shared/blobs"

	"github.com/weir-etl/weir/shared/jobs"
)

// ExcerptBytes is as much of a log as a person is shown at once.
const ExcerptBytes = 64 << 10

// Excerpt is part of an attempt's log, from the offset Start up to Next.
type Excerpt struct {
	LogPage
	Start int64 `json:"start"`
	More  bool  `json:"more" doc:"Set if the log goes on after this."`
}

// Excerpt reads a log from an offset or, if that is negative, its end.
func (r *Reader) Excerpt(ctx context.Context, id jobs.StepID, page Page) (Excerpt, error) {
	_, attempt, err := r.records.FindAttempt(ctx, id, page.Attempt)
	if err != nil {
		return Excerpt{}, err
	}
	name, start := logBlob(id, attempt.Number), max(page.Offset, 0)
	text, err := r.readPart(ctx, name, start, ExcerptBytes+1)
	if err == nil && page.Offset < 0 && len(text) > ExcerptBytes {
		if start, err = r.findTail(ctx, name); err == nil {
			text, err = r.readPart(ctx, name, start, ExcerptBytes+1)
		}
		if cut := bytes.IndexByte(text, '\n') + 1; cut < len(text) {
			text, start = text[cut:], start+int64(cut)
		}
	}
	more := len(text) > ExcerptBytes
	if more {
		text = text[:lastBreak(text)]
	}
	return Excerpt{LogPage{Attempt: attempt.Number, Text: string(text), Next: start + int64(len(text))}, start, more}, err
}

// lastBreak ends an excerpt after a line or, where that is too long, between characters.
func lastBreak(text []byte) int {
	end := ExcerptBytes
	if line := bytes.LastIndexByte(text[:end], '\n'); line >= 0 {
		return line + 1
	}
	for end > ExcerptBytes-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return end
}

// findTail returns an offset from which one excerpt reaches the end of a long log. Blobs do not tell their sizes, so
// it probes: twice as far each time, and then by halves.
func (r *Reader) findTail(ctx context.Context, name string) (int64, error) {
	inside, past := int64(ExcerptBytes), int64(0)
	for past == 0 || past-inside > ExcerptBytes/4 {
		probe := (inside + past) / 2
		if past == 0 {
			probe = 2 * inside
		}
		switch found, err := r.readPart(ctx, name, probe, 1); {
		case err != nil:
			return 0, err
		case len(found) > 0:
			inside = probe
		default:
			past = probe
		}
	}
	return past - ExcerptBytes, nil
}

// readPart takes a missing blob for an empty one.
func (r *Reader) readPart(ctx context.Context, name string, offset, most int64) ([]byte, error) {
	blob, err := r.records.Blobs.Open(ctx, name, offset)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer blob.Close()
	return io.ReadAll(io.LimitReader(blob, most))
}

// Matches takes a line of over 64 KB in pieces.
func Matches(ctx context.Context, in blobs.Store, id jobs.StepID, attempt int, pattern string) bool {
	blob, err := in.Open(ctx, logBlob(id, attempt), 0)
	if err != nil {
		return false
	}
	defer blob.Close()
	// The pattern was checked when it was applied.
	for expression, lines := regexp.MustCompile(pattern), bufio.NewReaderSize(blob, 64<<10); ; {
		line, _, err := lines.ReadLine()
		if err != nil || expression.Match(line) {
			return err == nil
		}
	}
}

// Beginning reads at most so many bytes of an attempt's log.
func (r *Reader) Beginning(ctx context.Context, id jobs.StepID, attempt int, most int64) ([]byte, error) {
	return r.readPart(ctx, logBlob(id, attempt), 0, most)
}
