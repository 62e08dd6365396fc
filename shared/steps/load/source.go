package load

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/steps"
)

const (
	// maxFiles keeps a result, which lists them, within one item of the store.
	maxFiles    = 1000
	maxWarnings = 20
)

// place is how far a source has been read. It is a stored format, as part of a savedLoad.
type place struct {
	// Files pins the version of each file. The first Done have been read, and have their SHA256.
	Files []engine.Input `json:"files"`
	Done  int            `json:"done"`
	// Within is set if the next file has been read in part.
	Within   *within  `json:"within,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Counts has one for each file that has been opened.
	Counts []*fileCount `json:"counts,omitempty"`
}

type within struct {
	Position formats.Position `json:"position"`
	// Hash is the state of SHA-256 after Hashed bytes.
	Hash   []byte `json:"hash"`
	Hashed int64  `json:"hashed"`
}

// source reads a list of files as blocks.
type source struct {
	place
	location files.Location
	format   string
	options  formats.Options

	// stream, reader and head are those of the open file, if any.
	stream *hashedStream
	reader *catalog.Opened
	head   formats.Head
	// doneBytes is the size of the files that have been read.
	doneBytes int64
	// counting guards the rows and sums in Counts.
	counting sync.Mutex
}

func (s *source) list(ctx context.Context, job engine.Job, pattern string, earlier []engine.Input) error {
	names, doubt, err := pickFiles(ctx, s.location, job, earlier)
	if err != nil {
		return err
	}
	if doubt != "" {
		s.warn("%s", doubt)
	}
	if len(names) == 0 {
		return fmt.Errorf("no file matches %s: %w", pattern, fs.ErrNotExist)
	}
	if len(names) > maxFiles {
		return fmt.Errorf("%s matches %d files, and the limit for one load is %d", pattern, len(names), maxFiles)
	}
	return s.pin(ctx, names...)
}

// pin adds files to read, as they are now.
func (s *source) pin(ctx context.Context, names ...string) error {
	for _, name := range names {
		info, err := s.location.Stat(ctx, name)
		if err != nil {
			return err
		}
		s.Files = append(s.Files, engine.Input{File: name, Size: info.Size, Stamp: info.Stamp})
	}
	return nil
}

func sizeOf(inputs []engine.Input) (size int64) {
	for _, input := range inputs {
		size += input.Size
	}
	return size
}

func (s *source) name() string { return s.Files[s.Done].File }

func (s *source) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); len(s.Warnings) < maxWarnings && !slices.Contains(s.Warnings, warning) {
		s.Warnings = append(s.Warnings, warning)
	}
}

func (s *source) note(notes []string) {
	for _, note := range notes {
		s.warn("%s %s", s.name(), note)
	}
}

func (s *source) warnUnused(names []string) {
	s.warn("%s: not loaded, since columns does not list them: %s", s.name(), steps.Shorten(strings.Join(names, ", ")))
}

// open makes sure that a file is open, passing over those that lack even a header. After the last it gives io.EOF.
func (s *source) open(ctx context.Context) error {
	for s.reader == nil {
		if s.Done == len(s.Files) {
			return io.EOF
		}
		if err := s.openNext(ctx); err != nil {
			return inFile(s.name(), err)
		}
		if s.options.Width == 0 && s.head.Header == nil {
			s.warn("%s is empty", s.name())
			if err := s.passOver(); err != nil {
				return err
			}
		}
	}
	return nil
}

// passOver reads to the end of a file that has no fields.
func (s *source) passOver() error {
	for {
		block, err := s.next(nil)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if record := (formats.Record{}); block.Next(&record) {
			return inFile(s.name(), formats.Errorf(record.Line, "the row %s", cmp.Or(record.Fault, "has no fields")))
		}
	}
}

func (s *source) openNext(ctx context.Context) error {
	file := s.Files[s.Done]
	s.stream = &hashedStream{hash: sha256.New()}
	reopen := func(offset int64) (io.Reader, error) {
		s.stream.close()
		body, err := s.location.Reopen(ctx, file.File, file.Stamp, offset)
		s.stream.body, s.stream.at = body, offset
		return s.stream, err
	}
	if s.Within != nil {
		s.stream.hashed = s.Within.Hashed
		if err := s.stream.hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(s.Within.Hash); err != nil {
			return err
		}
	}
	stored := catalog.Stored{Name: file.File, Size: file.Size, Open: reopen, OpenOther: func(name string) (io.ReadCloser, error) {
		body, _, err := s.location.Open(ctx, name)
		return body, err
	}}
	var err error
	if s.reader, err = catalog.Open(stored, s.format, s.options); err != nil {
		return err
	}
	if s.head = s.reader.Head(); s.Within != nil {
		return s.reader.Resume(s.Within.Position)
	}
	s.note(s.head.Notes)
	if s.head.Spaced {
		s.warn("%s has a space after each delimiter, which text keeps unless it is in quotes", file.File)
	}
	if lines := s.head.TitleLines; lines > 0 {
		s.warn("%s: skipped %s above the header, which is on line %d", file.File, steps.Count(int64(lines), "line"), s.head.HeaderLine)
	}
	return nil
}

// next returns a block of the open file. At the file's end it closes it, and gives io.EOF.
func (s *source) next(buffer []byte) (*formats.Block, error) {
	block, err := s.reader.Next(buffer)
	if errors.Is(err, io.EOF) {
		if err := s.finishFile(); err != nil {
			return nil, inFile(s.name(), err)
		}
		return nil, io.EOF
	}
	if err != nil {
		return nil, inFile(s.name(), err)
	}
	return block, nil
}

func (s *source) finishFile() error {
	// The digest covers what a format leaves unread, too.
	if _, err := io.Copy(io.Discard, s.stream); err != nil {
		return err
	}
	tail := s.reader.Tail()
	s.count().Skipped = tail.Blank
	if s.count().Trailer = tail.Trailer; s.head.HeaderLine > 0 {
		s.count().Above = int64(s.head.TitleLines) + 1
	}
	if s.note(tail.Notes); len(tail.Late) > 0 {
		s.warnUnused(tail.Late)
	}
	s.Files[s.Done].SHA256 = hex.EncodeToString(s.stream.hash.Sum(nil))
	s.doneBytes += s.Files[s.Done].Size
	s.Done, s.Within = s.Done+1, nil
	s.close()
	return nil
}

// pause notes the place in the open file, if its format can go on from there. Between two files there is always a place.
func (s *source) pause() (paused bool, err error) {
	if s.reader == nil {
		return s.Done < len(s.Files), nil
	}
	at, canPause := s.reader.Position()
	if !canPause {
		return false, nil
	}
	state, err := s.stream.hash.(encoding.BinaryMarshaler).MarshalBinary()
	s.Within = &within{Position: at, Hash: state, Hashed: s.stream.hashed}
	return true, err
}

func (s *source) resume(at place) {
	s.close()
	s.place, s.doneBytes = at, sizeOf(at.Files[:at.Done])
}

func (s *source) close() {
	if s.stream != nil {
		s.stream.close()
	}
	if s.reader != nil {
		s.reader.Close()
	}
	s.stream, s.reader = nil, nil
}

// inFile starts an error with the file and, if it has one, the line.
func inFile(name string, err error) error {
	if lineErr, ok := errors.AsType[*formats.LineError](err); ok {
		if lineErr.Line == 0 {
			return fmt.Errorf("%s: %s", name, lineErr.Cause)
		}
		return fmt.Errorf("%s:%d: %s", name, lineErr.Line, lineErr.Cause)
	}
	if strings.Contains(err.Error(), name) {
		return err
	}
	return fmt.Errorf("%s: %w", name, err)
}

// hashedStream hashes each byte of a file once, however often it is read.
type hashedStream struct {
	body       io.ReadCloser
	hash       hash.Hash
	at, hashed int64
}

func (h *hashedStream) Read(p []byte) (int, error) {
	n, err := h.body.Read(p)
	if h.at += int64(n); h.at > h.hashed {
		h.hash.Write(p[int64(n)-(h.at-h.hashed) : n])
		h.hashed = h.at
	}
	return n, err
}

func (h *hashedStream) close() {
	if h.body != nil {
		h.body.Close()
		h.body = nil
	}
}
