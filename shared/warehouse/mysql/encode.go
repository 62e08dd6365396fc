package mysql

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// encoder writes rows for LOAD DATA, or for INSERT.
type encoder struct {
	// statement is whole for LOAD DATA. For INSERT, the rows follow it.
	statement string
	types     []rows.Type
	// start and end frame a row, and quote a value that is not a number. hexStart opens bytes.
	start, end, null, quote, hexStart string
	separator                         byte
}

// fileEncoder passes bytes and bits through variables, since the stream is text.
func fileEncoder(into warehouse.Insertion, file string) encoder {
	e := encoder{separator: '\t', end: "\n", null: `\N`}
	var fields, sets []string
	for i, column := range into.Columns {
		field := dialect.Quote(column.Name)
		variable := fmt.Sprintf("@weir_%d", i)
		switch {
		case column.Type.Kind == rows.Bytes:
			sets = append(sets, fmt.Sprintf("%s = unhex(%s)", field, variable))
			field = variable
		case parseType(column.Native).base == "bit":
			sets = append(sets, fmt.Sprintf("%s = cast(%s as unsigned)", field, variable))
			field = variable
		case column.HasDefault && column.Type.Kind.Numeric():
			// Once there is a SET, MariaDB renumbers a 0 in an AUTO_INCREMENT column that is not in it.
			sets = append(sets, field+" = "+variable)
			field = variable
		}
		fields = append(fields, field)
		e.types = append(e.types, column.Type)
	}
	for _, constant := range into.Constants {
		value := constant.SQL(dialect)
		if kind := constant.Type.Kind; kind == rows.Timestamp || kind == rows.TimestampTZ {
			// As plain text, it would be parsed for each row.
			value = "timestamp " + value
		}
		sets = append(sets, dialect.Quote(constant.Name)+" = "+value)
	}
	e.statement = fmt.Sprintf("load data local infile %s into table %s character set utf8mb4 (%s)",
		literal(file), into.Table, strings.Join(fields, ", "))
	if len(sets) > 0 {
		e.statement += " set " + strings.Join(sets, ", ")
	}
	return e
}

// valuesEncoder ends each row with a comma.
func valuesEncoder(into warehouse.Insertion) encoder {
	e := encoder{separator: ',', start: "(", null: "null", quote: "'", hexStart: "x'"}
	e.statement = fmt.Sprintf("insert into %s (%s) values ", into.Table, dialect.Names(into.Columns, into.Constants))
	for _, column := range into.Columns {
		e.types = append(e.types, column.Type)
	}
	for _, constant := range into.Constants {
		e.end += "," + constant.SQL(dialect)
	}
	e.end += "),"
	return e
}

func (e *encoder) appendRow(to []byte, row []rows.Value) []byte {
	to = append(to, e.start...)
	for i := range row {
		if i > 0 {
			to = append(to, e.separator)
		}
		to = e.appendValue(to, &row[i], &e.types[i])
	}
	return append(to, e.end...)
}

func (e *encoder) appendValue(to []byte, v *rows.Value, t *rows.Type) []byte {
	if v.Null {
		return append(to, e.null...)
	}
	switch t.Kind {
	case rows.Int, rows.Bool:
		return strconv.AppendInt(to, v.Int, 10)
	case rows.Decimal:
		return v.AppendText(to, *t)
	case rows.Float:
		// The server reads a FLOAT as a double first, and the shortest text of the largest is then too large.
		return strconv.AppendFloat(to, v.Float(), 'e', -1, 64)
	case rows.Date:
		to = v.AppendText(append(to, e.quote...), *t)
	case rows.Timestamp, rows.TimestampTZ:
		// The session's zone is UTC.
		to = v.AppendText(append(to, e.quote...), rows.Type{Kind: rows.Timestamp})
	case rows.Bytes:
		to = hex.AppendEncode(append(to, e.hexStart...), v.Text)
	default:
		to = appendEscaped(append(to, e.quote...), v.Text)
	}
	return append(to, e.quote...)
}

// escaped has the letter that follows a backslash, which is the same in a string and in a file.
var escaped = [256]byte{0: '0', '\t': 't', '\n': 'n', '\\': '\\', '\'': '\''}

func appendEscaped(to, text []byte) []byte {
	start := 0
	for i, c := range text {
		if letter := escaped[c]; letter != 0 {
			to = append(append(to, text[start:i]...), '\\', letter)
			start = i + 1
		}
	}
	return append(to, text[start:]...)
}
