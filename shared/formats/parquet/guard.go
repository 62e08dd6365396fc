package parquet

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/weir-etl/weir/shared/formats"
)

const (
	// maxPage and maxPageValues are well above what writers make: about 1 MB, or 100 MB from DuckDB.
	maxPage       = 256 << 20
	maxPageValues = 32 << 20
	// A header may quote its page's least and greatest values, twice.
	maxPageHeader = 5 * formats.MaxRecord
)

// guard passes the pages of a chunk to the library, which allocates what their headers ask for. It checks each header
// first.
type guard struct {
	chunk *format.ColumnMetaData
	// width is the size of a decoded value, if that is fixed.
	width  int64
	source *bufio.Reader
	// size is the chunk's, and at is the place that the library asks for next.
	size, at int64
	// header and body are what is left of the current page.
	header bytes.Buffer
	body   int64
	// fault is why a page was refused or could not be fetched. The library does not always pass that on.
	fault error
}

func newGuard(source io.ReaderAt, chunk *format.ColumnChunk, width int, buffer *bufio.Reader) *guard {
	start, end := extent(chunk)
	g := &guard{chunk: &chunk.MetaData, width: int64(width), size: end - start, at: start, source: buffer}
	section := io.NewSectionReader(source, start, end-start)
	buffer.Reset(readerFunc(func(p []byte) (int, error) {
		n, err := section.Read(p)
		if err != nil && !errors.Is(err, io.EOF) {
			g.fault = err
		}
		return n, err
	}))
	// Only the guard knows where the chunk ends, since it may lengthen a header.
	chunk.MetaData.TotalCompressedSize = math.MaxInt64 - start
	return g
}

// ReadAt can only go on from the last read. It stops at the end of a page, since what follows a chunk's last page need
// not be another.
func (g *guard) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset != g.at {
		return 0, errors.New("a page comes before its dictionary")
	}
	if g.header.Len() == 0 && g.body == 0 {
		if err := g.readHeader(); err != nil {
			return 0, err
		}
	}
	if g.header.Len() > 0 {
		n, err = g.header.Read(p)
	} else {
		n, err = g.source.Read(p[:min(int64(len(p)), g.body)])
		g.body -= int64(n)
	}
	g.at += int64(n)
	return n, err
}

func (g *guard) readHeader() error {
	var header format.PageHeader
	encoded := io.TeeReader(io.LimitReader(g.source, maxPageHeader), &g.header)
	if err := decodeThrift(encoded, &header); err != nil {
		return fmt.Errorf("a page's header cannot be read (%w)", err)
	}
	g.body = int64(header.CompressedPageSize)
	size := int64(header.UncompressedPageSize)
	count := int64(max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues))
	entries := int64(header.DictionaryPageHeader.V.NumValues)
	switch {
	case g.body < 0 || g.body > g.size || count > g.chunk.NumValues || entries > 8*size:
		return errors.New("a page is larger than its chunk")
	case max(size, g.body) > maxPage || max(count, entries) > maxPageValues || max(count, entries)*g.width > maxPage:
		g.fault = fmt.Errorf("a page is damaged, or is over the limit of %d MB or %d values", maxPage>>20, maxPageValues)
		return g.fault
	case g.chunk.Type != format.Int32 || !widenDeltas(&header):
		return nil
	}
	changed, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	g.header.Reset()
	g.header.Write(changed)
	registerWideDeltas()
	return err
}
