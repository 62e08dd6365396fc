package file

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/steps/load/convert"
)

// Place is how far the files have been read. It is a stored format, as part of a paused load.
type Place struct {
	// Files pins the version of each file. The first Done have been read, and have their SHA256.
	Files []jobs.Input `json:"files"`
	Done  int          `json:"done"`
	// Within is set if the next file has been read in part.
	Within   *within          `json:"within,omitempty"`
	Warnings convert.Warnings `json:"warnings,omitempty"`
	// Counts has one for each file that has been opened.
	Counts []*fileCount `json:"counts,omitempty"`
	// Headers has each different one among the files that have been read.
	Headers []header `json:"headers,omitempty"`
}

// within is a place inside a file.
type within struct {
	Position formats.Position `json:"position"`
	// Hash is the state of SHA-256 after Hashed bytes.
	Hash   []byte `json:"hash"`
	Hashed int64  `json:"hashed"`
}

// reader reads a list of files as blocks.
type reader struct {
	Place
	location files.Location
	format   string
	options  formats.Options
	// ignores is set if fields that are not loaded need no warning.
	ignores bool

	// stream, opened and head are those of the open file, if any.
	stream *hashedStream
	opened *catalog.Opened
	head   formats.Head
	// footer is that of the last file to have ended.
	footer []formats.Record
	// doneBytes is the size of the files that have been read.
	doneBytes int64
	// counting guards the rows and sums in Counts.
	counting sync.Mutex
}

// another gives a reader of other files, which are written as this one's are.
func (r *reader) another(inputs []jobs.Input) *reader {
	return &reader{Place: Place{Files: slices.Clone(inputs)}, location: r.location, format: r.format, options: r.options}
}

// eachHead opens each file that has a header, and reads no further than it must.
func (r *reader) eachHead(ctx context.Context, visit func(*reader) error) error {
	defer r.close()
	for ; ctx.Err() == nil; r.Done++ {
		err := r.open(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(r)
		}
		if err != nil {
			return err
		}
		r.close()
	}
	return context.Cause(ctx)
}

// pin adds files to read, as they are now.
func (r *reader) pin(ctx context.Context, names ...string) error {
	for _, name := range names {
		info, err := r.location.Stat(ctx, name)
		if err != nil {
			return err
		}
		r.Files = append(r.Files, jobs.Input{File: name, Size: info.Size, Stamp: info.Stamp})
	}
	return nil
}

func sizeOf(inputs []jobs.Input) (size int64) {
	for _, input := range inputs {
		size += input.Size
	}
	return size
}

func (r *reader) name() string { return r.Files[r.Done].File }

func (r *reader) note(notes []string) {
	for _, note := range notes {
		r.Warnings.Add("%s %s", r.name(), note)
	}
}

func (r *reader) warnUnused(names []string) {
	r.Warnings.Add("%s: not loaded, since columns does not list them: %s",
		r.name(), steps.Shorten(strings.Join(names, ", ")))
}

// open makes sure that a file is open, passing over those that lack even a header. After the last it gives io.EOF.
func (r *reader) open(ctx context.Context) error {
	for r.opened == nil {
		if r.Done == len(r.Files) {
			return io.EOF
		}
		if err := r.openNext(ctx); err != nil {
			return cells.InFile(r.name(), err)
		}
		if r.options.Width == 0 && r.head.Header == nil {
			r.Warnings.Add("%s is empty", r.name())
			if err := r.passOver(); err != nil {
				return err
			}
		}
	}
	return nil
}

// passOver reads to the end of a file that has no fields.
func (r *reader) passOver() error {
	for {
		block, err := r.next(nil)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if record := (formats.Record{}); block.Next(&record) {
			return cells.InFile(r.name(),
				formats.Errorf(record.Line, "the row %s", cmp.Or(record.Fault, "has no fields")))
		}
	}
}

func (r *reader) openNext(ctx context.Context) error {
	file := r.Files[r.Done]
	r.stream = &hashedStream{hash: sha256.New()}
	reopen := func(offset int64) (io.Reader, error) {
		r.stream.close()
		body, err := r.location.Reopen(ctx, file.File, file.Stamp, offset)
		r.stream.body, r.stream.at = body, offset
		return r.stream, err
	}
	if r.Within != nil {
		r.stream.hashed = r.Within.Hashed
		if err := r.stream.hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(r.Within.Hash); err != nil {
			return err
		}
	}
	stored := catalog.Stored{Name: file.File, Size: file.Size, Open: reopen, Ranges: rangesOf(ctx, r.location, file),
		OpenOther: func(name string) (io.ReadCloser, error) {
			body, _, err := r.location.Open(ctx, name)
			return body, err
		}}
	var err error
	if r.opened, err = catalog.Open(stored, r.format, r.options); err != nil {
		return err
	}
	r.head = r.opened.Head()
	if r.Within != nil {
		return r.opened.Resume(r.Within.Position)
	}
	r.note(r.head.Notes)
	if r.head.Spaced {
		r.Warnings.Add("%s has a space after each delimiter, which text keeps unless it is in quotes", file.File)
	}
	if line, _ := r.options.Header.Lines(); r.head.TitleLines > 0 && line == 0 {
		r.Warnings.Add("%s: skipped %s above the header, which is on line %d",
			file.File, steps.Count(int64(r.head.TitleLines), "line"), r.head.HeaderLine)
	}
	return nil
}

// next returns a block of the open file. At the file's end it closes it, and gives io.EOF.
func (r *reader) next(buffer []byte) (*formats.Block, error) {
	block, err := r.opened.Next(buffer)
	if errors.Is(err, io.EOF) {
		if err := r.finishFile(); err != nil {
			return nil, cells.InFile(r.name(), err)
		}
		return nil, io.EOF
	}
	if err != nil {
		return nil, cells.InFile(r.name(), err)
	}
	return block, nil
}

func (r *reader) finishFile() error {
	// The digest covers what a format leaves unread, too.
	if _, err := io.Copy(io.Discard, r.stream); err != nil {
		return err
	}
	tail := r.opened.Tail()
	r.count().Skipped = tail.Blank
	r.count().Trailer = tail.Trailer
	r.count().Above = int64(r.head.TitleLines + r.head.HeaderRows + len(tail.Footer))
	r.footer = tail.Footer
	r.noteTail(tail)
	r.noteHeader()
	r.note(tail.Notes)
	if len(tail.Late) > 0 && !r.ignores {
		r.warnUnused(tail.Late)
	}
	r.Files[r.Done].SHA256 = hex.EncodeToString(r.stream.hash.Sum(nil))
	r.doneBytes += r.Files[r.Done].Size
	r.Done, r.Within = r.Done+1, nil
	r.close()
	return nil
}

// pause notes the place in the open file, if its format can go on from there. Between two files there is always a
// place.
func (r *reader) pause() (paused bool, err error) {
	if r.opened == nil {
		return r.Done < len(r.Files), nil
	}
	at, canPause := r.opened.Position()
	if !canPause {
		return false, nil
	}
	r.noteTail(r.opened.Tail())
	state, err := r.stream.hash.(encoding.BinaryMarshaler).MarshalBinary()
	r.Within = &within{Position: at, Hash: state, Hashed: r.stream.hashed}
	return true, err
}

func (r *reader) resume(at Place) {
	r.close()
	r.Place = at
	r.doneBytes = sizeOf(at.Files[:at.Done])
}

func (r *reader) close() {
	if r.stream != nil {
		r.stream.close()
	}
	if r.opened != nil {
		r.opened.Close()
	}
	r.stream, r.opened = nil, nil
}

// hashedStream hashes each byte of a file once, however often it is read.
type hashedStream struct {
	body       io.ReadCloser
	hash       hash.Hash
	at, hashed int64
}

func (h *hashedStream) Read(p []byte) (int, error) {
	n, err := h.body.Read(p)
	h.at += int64(n)
	if h.at > h.hashed {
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
