package engine_test

import (
	"context"
	"errors"
	"testing"

	"github.com/weir-etl/weir/shared/store"
	"github.com/weir-etl/weir/shared/store/storetest"
)

func TestTheMemoryStoreConforms(t *testing.T) {
	storetest.Run(t, func(*testing.T) store.Store { return storetest.NewMemory() })
}

var errCrashed = errors.New("the process has died")

// mortal is one process's way to the store. It dies at one of its writes, just before or just after that takes effect.
type mortal struct {
	store.Store
	// fuse counts down by one on each side of each write. Zero never burns.
	fuse int
	dead bool
	// meanwhile is called before each write, to let another process get in first.
	meanwhile func()
}

func (m *mortal) burn() bool {
	m.fuse--
	m.dead = m.dead || m.fuse == 0
	return m.dead
}

func (m *mortal) Get(ctx context.Context, key store.Key) (store.Item, error) {
	if m.dead {
		return store.Item{}, errCrashed
	}
	return m.Store.Get(ctx, key)
}

func (m *mortal) List(ctx context.Context, query store.Query) ([]store.Item, error) {
	if m.dead {
		return nil, errCrashed
	}
	return m.Store.List(ctx, query)
}

func (m *mortal) Commit(ctx context.Context, writes ...store.Write) error {
	if m.burn() {
		return errCrashed
	}
	m.meanwhile()
	if err := m.Store.Commit(ctx, writes...); !m.burn() {
		return err
	}
	return errCrashed
}
