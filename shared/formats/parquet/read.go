package parquet

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
)

const (
	// bufferBudget is shared by the columns, each of which fetches between minBuffer and maxBuffer bytes at once.
	bufferBudget         = 16 << 20
	minBuffer, maxBuffer = 64 << 10, 1 << 20
)

// reader gives the rows of a file in their order. It is a formats.Chooser and a formats.Pauser.
type reader struct {
	file   *parquet.File
	source *io.SectionReader
	// inStep is nil unless source reads by ranges.
	inStep *inStep
	head   formats.Head
	nodes  []*node
	choice formats.Choice

	// columns are the wanted ones, once started is set.
	started bool
	columns []column
	// varying has the places in columns of those whose values vary in size.
	varying []int
	nested  assembler
	// row counts those that have been read.
	row int64
}

// column is a field of the file that is read.
type column struct {
	*node
	// at is its place in a record.
	at int
	// cursor is nil for a nested column.
	cursor *cursor
	from   rows.Type
	into   rows.Kind
	// asValue is set if the load takes its values as they are.
	asValue bool
}

func (c *column) varies() bool { return !c.flat() || c.scalar.verbatim }

func open(file formats.File, _ formats.Options) (_ formats.Reader, err error) {
	r := &reader{source: file.Ranges}
	if r.source != nil {
		r.inStep = &inStep{open: file.Open}
	} else if r.source, err = file.Whole(); err != nil {
		return nil, err
	}
	if r.file, r.nodes, err = readFooter(r.source); err != nil {
		return nil, err
	}
	r.head.Rows = r.file.NumRows()
	for _, n := range r.nodes {
		r.head.Header = append(r.head.Header, strings.TrimSpace(n.name))
		r.head.Types = append(r.head.Types, typeOf(n))
	}
	var headings []formats.Field
	for _, name := range r.head.Header {
		if formats.Unreadable([]byte(name), false) != "" {
			return nil, damagef("the name of the column %.60q is not valid UTF-8", name)
		}
		headings = append(headings, formats.Field{Text: []byte(name)})
	}
	r.head.Heading = string(formats.AppendCSV(nil, headings))
	return r, nil
}

func typeOf(n *node) rows.Type {
	if n.flat() {
		return n.scalar.Type
	}
	return rows.Type{Kind: rows.Text}
}

func (r *reader) Head() formats.Head { return r.head }

func (r *reader) Tail() formats.Tail { return formats.Tail{} }

func (r *reader) Choose(choice formats.Choice) { r.choice = choice }

// start sets a cursor on each wanted leaf, at the next row.
func (r *reader) start() error {
	leaves, err := r.chooseColumns()
	if err != nil || len(leaves) == 0 {
		return err
	}
	source := throttled{source: r.source, slots: make(chan struct{}, maxRequests)}
	first, skip := planGroups(r.file, source, leaves, r.row)
	buffer := min(max(bufferBudget/len(leaves), minBuffer), maxBuffer, int(r.source.Size())/len(leaves))
	r.nested.cursors = make([]*cursor, r.nodes[len(r.nodes)-1].end)
	for i, c := range r.columns {
		c.walk(func(n *node) {
			if n.shape == leaf {
				r.nested.cursors[n.first] = newCursor(
					&pager{column: c.name, leaf: n, source: source, buffer: bufio.NewReaderSize(nil, buffer), group: first})
			}
		})
		if c.flat() {
			r.columns[i].cursor = r.nested.cursors[c.first]
		}
		if c.varies() {
			r.varying = append(r.varying, i)
		}
	}
	for _, at := range leaves {
		r.nested.cursors[at].skipRows(skip)
	}
	return nil
}

// chooseColumns returns the places of their leaves.
func (r *reader) chooseColumns() (leaves []int, err error) {
	for at, n := range r.nodes {
		into, wanted := r.choice.Into[at]
		if !wanted && r.choice.Into != nil {
			continue
		}
		n.scalar = n.scalar.into(into.Kind)
		from := typeOf(n)
		r.columns = append(r.columns, column{
			node: n, at: at, from: from, into: into.Kind,
			asValue: r.choice.Values && from.Kind > rows.Text && into.Kind == from.Kind && into.Holds(from),
		})
		n.walk(func(inner *node) {
			switch inner.shape {
			case leaf:
				leaves = append(leaves, inner.first)
			case variant:
				err = fmt.Errorf("the column %s holds a VARIANT, which Weir does not read; list the others under "+
					"columns, or have it written as JSON", n.name)
			}
		})
	}
	return leaves, err
}

func (r *reader) Next(buffer []byte) (_ *formats.Block, err error) {
	defer recoverDamage(&err)
	if !r.started {
		r.started = true
		if err := r.start(); err != nil {
			return nil, err
		}
	}
	if r.row == r.file.NumRows() {
		return nil, r.finish()
	}
	s := &scanner{columns: r.columns, fields: len(r.nodes), line: r.row + 1, batch: rows.NewBatch()}
	made := &rows.Batch{Buffer: slices.Grow(buffer[:0], formats.BlockSize)}
	if s.rows, err = r.fill(s.batch, made); err != nil {
		return nil, err
	}
	r.row += int64(s.rows)
	if r.inStep != nil {
		err = r.inStep.advance(int64(float64(r.row) / float64(r.file.NumRows()) * float64(r.source.Size())))
	}
	return &formats.Block{Scanner: s, Data: made.Buffer}, err
}

// fill reads the next rows into a batch, and counts them. Their text settles how many there is room for, so the columns
// of a fixed size come last.
func (r *reader) fill(batch, made *rows.Batch) (count int, err error) {
	batch.Width = len(r.columns)
	most := int(min(r.file.NumRows()-r.row, int64(1+rows.UsualValues/max(1, batch.Width))))
	batch.Values = slices.Grow(batch.Values, most*batch.Width)[:most*batch.Width]
	clear(batch.Values)
	for size := 0; count < most && size < formats.BlockSize; count++ {
		rowSize, err := r.readTexts(batch.Row(count), made)
		if errors.Is(err, errTooLong) || rowSize > formats.MaxRecord {
			return 0, formats.TooLong(r.row + int64(count) + 1)
		}
		if err != nil {
			return 0, err
		}
		size += rowSize
	}
	batch.Values = batch.Values[:count*batch.Width]
	for i, c := range r.columns {
		if !c.varies() {
			if err := c.cursor.takeColumn(batch, i, made); err != nil {
				return 0, err
			}
		}
	}
	return count, nil
}

// readTexts reads a row's values that vary in size, and returns their sum.
func (r *reader) readTexts(row []rows.Value, made *rows.Batch) (size int, err error) {
	for _, i := range r.varying {
		v, c := &row[i], r.columns[i].cursor
		switch {
		case c == nil:
			if err := r.nested.assemble(r.columns[i].node, v, made); err != nil {
				return 0, err
			}
		case !c.more():
			return 0, c.fault()
		default:
			c.take(v, made)
		}
		size += len(v.Text)
	}
	return size, nil
}

// finish gives io.EOF, unless a chunk goes on after its last row.
func (r *reader) finish() error {
	for _, c := range r.nested.cursors {
		if c != nil && (c.more() || c.err != nil) {
			return c.fault()
		}
	}
	return io.EOF
}

// Position has the number of the next row as its Line.
func (r *reader) Position() formats.Position {
	at := formats.Position{Line: r.row + 1}
	if r.inStep != nil {
		at.Offset = r.inStep.offset
	}
	return at
}

func (r *reader) Resume(to formats.Position, _ func(int64) (io.Reader, error)) error {
	r.row = to.Line - 1
	if r.inStep != nil {
		r.inStep.offset = to.Offset
		return r.inStep.advance(to.Offset)
	}
	return nil
}
