package warehouse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/weir-etl/weir/shared/rows"
)

// Require makes a Column.Check that gives reason as its error for any text of which holds is false.
func Require(holds func(text []byte) bool, reason string) func([]byte) error {
	err := errors.New(reason)
	return func(text []byte) error {
		if holds(text) {
			return nil
		}
		return err
	}
}

// DecimalsUpTo makes the Column.Check for a type that rounds to so many digits after the point.
func DecimalsUpTo(limit int) func([]byte) error {
	return Require(func(text []byte) bool {
		_, after, _ := bytes.Cut(text, []byte("."))
		digits := after[:len(after)-len(bytes.TrimLeft(after, "0123456789"))]
		return len(bytes.TrimRight(digits, "0")) <= limit
	}, fmt.Sprintf("has more than %d digits after the point, and would be rounded", limit))
}

// AppendDouble writes an exponent only where PostgreSQL would.
func AppendDouble(to []byte, v float64) []byte {
	if size := max(v, -v); 1e-4 <= size && size < 1e15 {
		return strconv.AppendFloat(to, v, 'f', -1, 64)
	}
	return strconv.AppendFloat(to, v, 'g', -1, 64)
}

// AddUp adds exactly the numbers in the first column of a query.
func AddUp(ctx context.Context, reader Reader, query string) (*rows.Sum, error) {
	result, err := reader.Query(ctx, query)
	if err != nil {
		return nil, err
	}
	sum := &rows.Sum{}
	for err == nil && result.Next() {
		if value := result.Values()[0]; value != nil {
			err = sum.AddText(*value)
		}
	}
	return sum, errors.Join(err, result.Close())
}
