// Package files says what Weir needs from a place that holds files. Each kind of place is a package below it.
package files

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"
)

// ErrChanged means that a file is no longer the version that was being read.
var ErrChanged = errors.New("the file changed while it was being read")

// Location holds files. For a missing file, its methods return an error that matches fs.ErrNotExist.
type Location interface {
	// Stat describes the current version of a file.
	Stat(ctx context.Context, name string) (Info, error)
	// Open streams the current version. The stream never mixes versions unnoticed: it fails with ErrChanged.
	Open(ctx context.Context, name string) (io.ReadCloser, Info, error)
	// Reopen streams the version that stamp marks, from offset, which may be the file's size. If that version is
	// gone, it fails with ErrChanged.
	Reopen(ctx context.Context, name, stamp string, offset int64) (io.ReadCloser, error)
	// Glob lists, in order of name, the files that match a pattern of path.Match. There may be none.
	Glob(ctx context.Context, pattern string) ([]string, error)
	// Put stores content under name, in place of any file there, and makes its folder. The file appears only once it is
	// complete: if content fails, so does Put, and nothing has changed.
	Put(ctx context.Context, name string, content io.Reader) error
	// Rename moves a file, in place of any file at to, and makes its folder.
	Rename(ctx context.Context, from, to string) error
	// Remove deletes a file. One that is missing is no error.
	Remove(ctx context.Context, name string) error
	// SetModified sets a file's time of change. A location that cannot gives errors.ErrUnsupported.
	SetModified(ctx context.Context, name string, modified time.Time) error
}

// Info describes one version of a file.
type Info struct {
	Size int64
	// Stamp differs between versions. Only the location that gave it knows what it holds.
	Stamp string
	// Modified is by the location's clock. It is zero if the location does not tell.
	Modified time.Time
}

// Exists tells whether there is a file.
func Exists(ctx context.Context, location Location, name string) (bool, error) {
	_, err := location.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Ranger is a Location that can read any part of a file as cheaply as its start.
type Ranger interface {
	// ReadRange fills into from an offset of the version that stamp marks, or else fails. It is safe for concurrent use.
	ReadRange(ctx context.Context, name, stamp string, offset int64, into []byte) error
}

// Folder is a Location whose own folder may not exist. Glob then just finds no files, so a test of the connection
// calls Find.
type Folder interface {
	// Find fails unless that folder is there.
	Find(ctx context.Context) error
}
