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

// excerptAndMore is how much is read for an excerpt. The extra byte shows whether the log goes on.
const excerptAndMore = ExcerptBytes + 1

// Excerpt is part of an attempt's log, from the offset Start up to Next.
type Excerpt struct {
	LogPage
	Start int64 `json:"start"`
	More  bool  `json:"more" doc:"Set if the log goes on after this."`
}

// Excerpt reads up to ExcerptBytes of a log from the page's offset. A negative offset asks for the end of the log.
func (r *Reader) Excerpt(ctx context.Context, id jobs.StepID, page Page) (Excerpt, error) {
	_, attempt, err := r.records.FindAttempt(ctx, id, page.Attempt)
	if err != nil {
		return Excerpt{}, err
	}
	name := logBlob(id, attempt.Number)
	start := max(page.Offset, 0)
	text, err := r.readPart(ctx, name, start, excerptAndMore)
	if err != nil {
		return Excerpt{}, err
	}
	if page.Offset < 0 && len(text) > ExcerptBytes {
		text, start, err = r.readTail(ctx, name)
		if err != nil {
			return Excerpt{}, err
		}
	}
	more := len(text) > ExcerptBytes
	if more {
		text = text[:lastBreak(text)]
	}
	seen, err := r.seenText(ctx, name, start, text)
	shown := LogPage{Attempt: attempt.Number, Text: seen, Next: start + int64(len(text))}
	return Excerpt{LogPage: shown, Start: start, More: more}, err
}

// readTail reads the end of a long log, from the start of a line if it can, and returns the offset of what it read.
func (r *Reader) readTail(ctx context.Context, name string) (text []byte, start int64, err error) {
	start, err = r.findTail(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	text, err = r.readPart(ctx, name, start, excerptAndMore)
	if err != nil {
		return nil, 0, err
	}
	if secondLine := bytes.IndexByte(text, '\n') + 1; secondLine < len(text) {
		return text[secondLine:], start + int64(secondLine), nil
	}
	return text, start, nil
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
	inside := int64(ExcerptBytes) // an offset that is known to be within the log
	var past int64                // an offset that is known to be past its end, or zero until one is found
	for past == 0 || past-inside > ExcerptBytes/4 {
		probe := (inside + past) / 2
		if past == 0 {
			probe = 2 * inside
		}
		found, err := r.readPart(ctx, name, probe, 1)
		if err != nil {
			return 0, err
		}
		if len(found) > 0 {
			inside = probe
		} else {
			past = probe
		}
	}
	return past - ExcerptBytes, nil
}

// readPart reads at most so many bytes of a blob. An attempt that wrote nothing has no blob, which reads as empty.
func (r *Reader) readPart(ctx context.Context, name string, offset, most int64) ([]byte, error) {
	blob, err := r.records.Blobs.Open(ctx, name, offset)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	return io.ReadAll(io.LimitReader(blob, most))
}

// Matches tells whether a line of an attempt's log matches a regular expression. A line of over 64 KB is matched in
// pieces, and a log that cannot be read matches nothing.
func Matches(ctx context.Context, in blobs.Store, id jobs.StepID, attempt int, pattern string) bool {
	blob, err := in.Open(ctx, logBlob(id, attempt), 0)
	if err != nil {
		return false
	}
	defer blob.Close()
	// The pattern was checked when it was applied.
	expression := regexp.MustCompile(pattern)
	lines := bufio.NewReaderSize(blob, 64<<10)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return false
		}
		if expression.Match(line) {
			return true
		}
	}
}

// Beginning reads at most so many bytes of an attempt's log, with its hidden values still in it.
func (r *Reader) Beginning(ctx context.Context, id jobs.StepID, attempt int, most int64) ([]byte, error) {
	return r.readPart(ctx, logBlob(id, attempt), 0, most)
}
