package audit

import (
	"context"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// scale compares a column with the values that a user wrote.
type scale struct {
	warehouse.Scale
	// read checks a user's value, and gives it in the form that Constant takes.
	read func(text string) (string, error)
	// of names what the column's values should be, for a message about a misfit.
	of string
}

// scaleOf compares a column as its own type.
func (c *check) scaleOf(col column) scale {
	d := c.audit.dialect
	if yes, no, ok := d.NumericTruths(col.Column); ok {
		constant := strings.NewReplacer("true", yes, "false", no).Replace
		return scale{Scale: warehouse.Scale{Key: col.sql, Constant: constant}, read: truthOrNumber}
	}
	switch kind := col.Type.Kind; {
	case kind.Numeric():
		return c.numberScale(col)
	case kind.Temporal():
		return c.timeScale(col)
	case kind == rows.Bool:
		constant := func(truth string) string { return truth }
		return scale{Scale: warehouse.Scale{Key: col.sql, Constant: constant}, read: boolConstant}
	}
	s := scale{read: func(text string) (string, error) { return text, nil }}
	s.Constant = func(text string) string { return d.Strict(d.Value(text, col.Type), col.Column) }
	s.Key = d.Strict(col.sql, col.Column)
	if col.Untyped {
		s.Key = "cast(" + col.sql + " as text)"
	}
	return s
}

func boolConstant(text string) (string, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "1":
		return "true", nil
	case "false", "no", "0":
		return "false", nil
	}
	return "", fmt.Errorf("%q is neither true nor false", text)
}

func truthOrNumber(text string) (string, error) {
	if truth, err := boolConstant(text); err == nil {
		return truth, nil
	}
	return plainNumber(text)
}

var numberPattern = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)

// plainNumber writes a number in full, with no exponent.
func plainNumber(text string) (string, error) {
	if !numberPattern.MatchString(text) {
		return "", fmt.Errorf("%q is not a number", text)
	}
	number, _ := new(big.Rat).SetString(text)
	digits, _ := number.FloatPrec()
	return number.FloatString(digits), nil
}

func (c *check) numberScale(col column) scale {
	return scale{Scale: c.audit.dialect.NumberScale(col.sql, col.Column), read: plainNumber, of: "a number"}
}

// timeScale takes a date as its midnight. Against a timestamptz, a time is in the project's zone.
func (c *check) timeScale(col column) scale {
	read := func(text string) (string, error) {
		value, err := calendar.NewValue("timestamp", text)
		if err != nil {
			return "", fmt.Errorf("%q is neither a date, like 2026-11-30, nor a timestamp", text)
		}
		if col.Type.Kind != rows.TimestampTZ {
			return value.Text, nil
		}
		instant, _ := time.ParseInLocation(time.DateTime, value.Text, c.macros.Calendar.Location())
		return instant.UTC().Format(time.DateTime + ".999999-07:00"), nil
	}
	return scale{Scale: c.audit.dialect.TimeScale(col.sql, col.Column), read: read, of: "a date or time"}
}

// constantFor expands a user's value. It returns it as text for a message, and as SQL.
func (c *check) constantFor(col column, s scale, value string) (text, sql string, err error) {
	if text, err = c.macros.Text(value); err != nil {
		return "", "", err
	}
	plain, err := s.read(text)
	if err != nil {
		return "", "", fmt.Errorf("cannot compare with the column %s: %w", col.Name, err)
	}
	return text, s.Constant(plain), nil
}

// refuseMisfits fails if the subject holds a value that the scale cannot place.
func (c *check) refuseMisfits(ctx context.Context, col column, s scale) error {
	query := fmt.Sprintf("select %[1]s %[2]s and %[1]s is not null and (%[3]s)", col.sql, c.subject.from, s.Misfit)
	found, err := warehouse.All(ctx, c.audit.reader, c.audit.dialect.Limit(query, 1))
	if len(found) > 0 && len(c.hide) > 0 {
		return fmt.Errorf("the column %s holds a value that is not stored as %s", col.Name, s.of)
	} else if len(found) > 0 {
		return fmt.Errorf("the column %s holds %q, which is not stored as %s", col.Name, shorten(*found[0][0]), s.of)
	}
	return err
}
