package storetest

import (
	"context"
	"errors"

	"github.com/weir-etl/weir/shared/store"
)

// ErrCrashed is the answer of a Mortal that has died.
var ErrCrashed = errors.New("the process has died")

// Mortal wraps a store for one simulated process, which dies at one of its writes, just before or just after that takes
// effect.
type Mortal struct {
	store.Store
	// Fuse counts down by one before each write and by one after it, and the process dies when it reaches zero. If it
	// starts at zero, the process never dies.
	Fuse int
	Dead bool
	// Meanwhile, if set, is called before each write, to let another process get in first.
	Meanwhile func()
}

func (m *Mortal) burn() bool {
	m.Fuse--
	m.Dead = m.Dead || m.Fuse == 0
	return m.Dead
}

// Get fails once the process has died.
func (m *Mortal) Get(ctx context.Context, key store.Key) (store.Item, error) {
	if m.Dead {
		return store.Item{}, ErrCrashed
	}
	return m.Store.Get(ctx, key)
}

// List fails once the process has died.
func (m *Mortal) List(ctx context.Context, query store.Query) ([]store.Item, error) {
	if m.Dead {
		return nil, ErrCrashed
	}
	return m.Store.List(ctx, query)
}

// Commit may take effect although it fails.
func (m *Mortal) Commit(ctx context.Context, writes ...store.Write) error {
	if m.burn() {
		return ErrCrashed
	}
	if m.Meanwhile != nil {
		m.Meanwhile()
	}
	err := m.Store.Commit(ctx, writes...)
	if !m.burn() {
		return err
	}
	return ErrCrashed
}
