package sqlconn

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Columns lists an insertion's columns and then its constants.
func Columns(into warehouse.Insertion) []warehouse.Column {
	columns := slices.Clone(into.Columns)
	for _, constant := range into.Constants {
		columns = append(columns, constant.Column)
	}
	return columns
}

// EachRow gives add the values for Columns, which last until it returns.
func EachRow(into warehouse.Insertion, add func([]rows.Value) error) error {
	row := make([]rows.Value, len(into.Columns))
	for _, constant := range into.Constants {
		row = append(row, constant.Value)
	}
	for {
		batch, err := into.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i := 0; i < batch.Len() && err == nil; i++ {
			copy(row, batch.Row(i))
			err = add(row)
		}
		batch.Release()
		if err != nil {
			return err
		}
	}
}

var (
	plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	hexBytes    = regexp.MustCompile(`^\\x([[:xdigit:]]{2})*$`)
)

// IsNumber tells whether text can stand in SQL as an exact number.
func IsNumber(text string) bool { return plainNumber.MatchString(text) }

// Hex gives the digits of bytes that are written as warehouse.Rows has them.
func Hex(text string) (digits string, ok bool) {
	return strings.TrimPrefix(text, `\x`), hexBytes.MatchString(text)
}

// Time reads a date or timestamp, which is in UTC unless it has an offset.
func Time(text string) (t time.Time, ok bool) {
	for _, layout := range []string{time.DateTime, time.DateOnly, time.DateTime + "Z07:00", time.DateTime + "Z07"} {
		if t, err := time.Parse(layout, strings.Replace(text, "T", " ", 1)); err == nil {
			return t.UTC(), true
		}
	}
	return t, false
}

// Number reads a number of the catalogue, which is 0 where it is NULL.
func Number(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// Tick is the rows.Type.Tick of a time with so many digits after the point.
func Tick(digits int) int64 {
	if digits >= 6 {
		return 0
	}
	return rows.Pow10[6-digits]
}
