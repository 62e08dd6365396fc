// Package spill joins records by key in bounded memory. What does not fit is cut by hash into temporary files, which
// are then joined one pair at a time.
package spill

import (
	"errors"
	"hash/maphash"
)

const fanOut = 32

// Stream calls yield for each record. The bytes are valid only during the call.
type Stream func(yield func(key, value []byte) error) error

// Empty is a Stream with no records.
func Empty(func(key, value []byte) error) error { return nil }

// CrowdError means that the records of one key do not fit in memory.
type CrowdError struct {
	Key     []byte
	Records int
}

func (*CrowdError) Error() string { return "too many records have one key" }

// Join says how two streams are brought together.
type Join struct {
	// Memory is about the most bytes that a Table takes.
	Memory int
	// Distinct keeps only the first record of each key in the Table.
	Distinct bool
	// Part is called for each share of the keys, with those records of both streams.
	Part func(built *Table, probe Stream) error
}

// Run reads all of build, and only then starts on probe.
func (j Join) Run(build, probe Stream) error { return j.run(newTable(), build, probe) }

// run uses one table for every part, which spares growing it again.
func (j Join) run(table *Table, build, probe Stream) error {
	table.clear()
	var built, probed *partitions
	defer func() {
		built.close()
		probed.close()
	}()
	err := build(func(key, value []byte) error {
		if built != nil {
			return built.add(key, value)
		}
		table.add(key, value, j.Distinct)
		if table.size <= j.Memory || len(table.entries) == 1 {
			return nil
		}
		if len(table.chains) == 1 {
			return &CrowdError{Key: table.entries[0].Key, Records: len(table.entries)}
		}
		built = &partitions{seed: maphash.MakeSeed()}
		for entry := range table.All() {
			if err := built.add(entry.Key, entry.Value); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if built == nil {
		return j.Part(table, probe)
	}
	probed = &partitions{seed: built.seed}
	if err := probe(probed.add); err != nil {
		return err
	}
	for i := range fanOut {
		err := errors.Join(j.run(table, built.files[i].Stream, probed.files[i].Stream), built.files[i].Close(),
			probed.files[i].Close())
		if err != nil {
			return err
		}
	}
	return nil
}

type partitions struct {
	seed  maphash.Seed
	files [fanOut]File
}

func (p *partitions) add(key, value []byte) error {
	return p.files[maphash.Bytes(p.seed, key)%fanOut].Add(key, value)
}

func (p *partitions) close() {
	for i := 0; p != nil && i < fanOut; i++ {
		_ = p.files[i].Close() // nothing in it is needed any more
	}
}
