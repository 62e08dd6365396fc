package state

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"

	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// Stored remembers the revision at which a record was read, which is the condition for writing it.
type Stored struct{ revision store.Revision }

func (s *Stored) setRevision(revision store.Revision) { s.revision = revision }

// Revision is the condition on which to write the record.
func (s *Stored) Revision() store.Revision { return s.revision }

// Exists is false of a record that the store does not have.
func (s *Stored) Exists() bool { return s.revision != store.Absent }

type record interface{ setRevision(store.Revision) }

// Get leaves the record as it is if there is no such item.
func (s *Store) Get(ctx context.Context, key store.Key, into record) error {
	item, err := s.items.Get(ctx, key)
	if err != nil || item.Revision == store.Absent {
		return err
	}
	return Decode(item, into)
}

func Decode(item store.Item, into any) error {
	if err := json.Unmarshal(item.Value, into); err != nil {
		return fmt.Errorf("the state's item %s %s is damaged: %w", item.Key.Partition, item.Key.Sort, err)
	}
	if record, ok := into.(record); ok {
		record.setRevision(item.Revision)
	}
	return nil
}

func List[T any](ctx context.Context, s *Store, query store.Query) ([]T, error) {
	items, err := s.items.List(ctx, query)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(items))
	for i, item := range items {
		if err := Decode(item, &values[i]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Scan reads a listing a page at a time, for a loop that usually stops early. It ends after an error.
func Scan[T any](ctx context.Context, s *Store, query store.Query) iter.Seq2[T, error] {
	return ScanWith[T](ctx, s.items.List, query)
}

func ScanWith[T any](ctx context.Context, list func(context.Context, store.Query) ([]store.Item, error), query store.Query) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for query.Limit = 16; ; query.Limit = min(4*query.Limit, 1024) {
			items, err := list(ctx, query)
			for _, item := range items {
				var value T
				if err = Decode(item, &value); err != nil {
					break
				}
				query.After = item.Key.Sort
				if !yield(value, nil) {
					return
				}
			}
			if err != nil {
				yield(*new(T), err)
			}
			if err != nil || len(items) < query.Limit {
				return
			}
		}
	}
}

// DecodeVersioned looks at the format first, since a newer one may not decode at all.
func DecodeVersioned(encoded []byte, what string, newest int, into any) error {
	var marked struct{ Format int }
	err := json.Unmarshal(encoded, &marked)
	if marked.Format > newest {
		return refusal.Newer(what, marked.Format, newest)
	}
	if err == nil {
		err = json.Unmarshal(encoded, into)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", what, err)
	}
	return nil
}

func (s *Store) ReadBlob(ctx context.Context, name string) ([]byte, error) {
	blob, err := s.Blobs.Open(ctx, name, 0)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	return io.ReadAll(blob)
}

// ListItems leaves the items undecoded, for a caller that needs their keys.
func (s *Store) ListItems(ctx context.Context, query store.Query) ([]store.Item, error) {
	return s.items.List(ctx, query)
}
