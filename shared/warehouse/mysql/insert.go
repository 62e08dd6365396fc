package mysql

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"

	"github.com/go-sql-driver/mysql"

	"github.com/weir-etl/weir/shared/warehouse"
)

// chunkBytes is about how much one statement inserts.
const chunkBytes = 1 << 20

// chunk is a run of encoded rows.
type chunk struct {
	data []byte
	// bounds has the offset of each row, and then the end of the last.
	bounds []int
	// first is the place of its first row in the whole insertion.
	first int64
}

func (c *chunk) len() int { return len(c.bounds) - 1 }

func (c *chunk) reset(first int64) {
	c.data = c.data[:0]
	c.bounds = append(c.bounds[:0], 0)
	c.first = first
}

// insertion sends rows a chunk at a time. With LOAD DATA LOCAL, even a strict server rounds a value or skips a row and
// only warns, and it does not say which row had a repeated key. So a chunk that draws any complaint is taken back and
// sent again in halves, down to the row at fault.
type insertion struct {
	session *session
	encoder
	// stream names what LOAD DATA reads, which is sending. The driver gives the server nothing but a registered stream.
	stream  string
	sending outgoing
	taken   int64
}

// outgoing is a chunk that tells when the driver has had all of it.
type outgoing struct {
	bytes.Reader
	gone func()
}

func (o *outgoing) Read(p []byte) (int, error) {
	n, err := o.Reader.Read(p)
	if err != nil {
		o.gone()
	}
	return n, err
}

func (tx *transaction) Insert(ctx context.Context, into warehouse.Insertion) (int64, error) {
	if tx.failed != nil {
		return 0, tx.failed
	}
	in := &insertion{session: tx.session, encoder: valuesEncoder(into)}
	if tx.session.takesFiles {
		in.stream = rand.Text()
		in.encoder = fileEncoder(into, "Reader::"+in.stream)
		mysql.RegisterReaderHandler(in.stream, func() io.Reader { return &in.sending })
		defer mysql.DeregisterReaderHandler(in.stream)
	}
	err := in.run(ctx, into)
	return in.taken, tx.note(err)
}

// run encodes one chunk while the server takes the one before.
func (in *insertion) run(ctx context.Context, into warehouse.Insertion) (err error) {
	filling, spare := &chunk{}, &chunk{}
	filling.reset(0)
	sent := make(chan error, 1)
	sent <- nil
	// The error of a chunk that was sent earlier takes priority.
	defer func() { err = cmp.Or(<-sent, err) }()
	flush := func() error {
		if err := <-sent; err != nil || filling.len() == 0 {
			sent <- err
			return err
		}
		full := filling
		gone := make(chan struct{})
		in.sending.gone = sync.OnceFunc(func() { close(gone) })
		go func() {
			defer in.sending.gone()
			sent <- in.insertOrBisect(ctx, full, 0, full.len())
		}()
		if in.stream != "" {
			// Encoding sooner would take the cores from the round trips that get the server started.
			<-gone
		}
		filling, spare = spare, full
		filling.reset(full.first + int64(full.len()))
		return nil
	}
	limit := min(chunkBytes, in.session.maxPacket/4)
	for {
		batch, err := into.Next()
		if errors.Is(err, io.EOF) {
			return flush()
		} else if err != nil {
			return err
		}
		for i := 0; i < batch.Len() && err == nil; i++ {
			filling.data = in.appendRow(filling.data, batch.Row(i))
			filling.bounds = append(filling.bounds, len(filling.data))
			if len(filling.data) >= limit {
				err = flush()
			}
		}
		batch.Release()
		if err != nil {
			return err
		}
	}
}

// atRow matches the row number in a server's message. It counts from the start of one statement, so it would mislead a
// user.
var atRow = regexp.MustCompile(` at row \d+`)

// insertOrBisect inserts some rows of a chunk, or finds the first that the table will not take as it is.
func (in *insertion) insertOrBisect(ctx context.Context, c *chunk, from, to int) error {
	if err := in.session.script(ctx, "savepoint weir_chunk"); err != nil {
		return err
	}
	err := in.send(ctx, c.data[c.bounds[from]:c.bounds[to]], to-from)
	switch {
	case err == nil:
		in.taken += int64(to - from)
		return nil
	case !blamesRow(err):
		return err
	case to-from == 1:
		return &warehouse.RowError{Row: c.first + int64(from), Err: errors.New(atRow.ReplaceAllString(err.Error(), ""))}
	}
	if in.session.script(ctx, "rollback to weir_chunk") != nil {
		return err
	}
	middle := (from + to) / 2
	if err := in.insertOrBisect(ctx, c, from, middle); err != nil {
		return err
	}
	return in.insertOrBisect(ctx, c, middle, to)
}

// send turns a warning or a short count into an error that blames a row.
func (in *insertion) send(ctx context.Context, data []byte, count int) error {
	sql := in.statement
	if in.stream != "" {
		in.sending.Reset(data)
	} else {
		sql += string(data[:len(data)-1])
	}
	taken, err := in.session.exec(ctx, sql)
	if err != nil {
		return err
	}
	warned, err := in.session.all(ctx, "show count(*) warnings")
	if err != nil || *warned[0][0] == "0" && taken == int64(count) {
		return err
	}
	warnings, err := in.session.all(ctx, "show warnings limit 1")
	if err != nil {
		return err
	}
	complaint := &mysql.MySQLError{
		SQLState: [5]byte([]byte("01000")),
		Message:  fmt.Sprintf("the server took %d of %d rows, with %s warnings", taken, count, *warned[0][0]),
	}
	if len(warnings) > 0 {
		number, _ := strconv.ParseUint(*warnings[0][1], 10, 16)
		complaint.Number = uint16(number)
		complaint.Message = *warnings[0][2]
	}
	return serverError{complaint}
}
