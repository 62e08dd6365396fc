package formats

import (
	"errors"
	"io"
	"slices"
	"strings"
)

// Keyed gives one header to records that each name their own fields, as in JSON and XML. Names that differ only in
// case count as the same.
type Keyed struct {
	// names starts with the header's names, of which there are width. Any after those were first seen once the header
	// had been settled.
	names   []string
	width   int
	settled bool
	// places indexes names by each spelling, and byKey by Key.
	places, byKey map[string]int
	// missing holds the LooseKey of each expected name that no record has had yet.
	missing map[string]bool

	record *Record
	given  []bool
}

// FindHeader settles the header. It calls read, which should Start a record and Set its fields, until every expected
// name has been seen or, if none is expected, until io.EOF.
func (k *Keyed) FindHeader(expected []string, read func(r *Record) error) error {
	k.places = map[string]int{}
	k.byKey = map[string]int{}
	k.missing = map[string]bool{}
	for _, name := range expected {
		k.missing[LooseKey(name)] = true
	}
	for r := (Record{}); len(expected) == 0 || len(k.missing) > 0; {
		if err := read(&r); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	k.settled = true
	return nil
}

// Header is nil if no record has any field.
func (k *Keyed) Header() []string { return slices.Clip(k.names[:k.width]) }

// Late names the fields that were first seen after the header had been settled, and so were not read.
func (k *Keyed) Late() []string { return k.names[k.width:] }

// Start makes r the record to fill, with every field NULL.
func (k *Keyed) Start(r *Record) {
	r.Fields = slices.Grow(r.Fields[:0], k.width)[:k.width]
	k.given = slices.Grow(k.given[:0], k.width)[:k.width]
	clear(r.Fields)
	clear(k.given)
	k.record = r
}

// Set gives a field its value.
func (k *Keyed) Set(name []byte, field Field) error {
	at, known := k.places[string(name)]
	if !known {
		if len(k.places) == MaxFields {
			return Errorf(k.record.Line, "the records have more than the limit of %d fields", MaxFields)
		}
		if len(name) > MaxName {
			return Errorf(k.record.Line, "a field's name is longer than the limit of %d bytes", MaxName)
		}
		at = k.add(string(name))
	}
	switch {
	case at >= k.width || !k.settled:
	case k.given[at]:
		k.record.Fields[at] = Field{Text: []byte(k.names[at]), Quoted: true, Form: Repeated}
	default:
		k.record.Fields[at], k.given[at] = field, true
	}
	return nil
}

// MaxName is the most bytes in the name of a field that its record names.
const MaxName = 1024

func (k *Keyed) add(name string) int {
	at, known := k.byKey[Key(name)]
	if !known {
		at = len(k.names)
		k.names = append(k.names, strings.TrimSpace(name))
		if !k.settled {
			k.width++
		}
	}
	k.places[name], k.byKey[Key(name)] = at, at
	delete(k.missing, LooseKey(name))
	return at
}
