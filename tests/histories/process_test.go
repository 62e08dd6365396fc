package histories

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"sync"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// polling is an orchestrator that does nothing by itself: the test asks what is due.
type polling struct{}

func (polling) Plan(*spec.Project, string) (string, error)               { return "", nil }
func (polling) Publish(context.Context, string, string) (string, error)  { return "", nil }
func (polling) Retire(context.Context, string) error                     { return nil }
func (polling) Start(context.Context, jobs.Pass, string) error           { return nil }
func (polling) Running(context.Context, jobs.Pass, string) (bool, error) { return true, nil }
func (polling) Wake(context.Context, string) error                       { return nil }
func (polling) Link(jobs.Pass, string) string                            { return "" }

// blobs keeps evidence in memory, since a disk would be synced for each piece. It drops logs.
type blobs struct{ values sync.Map }

func (b *blobs) Put(_ context.Context, name string, value []byte) error {
	b.values.Store(name, value)
	return nil
}

func (b *blobs) Open(_ context.Context, name string, offset int64) (io.ReadCloser, error) {
	value, found := b.values.Load(name)
	if !found {
		return nil, fs.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(value.([]byte)[offset:])), nil
}

func (b *blobs) Delete(_ context.Context, name string) error {
	b.values.Delete(name)
	return nil
}

func (*blobs) Append(context.Context, string) (io.WriteCloser, error) {
	return dropped{io.Discard}, nil
}

type dropped struct{ io.Writer }

func (dropped) Close() error { return nil }
