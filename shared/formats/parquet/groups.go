package parquet

import (
	"bytes"
	"io"
	"math"
	"sync"

	"github.com/parquet-go/parquet-go"
)

const (
	// maxWindow is how much of a run of small row groups is fetched at once.
	maxWindow = 4 << 20
	// maxRequests is how many parts of a file are fetched at a time.
	maxRequests = 16
)

// group is a row group that has rows. Each knows only the next, so that those which have been read are freed.
type group struct {
	number int
	*parquet.FileRowGroup
	// window is nil for a large group, whose chunks are each fetched by themselves.
	window *window
	next   *group
}

// window is the part of a file in which some small row groups have their wanted chunks.
type window struct {
	start, end int64
	fetch      func() (excerpt, error)
	// fetchNext starts on the window after this one.
	fetchNext func()
}

// planGroups lists the row groups from the one that has a row, and returns how many of its rows come before that.
func planGroups(file *parquet.File, source io.ReaderAt, leaves []int, row int64) (first *group, skip int64) {
	last, skip := &first, row
	var open *window
	for i, stored := range file.RowGroups() {
		if first == nil && skip >= stored.NumRows() || stored.NumRows() == 0 {
			skip -= stored.NumRows()
			continue
		}
		start, end := int64(math.MaxInt64), int64(0)
		for _, at := range leaves {
			from, to := extent(&file.Metadata().RowGroups[i].Columns[at])
			start, end = min(start, from), max(end, to)
		}
		switch {
		case end-start > maxWindow:
			open = nil
		case open != nil && start >= open.start && end-open.start <= maxWindow:
			open.end = max(open.end, end)
		default:
			open = newWindow(source, start, end, open)
		}
		*last = &group{number: i, FileRowGroup: stored.(*parquet.FileRowGroup), window: open}
		last = &(*last).next
	}
	return first, skip
}

func newWindow(source io.ReaderAt, start, end int64, previous *window) *window {
	w := &window{start: start, end: end, fetchNext: func() {}}
	w.fetch = sync.OnceValues(func() (excerpt, error) { return fetch(source, w.start, w.end) })
	if previous != nil {
		// An error waits for whoever needs the window.
		previous.fetchNext = sync.OnceFunc(func() { go func() { _, _ = w.fetch() }() })
	}
	return w
}

// excerpt is a part of a file, in memory.
type excerpt struct {
	start int64
	bytes []byte
}

func fetch(source io.ReaderAt, start, end int64) (excerpt, error) {
	e := excerpt{start: start, bytes: make([]byte, end-start)}
	_, err := io.ReadFull(io.NewSectionReader(source, start, end-start), e.bytes)
	return e, err
}

func (e excerpt) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(e.bytes).ReadAt(p, offset-e.start)
}

// throttled keeps a file of many columns from making a request for each at once.
type throttled struct {
	source io.ReaderAt
	slots  chan struct{}
}

func (t throttled) ReadAt(p []byte, offset int64) (int, error) {
	t.slots <- struct{}{}
	defer func() { <-t.slots }()
	return t.source.ReadAt(p, offset)
}
