package parquet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// page is a run of one leaf's entries. An entry is a value, a NULL or an empty list.
type page struct {
	entries int
	// A leaf that is never NULL has no definition levels, and one that is in no list has no repetition levels.
	definitions, repetitions []byte
	// values are the dictionary's if there are indexes.
	values  values
	indexes []int32
	// stored owns the memory of all those, until it is released.
	stored parquet.Page
}

// pager reads the pages of one leaf, from each row group in turn.
type pager struct {
	// column names the leaf's column, for messages.
	column string
	leaf   *node
	source io.ReaderAt
	// buffer holds as much of a chunk as is fetched at once.
	buffer *bufio.Reader
	group  *group

	// pages and guard are nil between two chunks.
	pages *parquet.FilePages
	guard *guard
	// entries and rows are what the chunk has yet to give.
	entries, rows int64
}

// next gives a page that has entries, or nil after the last.
func (p *pager) next() (*page, error) {
	for p.group != nil {
		read, err := p.read()
		if p.guard != nil && p.guard.fault != nil {
			err = p.guard.fault
		}
		if err != nil {
			return nil, fmt.Errorf("column %.60s, row group %d: %w", p.column, p.group.number+1, err)
		}
		if p.entries == 0 {
			p.pages.Close()
			p.group, p.pages, p.guard = p.group.next, nil, nil
		}
		if read.entries > 0 {
			return read, nil
		}
	}
	return nil, nil
}

func (p *pager) read() (_ *page, err error) {
	defer recoverDamage(&err)
	if p.pages == nil {
		if err := p.openChunk(); err != nil {
			return nil, err
		}
	}
	stored, err := p.pages.ReadPage()
	if errors.Is(err, io.EOF) {
		err = errors.New("its pages end early")
	}
	if err != nil {
		return nil, damage{err}
	}
	read := &page{
		entries: int(stored.NumValues()), definitions: stored.DefinitionLevels(), repetitions: stored.RepetitionLevels(),
		stored: stored,
	}
	if err := p.count(read); err != nil {
		return nil, err
	}
	if dictionary := stored.Dictionary(); dictionary != nil {
		indexes := stored.Data()
		read.indexes, stored = indexes.Int32(), dictionary.Page()
	}
	read.values, err = valuesOf(stored)
	return read, err
}

func (p *pager) openChunk() error {
	groups := p.group.File().Metadata().RowGroups
	chunk := &groups[p.group.number].Columns[p.leaf.first]
	switch codec := chunk.MetaData.Codec; {
	case codec == format.LZO:
		return errors.New("the column is compressed with LZO, which Weir does not read")
	case codec != groups[0].Columns[p.leaf.first].MetaData.Codec:
		// The library would use the first row group's.
		return errors.New("the column changes its compression between row groups; write the file again with one")
	}
	source := p.source
	if w := p.group.window; w != nil {
		w.fetchNext()
		fetched, err := w.fetch()
		if err != nil {
			return err
		}
		source = fetched
	}
	stored := p.group.ColumnChunks()[p.leaf.first].(*parquet.FileColumnChunk)
	p.guard = newGuard(source, chunk, widthOf(stored.Type()), p.buffer)
	p.pages = stored.PagesFrom(p.guard)
	p.entries, p.rows = chunk.MetaData.NumValues, p.group.NumRows()
	return nil
}

// widthOf is the size of a decoded value. It is 0 for a bool, and where the size varies.
func widthOf(t parquet.Type) int {
	if t.Kind() == parquet.FixedLenByteArray {
		return t.Length()
	}
	return max(0, t.Length()/8)
}

// count holds a chunk to the entries and rows that the footer states, so that no column slips against another.
func (p *pager) count(read *page) error {
	started := p.rows < p.group.NumRows()
	p.entries -= int64(read.entries)
	if p.leaf.repetition == 0 {
		p.rows -= int64(read.entries)
	} else {
		p.rows -= int64(bytes.Count(read.repetitions, []byte{0}))
	}
	switch {
	case p.entries < 0 || p.rows < 0 || p.entries == 0 && p.rows > 0:
		return damagef("its pages do not have the %d rows of their group", p.group.NumRows())
	case len(read.definitions) > 0 && slices.Max(read.definitions) > p.leaf.definition,
		len(read.repetitions) > 0 && slices.Max(read.repetitions) > p.leaf.repetition,
		len(read.repetitions) > 0 && !started && read.repetitions[0] != 0:
		return damagef("a page's levels do not fit the schema")
	}
	return nil
}

func valuesOf(stored parquet.Page) (v values, err error) {
	decoded := stored.Data()
	v.data, v.offsets = decoded.Data()
	v.size = widthOf(stored.Type())
	if stored.Type().Kind() != parquet.ByteArray {
		v.offsets = nil
	} else if present := int(stored.NumValues() - stored.NumNulls()); present > 0 && len(v.offsets) <= present {
		return v, damagef("a page has fewer values than its header states")
	}
	return v, nil
}
