package spill

import (
	"bytes"
	"hash/maphash"
	"iter"
)

const (
	chunkSize = 64 << 10
	// entrySize is what a record costs besides its bytes, with room for its list and map to grow.
	entrySize = 112
)

// Table holds records in memory, in the order that they came.
type Table struct {
	seed    maphash.Seed
	chains  map[uint64]chain
	entries []Entry
	chunk   []byte
	size    int
}

// chain links the entries whose keys have one hash.
type chain struct{ first, last int32 }

// Entry is a record in a Table.
type Entry struct {
	Key, Value []byte
	next       int32
	// Met is a flag for the caller, such as to note that the entry has found a partner.
	Met bool
}

func newTable() *Table { return &Table{seed: maphash.MakeSeed(), chains: map[uint64]chain{}} }

func (t *Table) clear() {
	clear(t.chains)
	clear(t.entries)
	t.entries, t.size = t.entries[:0], 0
}

func (t *Table) add(key, value []byte, distinct bool) {
	hash, at := maphash.Bytes(t.seed, key), int32(len(t.entries))
	links, known := t.chains[hash]
	switch {
	case !known:
		links.first = at
	case distinct && t.find(links.first, key) >= 0:
		return
	default:
		t.entries[links.last].next = at
	}
	t.chains[hash] = chain{links.first, at}
	t.entries = append(t.entries, Entry{Key: t.keep(key), Value: t.keep(value), next: -1})
	t.size += len(key) + len(value) + entrySize
}

func (t *Table) keep(data []byte) []byte {
	if len(data) > cap(t.chunk)-len(t.chunk) {
		if len(data) > chunkSize/4 {
			return bytes.Clone(data)
		}
		t.chunk = make([]byte, 0, chunkSize)
	}
	t.chunk = append(t.chunk, data...)
	return t.chunk[len(t.chunk)-len(data):]
}

func (t *Table) find(at int32, key []byte) int32 {
	for at >= 0 && !bytes.Equal(t.entries[at].Key, key) {
		at = t.entries[at].next
	}
	return at
}

// With yields the entries that have a key.
func (t *Table) With(key []byte) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		links, known := t.chains[maphash.Bytes(t.seed, key)]
		if !known {
			return
		}
		for at := t.find(links.first, key); at >= 0 && yield(&t.entries[at]); {
			at = t.find(t.entries[at].next, key)
		}
	}
}

// All yields every entry.
func (t *Table) All() iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for i := 0; i < len(t.entries) && yield(&t.entries[i]); i++ {
		}
	}
}
