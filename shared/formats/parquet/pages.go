package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
)

// page is a run of one leaf's entries. An entry is a value, a NULL or an empty list.
type page struct {
	entries int
	// A leaf that is never NULL has no definition levels, and one that is in no list has no repetition levels.
	definitions, repetitions []byte
	// values are the dictionary's if there are indexes.
	values  values
	indexes []int32
	// suspect is set if some text is not valid UTF-8, or holds a NUL.
	suspect bool
}

// pager reads the pages of one leaf, from each row group in turn.
type pager struct {
	// column names the leaf's column, for messages.
	column string
	leaf   *node
	source io.ReaderAt
	// buffer is how much of a large chunk is fetched at once.
	buffer int
	group  *group

	// pages and guard are nil between two chunks.
	pages *parquet.FilePages
	guard *guard
	// entries and rows are what the chunk has yet to give.
	entries, rows int64
	dictionary    *page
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
			p.group, p.pages, p.guard, p.dictionary = p.group.next, nil, nil, nil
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
	// The page is never released to the library, since batches point into it for as long as they like.
	stored, err := p.pages.ReadPage()
	if errors.Is(err, io.EOF) {
		err = errors.New("its pages end early")
	}
	if err != nil {
		return nil, damage{err}
	}
	read := &page{
		entries: int(stored.NumValues()), definitions: stored.DefinitionLevels(), repetitions: stored.RepetitionLevels(),
	}
	if err := p.count(read); err != nil {
		return nil, err
	}
	dictionary := stored.Dictionary()
	if dictionary == nil {
		return read, p.setValues(read, stored)
	}
	if p.dictionary == nil {
		p.dictionary = &page{}
		err = p.setValues(p.dictionary, dictionary.Page())
	}
	indexes := stored.Data()
	read.values, read.suspect, read.indexes = p.dictionary.values, p.dictionary.suspect, indexes.Int32()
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
	source, buffer := p.source, p.buffer
	if w := p.group.window; w != nil {
		w.fetchNext()
		fetched, err := w.fetch()
		if err != nil {
			return err
		}
		source, buffer = fetched, 4096
	}
	stored := p.group.ColumnChunks()[p.leaf.first].(*parquet.FileColumnChunk)
	p.guard = newGuard(source, chunk, widthOf(stored.Type()), buffer)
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

func (p *pager) setValues(to *page, stored parquet.Page) error {
	decoded := stored.Data()
	to.values.data, to.values.offsets = decoded.Data()
	to.values.size = widthOf(stored.Type())
	if stored.Type().Kind() != parquet.ByteArray {
		to.values.offsets = nil
	} else if present := int(stored.NumValues() - stored.NumNulls()); present > 0 && len(to.values.offsets) <= present {
		return damagef("a page has fewer values than its header states")
	}
	to.suspect = p.leaf.scalar.stored && p.leaf.scalar.Kind == rows.Text && !to.values.cleanText()
	return nil
}

// cleanText tells whether every value is surely valid UTF-8, without a NUL.
func (v *values) cleanText() bool {
	if len(v.offsets) == 0 {
		return len(v.data) == 0
	}
	all := v.data[:v.offsets[len(v.offsets)-1]]
	splits := func(at uint32) bool { return int(at) < len(all) && !utf8.RuneStart(all[at]) }
	return formats.Unreadable(all, false) == "" && bytes.IndexByte(all, 0) < 0 && !slices.ContainsFunc(v.offsets, splits)
}
