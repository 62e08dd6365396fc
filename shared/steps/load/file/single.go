package file

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/formats/catalog"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// ErrEmpty says that a file lacks even a header.
var ErrEmpty = errors.New("is empty")

// Single is one file that is read for its own sake, not for a load.
type Single struct {
	Format string
	Head   formats.Head

	reader *reader
	// opened is kept here too, since the reader drops its own reference at the end of the file.
	opened *catalog.Opened
}

// OpenSingle opens from.File, and guesses where its header is. Call Close when done.
func OpenSingle(ctx context.Context, location files.Location, from loadspec.Source) (*Single, error) {
	r := &reader{location: location, format: from.Format, options: optionsFor(from)}
	r.options.Guess = true
	if err := r.pin(ctx, from.File); err != nil {
		return nil, err
	}
	if err := r.open(ctx); err != nil {
		r.close()
		if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s %w", from.File, ErrEmpty)
		}
		return nil, err
	}
	return &Single{Format: r.opened.Format, Head: r.head, reader: r, opened: r.opened}, nil
}

// Next returns a block, or io.EOF. It may reuse buffer.
func (s *Single) Next(buffer []byte) (*formats.Block, error) { return s.reader.next(buffer) }

// Tail is what has been found after the rows.
func (s *Single) Tail() formats.Tail { return s.opened.Tail() }

// Close may be called at any point in the file.
func (s *Single) Close() { s.reader.close() }
