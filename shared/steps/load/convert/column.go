package convert

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// wanted is a column to load. If the step does not declare it, it has no Type.
type wanted = loadspec.Column

// column turns a cell into a value that the table's column holds unchanged.
type column struct {
	wanted
	target warehouse.Column
	// read parses the cell as the declared type. If the table's type differs, store parses what read made of it.
	read, store *rows.Parser
	// plain is set if read alone settles whether a value fits.
	plain        bool
	noNUL, noNaN bool
	// emptyIsNull is set if the database would store an empty value as NULL.
	emptyIsNull bool
	// key is set for a part of a merge's key; carried, for a column that the table does not get.
	key, carried bool
}

func newColumn(
	want loadspec.Column, target warehouse.Column, dialect warehouse.Dialect, zone *time.Location,
) (column, error) {
	declared, err := declaredType(want, target.Type)
	if err != nil {
		return column{}, err
	}
	if target.Untyped {
		target.Type = declared
	}
	// Only a decimal declares limits of its own. For the rest, the table's are the ones that count.
	if declared.Kind == target.Type.Kind && declared.Kind != rows.Decimal ||
		declared.Kind == rows.Text && target.Type.Kind == rows.Other {
		declared = target.Type
	}
	if want.Type == "" {
		want.Name = target.Name
	}
	c := column{
		wanted: want, target: target,
		noNUL: dialect.NoNUL && declared.Kind <= rows.Text, noNaN: dialect.NoNaN && target.Type.Kind == rows.Float,
	}
	if c.read, err = rows.NewParserOfAny(declared, rows.Notation{Zone: zone}, want.Format); err != nil {
		return column{}, fmt.Errorf("column %s: %w", want.Name, err)
	}
	if declared != target.Type {
		c.store, _ = rows.NewParser(target.Type, rows.Notation{Decimal: '.', Zone: zone})
	}
	c.emptyIsNull = dialect.EmptyIsNull && (target.Type.Kind <= rows.Text || target.Type.Kind == rows.Bytes)
	c.plain = c.store == nil && target.Check == nil && !c.noNaN && !c.emptyIsNull
	return c, nil
}

var (
	errNUL = errors.New("holds a NUL byte, which the database cannot keep in text")
	errNaN = errors.New("is not a number, which the database would turn into NULL")
)

// nullFault says why the column cannot be NULL. It is empty if it can.
func (c *column) nullFault() string {
	switch {
	case c.key:
		return "is NULL, and the column is part of the key"
	case c.Required:
		return "is NULL, and the column is required"
	case c.target.NotNull:
		return "is NULL, which the table does not allow in this column"
	}
	return ""
}

// fit checks a value against the table's column, and converts it if need be. It may add text to arena, which the
// value then points into.
func (c *column) fit(v *rows.Value, arena *[]byte) error {
	if c.store != nil {
		start := len(*arena)
		if c.read.Type.Kind == rows.Bool && c.store.Type.Kind.Numeric() {
			*arena = append(*arena, byte('0'+v.Int))
		} else {
			*arena = v.AppendText(*arena, c.read.Type)
		}
		text := (*arena)[start:]
		if err := c.store.Parse(text, v); err != nil {
			return fmt.Errorf("%w (in the table, the column is %s)", err, c.target.Native)
		}
		if c.read.Type.Kind == rows.Text &&
			(v.Null || !bytes.Equal(text, v.AppendText(nil, rows.Type{Kind: c.store.Type.Kind}))) {
			return fmt.Errorf("is declared as text, and would be changed, since in the table the column is %s",
				c.target.Native)
		}
	}
	if c.emptyIsNull && len(v.Text) == 0 && c.nullFault() != "" {
		return errors.New("is empty, which to this database " + c.nullFault())
	}
	if c.noNaN && math.IsNaN(v.Float()) {
		return errNaN
	}
	if c.target.Check == nil {
		return nil
	}
	text := v.AppendText(*arena, c.target.Type)
	*arena = text[:len(*arena)] // keeps the room, should it have grown
	return c.target.Check(text[len(*arena):])
}
