package storetest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weir-etl/weir/shared/store"
)

// Memory is a store that is quick enough for thousands of random histories.
type Memory struct {
	mutex      sync.Mutex
	partitions map[string]map[string]store.Item
	revision   int
}

// NewMemory returns an empty store.
func NewMemory() *Memory { return &Memory{partitions: map[string]map[string]store.Item{}} }

func (m *Memory) Get(_ context.Context, key store.Key) (store.Item, error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	item := m.partitions[key.Partition][key.Sort]
	item.Key = key
	return item, nil
}

func (m *Memory) List(_ context.Context, query store.Query) (items []store.Item, _ error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	keys := slices.Sorted(maps.Keys(m.partitions[query.Partition]))
	if query.Descending {
		slices.Reverse(keys)
	}
	for _, key := range keys {
		past := query.After == "" || key != query.After && (key < query.After) == query.Descending
		if past && strings.HasPrefix(key, query.Prefix) && (query.Limit == 0 || len(items) < query.Limit) {
			items = append(items, m.partitions[query.Partition][key])
		}
	}
	return items, nil
}

func (m *Memory) Commit(_ context.Context, writes ...store.Write) error {
	if err := store.CheckLimits(writes); err != nil {
		return err
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, write := range writes {
		if write.If != store.Any && write.If != m.partitions[write.Key.Partition][write.Key.Sort].Revision {
			return store.ErrConflict
		}
	}
	for _, write := range writes {
		if m.partitions[write.Key.Partition] == nil {
			m.partitions[write.Key.Partition] = map[string]store.Item{}
		}
		m.revision++
		m.partitions[write.Key.Partition][write.Key.Sort] = store.Item{
			Key: write.Key, Revision: store.Revision(fmt.Sprint(m.revision)), Value: write.Value,
		}
		if write.Value == nil {
			delete(m.partitions[write.Key.Partition], write.Key.Sort)
		}
	}
	return nil
}
