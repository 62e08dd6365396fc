// Package parallel makes many reads of the store at once.
package parallel

import "golang.org/x/sync/errgroup"

// Width is how many reads one call has under way at once, since each read of DynamoDB is a round trip.
const Width = 16

// Map reads a value for each key, and returns the values in the keys' order, with the first error.
func Map[Key, Value any](keys []Key, read func(Key) (Value, error)) ([]Value, error) {
	values := make([]Value, len(keys))
	var reads errgroup.Group
	reads.SetLimit(Width)
	for i, key := range keys {
		reads.Go(func() (err error) {
			values[i], err = read(key)
			return err
		})
	}
	return values, reads.Wait()
}

// Gather is like Map, for values that may not be there. It leaves out those that read returns as nil.
func Gather[Key, Value any](keys []Key, read func(Key) (*Value, error)) ([]Value, error) {
	found, err := Map(keys, read)
	values := []Value{}
	for _, value := range found {
		if value != nil {
			values = append(values, *value)
		}
	}
	return values, err
}
