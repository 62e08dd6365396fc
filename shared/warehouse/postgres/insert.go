package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// encoder writes one of COPY's formats.
type encoder struct {
	name            string
	header, trailer string
	// startRow and endRow frame a row of so many values.
	startRow func(to []byte, width int) []byte
	values   func(to []byte, values []rows.Value, types []rows.Type) []byte
	endRow   func(to []byte) []byte
}

func (s *session) Insert(ctx context.Context, into warehouse.Insertion) (int64, error) {
	stream := newCopyStream(into)
	stream.waker = s.db.startWALWaker(ctx)
	defer stream.waker.stop()
	sql := fmt.Sprintf("copy %s (%s) from stdin (format %s)",
		into.Table, dialect.Names(into.Columns, into.Constants), stream.name)
	tag, err := s.conn.CopyFrom(ctx, copySource{stream, watchdogOf(s.conn)}, sql)
	if err := stream.end(); err != nil {
		return 0, err
	}
	cause, ok := errors.AsType[*pgconn.PgError](err)
	if ok && ctx.Err() == nil && !serverTrouble.MatchString(cause.Code) {
		if match := copyContext.FindStringSubmatch(cause.Where); match != nil {
			line, _ := strconv.ParseInt(match[1], 10, 64)
			return 0, &warehouse.RowError{Row: line - 1, Err: explain(ctx, err)}
		}
	}
	return tag.RowsAffected(), explain(ctx, err)
}

// serverTrouble matches the errors for which no row is to blame, such as a full disk or a lock timeout.
var serverTrouble = regexp.MustCompile(`^(08|40|53|55|57|58|XX)`)

var copyContext = regexp.MustCompile(`(?m)^COPY .*?, line (\d+)`)

// copyStream encodes batches as the server asks for them.
type copyStream struct {
	encoder
	next  func() (*rows.Batch, error)
	types []rows.Type
	width int
	// constants is the end of every row.
	constants      []byte
	buffer, unsent []byte
	waker          *walWaker

	// mu is needed because, when the connection breaks, the driver returns while it is still reading.
	mu  sync.Mutex
	err error
}

// end stops further reads, and returns the error, if any, that the batches ended with.
func (c *copyStream) end() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.err
	c.err = io.ErrClosedPipe
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func sentAs(column warehouse.Column) rows.Type {
	if column.Type.Kind == rows.Other {
		column.Type.Kind = otherKinds[column.Native]
	}
	return column.Type
}

func newCopyStream(into warehouse.Insertion) *copyStream {
	var types []rows.Type
	var constants []rows.Value
	for _, column := range into.Columns {
		types = append(types, sentAs(column))
	}
	for _, constant := range into.Constants {
		types = append(types, sentAs(constant.Column))
		constants = append(constants, constant.Value)
	}
	c := &copyStream{encoder: binaryFormat, next: into.Next, types: types[:len(into.Columns)], width: len(types)}
	// Only the server can read a type that Weir does not know.
	if slices.ContainsFunc(types, func(t rows.Type) bool { return t.Kind == rows.Other }) {
		c.encoder = textFormat
	}
	c.constants = c.values(nil, constants, types[len(into.Columns):])
	c.unsent = []byte(c.header)
	return c
}

func (c *copyStream) Read(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.unsent) == 0 {
		if c.err != nil {
			return 0, c.err
		}
		var batch *rows.Batch
		if batch, c.err = c.next(); c.err == nil {
			c.encode(batch)
		} else if errors.Is(c.err, io.EOF) {
			c.unsent = []byte(c.trailer)
		}
	}
	n := copy(p, c.unsent)
	c.unsent = c.unsent[n:]
	c.waker.sent(n)
	return n, nil
}

func (c *copyStream) encode(batch *rows.Batch) {
	to := c.buffer[:0]
	for i := range batch.Len() {
		to = c.values(c.startRow(to, c.width), batch.Row(i), c.types)
		to = c.endRow(append(to, c.constants...))
	}
	c.buffer, c.unsent = to, to
	batch.Release()
}

func (s *session) Sum(ctx context.Context, table string, column warehouse.Column, where string) (*rows.Sum, error) {
	return warehouse.AddUp(ctx, s,
		fmt.Sprintf("select coalesce(sum(%s), 0) from %s where %s", dialect.Quote(column.Name), table, where))
}
