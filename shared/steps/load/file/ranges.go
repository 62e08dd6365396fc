package file

import (
	"context"
	"io"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/jobs"
)

// rangesOf reads a pinned file in place. It is nil if the location cannot.
func rangesOf(ctx context.Context, location files.Location, file jobs.Input) io.ReaderAt {
	if with, ok := location.(withLocalFile); ok {
		location = with.Location
		if file.File == with.file {
			location = with.local
		}
	}
	ranger, ok := location.(files.Ranger)
	if !ok {
		return nil
	}
	return rangeReader(func(into []byte, offset int64) error {
		return ranger.ReadRange(ctx, file.File, file.Stamp, offset, into)
	})
}

// rangeReader is never asked for bytes past the end of its file.
type rangeReader func(into []byte, offset int64) error

func (read rangeReader) ReadAt(into []byte, offset int64) (int, error) {
	if err := read(into, offset); err != nil {
		return 0, err
	}
	return len(into), nil
}
