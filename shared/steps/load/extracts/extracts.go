// Package extracts keeps what a load must remember of a source in a database: its columns, and the range that each run
// of an incremental load has read. The table weir_extracts is beside the target, so that both commit together.
package extracts

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

const format = 1

// The column stream identifies a step across all its runs. The row whose turn is 0 holds a Shape, and each later one a
// Span.
var definition = warehouse.OwnTable{
	Name: "weir_extracts",
	Key:  []warehouse.OwnColumn{warehouse.Integer("stream"), warehouse.Integer("turn")},
	Rest: []warehouse.OwnColumn{
		warehouse.Integer("etl_load"), warehouse.Integer("format"), warehouse.LongText("entry"),
	},
	Index: "etl_load",
}

// Book is the table weir_extracts, as one job uses it.
type Book struct {
	table        string
	stream, load int64
}

// Open creates the table if it is missing.
func Open(ctx context.Context, db warehouse.Database, job jobs.Job) (book *Book, err error) {
	err = db.Transact(ctx, nil, func(tx warehouse.Tx) error {
		table, err := definition.Ensure(ctx, tx)
		book = bookOf(table, job)
		return err
	})
	return book, err
}

func bookOf(table warehouse.Table, job jobs.Job) *Book {
	w := job.Writer()
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", w.Project, w.Env, w.Group, w.Step))
	return &Book{table: table.SQL, stream: int64(binary.BigEndian.Uint64(digest[:]) >> 1), load: receipts.LoadOf(job)}
}

// Shape is a source's columns when it was last loaded. It is a stored format.
type Shape struct {
	// Source stands for the table or query, as the step has it.
	Source  string              `json:"source"`
	Columns []jobs.SourceColumn `json:"columns"`
}

// Shape gives the source's columns as they were at the last load. It is empty before the first.
func (b *Book) Shape(ctx context.Context, reader warehouse.Reader) (Shape, error) {
	found, err := read[Shape](ctx, reader, b, "turn = 0")
	if len(found) == 0 {
		return Shape{}, err
	}
	return found[0], err
}

// saveShape stores a source's columns in place of those from the last load.
func (b *Book) saveShape(ctx context.Context, tx warehouse.Tx, shape Shape) error {
	if err := b.lock(ctx, tx); err != nil {
		return err
	}
	return b.put(ctx, tx, 0, 0, shape)
}

func (b *Book) lock(ctx context.Context, tx warehouse.Tx) error {
	return tx.Lock(ctx, fmt.Sprintf("extract %d", b.stream))
}

func read[T Shape | Span](ctx context.Context, reader warehouse.Reader, b *Book, where string) ([]T, error) {
	return warehouse.Entries[T](ctx, reader, definition.Name, format,
		fmt.Sprintf("select format, entry from %s where stream = %d and %s order by turn", b.table, b.stream, where))
}

func (b *Book) put(ctx context.Context, tx warehouse.Tx, turn, load int64, entry any) error {
	encoded, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	number := func(name string, n int64) warehouse.Field {
		return warehouse.Field{Name: name, SQL: strconv.FormatInt(n, 10)}
	}
	return warehouse.Put(ctx, tx, b.table, []warehouse.Field{number("stream", b.stream), number("turn", turn)},
		[]warehouse.Field{
			number("etl_load", load), number("format", format),
			{Name: "entry", SQL: tx.Dialect().Text(string(encoded))},
		})
}
