package digests

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Each value of a row is hashed as one of these marks or as its length plus firstLength, and then its text. That is a
// stored format: see sumFormat.
const (
	nullMark = iota
	goneMark
	firstLength
)

// rowWriter writes some columns of a table's rows in a form that depends only on their values, and not on the session,
// the server's version, or the table's other columns.
type rowWriter struct {
	columns []columnWriter
	row     []byte
}

type columnWriter struct {
	// at is the column's place in the table, or -1 if the table has lost it.
	at   int
	kind rows.Kind
	// lastTime and lastInUTC spare the parsing of a time that row after row has, as etl_time is.
	lastTime, lastInUTC string
}

func newRowWriter(table warehouse.Table, names []string) *rowWriter {
	places := map[string]int{}
	for i, column := range table.Columns {
		places[column.Name] = i
	}
	w := &rowWriter{}
	for _, name := range names {
		column := columnWriter{at: -1}
		if at, found := places[name]; found {
			column = columnWriter{at: at, kind: table.Columns[at].Type.Kind}
		}
		w.columns = append(w.columns, column)
	}
	return w
}

// write is given the values of all the table's columns. Its result lasts until the next call.
func (w *rowWriter) write(values []*string) []byte {
	w.row = w.row[:0]
	for i := range w.columns {
		switch column := &w.columns[i]; {
		case column.at < 0:
			w.row = append(w.row, goneMark)
		case values[column.at] == nil:
			w.row = append(w.row, nullMark)
		default:
			text := column.plain(*values[column.at])
			w.row = append(binary.AppendUvarint(w.row, uint64(len(text))+firstLength), text...)
		}
	}
	return w.row
}

// plain leaves out of a value what its column's scale, or the session's time zone, has put in.
func (c *columnWriter) plain(text string) string {
	switch {
	case c.kind == rows.Decimal && strings.Contains(text, ".") && !strings.ContainsAny(text, "eE"):
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	case c.kind != rows.TimestampTZ || strings.HasSuffix(text, "+00"):
		return text
	case text != c.lastTime:
		c.lastTime = strings.Clone(text)
		c.lastInUTC = inUTC(c.lastTime)
	}
	return c.lastInUTC
}

const timeLayout = "2006-01-02 15:04:05.999999999"

// inUTC writes a time as a session in UTC would. It leaves any other text, such as infinity, as it is.
func inUTC(text string) string {
	for _, offset := range []string{"-07", "-07:00", "-07:00:00"} {
		if instant, err := time.Parse(timeLayout+offset, text); err == nil {
			return instant.UTC().Format(timeLayout) + "+00"
		}
	}
	return text
}
