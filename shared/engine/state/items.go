package state

import (
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/store"
)

// Stored remembers the revision at which a record was read, which is the condition for writing it.
type Stored struct{ revision store.Revision }

func (s *Stored) noteRead(revision store.Revision) { s.revision = revision }

// Revision is the condition on which to write the record.
func (s *Stored) Revision() store.Revision { return s.revision }

// Exists is false of a record that the store does not have.
func (s *Stored) Exists() bool { return s.revision != store.Absent }

// record is any type that embeds Stored.
type record interface{ noteRead(store.Revision) }

// Get reads an item into a record. It leaves the record as it is if there is no such item.
func (s *Store) Get(ctx context.Context, key store.Key, into record) error {
	item, err := s.items.Get(ctx, key)
	if err != nil || item.Revision == store.Absent {
		return err
	}
	return decodeSeen(ctx, item, into)
}

// Decode reads an item's JSON and, into a record, its revision too.
func Decode(item store.Item, into any) error {
	if err := store.Unmarshal(item.Value, into); err != nil {
		return fmt.Errorf("the state's item %s %s is damaged: %w", item.Key.Partition, item.Key.Sort, err)
	}
	if record, ok := into.(record); ok {
		record.noteRead(item.Revision)
	}
	return nil
}

// List reads and decodes all the items that a query finds.
func List[T any](ctx context.Context, s *Store, query store.Query) ([]T, error) {
	items, err := s.items.List(ctx, query)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(items))
	for i, item := range items {
		if err := decodeSeen(ctx, item, &values[i]); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Scan reads a listing a page at a time, for a loop that usually stops early. It ends after an error.
func Scan[T any](ctx context.Context, s *Store, query store.Query) iter.Seq2[T, error] {
	return ScanWith[T](ctx, s.items.List, query)
}

// Lister is the List of a store, or of something that stands in front of one.
type Lister func(context.Context, store.Query) ([]store.Item, error)

// The pages of a scan start small and grow, since most scans stop within the first few items.
const (
	firstPageSize   = 16
	largestPageSize = 1024
)

// ScanWith is Scan through any lister.
func ScanWith[T any](ctx context.Context, list Lister, query store.Query) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		for query.Limit = firstPageSize; ; query.Limit = min(4*query.Limit, largestPageSize) {
			items, err := list(ctx, query)
			if err != nil {
				yield(none, err)
				return
			}
			for _, item := range items {
				var value T
				if err := decodeSeen(ctx, item, &value); err != nil {
					yield(none, err)
					return
				}
				query.After = item.Key.Sort
				if !yield(value, nil) {
					return
				}
			}
			if len(items) < query.Limit {
				return
			}
		}
	}
}

// DecodeVersioned decodes JSON that has a format number. It looks at that first, since a newer format may not decode at
// all.
func DecodeVersioned(encoded []byte, what string, newest int, into any) error {
	var marked struct{ Format int }
	if err := store.Unmarshal(encoded, &marked); err != nil {
		return fmt.Errorf("%s is damaged: %w", what, err)
	}
	if marked.Format > newest {
		return refusal.Newer(what, marked.Format, newest)
	}
	if err := store.Unmarshal(encoded, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", what, err)
	}
	return nil
}

// ReadBlob reads a whole blob into memory.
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
