// Package blobs is the interface to what is too big for the store: versions, logs, rejects and evidence.
package blobs

import (
	"context"
	"io"
)

// Downloads is the folder of blobs that are needed for only a day. A runtime removes them after that.
const Downloads = "downloads"

// Store keeps byte streams under slash-separated names.
type Store interface {
	// Put stores the whole value durably, or nothing.
	Put(ctx context.Context, name string, value []byte) error
	// Append adds to the end of a blob, creating it if need be. Readers see the bytes within a few seconds, and all
	// of them once Close returns, even if ctx has ended by then. A blob has one writer at a time.
	Append(ctx context.Context, name string) (io.WriteCloser, error)
	// Open reads from an offset, which may be at or past the end. A missing blob gives fs.ErrNotExist.
	Open(ctx context.Context, name string, offset int64) (io.ReadCloser, error)
	// Delete removes a blob. A missing one is no error.
	Delete(ctx context.Context, name string) error
}
