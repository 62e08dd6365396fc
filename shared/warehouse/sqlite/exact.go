package sqlite

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/ncruces/go-sqlite3"
)

// Extreme implements warehouse.Inexact. These take a column of any width, and summaries store their names.
func (*session) Extreme(function string) string { return "weir_" + function }

// Exact implements warehouse.Inexact.
func (s *session) Exact(query string) (string, error) { return exactArithmetic(query), s.defineExact() }

// functionFlags keep Weir's functions out of views, indexes and the like, which other programs must be able to use.
const functionFlags = sqlite3.DETERMINISTIC | sqlite3.DIRECTONLY

// defineExact defines the functions that rewritten SQL calls, unless it has already. They include weir_decimal_sum,
// weir_min and weir_max, which Extreme and the dialect's Aggregate use.
func (s *session) defineExact() error {
	if s.defined {
		return nil
	}
	s.defined = true
	err := defineWide(s.conn)
	for name, operate := range map[string]operation{
		"weir_add": exactly.Add, "weir_subtract": exactly.Sub, "weir_multiply": exactly.Mul,
	} {
		err = errors.Join(err, s.conn.CreateFunction(name, 2, functionFlags, operate.call))
	}
	for _, name := range []string{"sum", "decimal_sum", "total", "avg", "min", "max"} {
		err = errors.Join(err, s.conn.CreateWindowFunction("weir_"+name, 1, functionFlags, func() sqlite3.AggregateFunction {
			return &aggregate{name: name}
		}))
	}
	return err
}

var (
	// exactly never rounds; dividing keeps more digits than any column has.
	exactly  = apd.BaseContext.WithPrecision(0)
	dividing = apd.BaseContext.WithPrecision(1000)

	// errNotNumber leaves out the value, which may be of a hidden column.
	errNotNumber = errors.New("cannot compute with a value that is not a number")
)

// averagePlaces is how many digits an average keeps after the point.
const averagePlaces = 16

// origin is the kind of value that a number was made from. The result of arithmetic has the greatest origin of its
// operands.
type origin uint8

const (
	fromNothing origin = iota
	fromIntegers
	fromDecimals
	// fromFloats is for a REAL that stands for no decimal of 15 digits.
	fromFloats
)

func readNumber(value sqlite3.Value, into *apd.Decimal) (origin, error) {
	text, from := "", fromDecimals
	switch value.Type() {
	case sqlite3.NULL:
		return fromNothing, nil
	case sqlite3.INTEGER:
		into.SetInt64(value.Int64())
		return fromIntegers, nil
	case sqlite3.FLOAT:
		f := value.Float()
		// Most decimals are money, and this spares writing them out.
		if cents := math.Round(f * 100); math.Abs(cents) < 1e15 && cents/100 == f {
			into.SetFinite(int64(cents), -2)
			return fromDecimals, nil
		}
		text = strconv.FormatFloat(f, 'g', exactDigits, 64)
		if near, _ := strconv.ParseFloat(text, 64); math.Abs(near-f) > math.Abs(f)*0x1p-51 {
			text = strconv.FormatFloat(f, 'g', -1, 64)
			from = fromFloats
		}
	case sqlite3.TEXT:
		text = strings.TrimSpace(value.Text())
		if !strings.ContainsAny(text, ".eE") {
			from = fromIntegers
		}
	}
	if _, _, err := into.SetString(text); err != nil || into.Form != apd.Finite {
		return fromNothing, errNotNumber
	}
	return from, nil
}

// giveNumber returns the type that SQLite would have, unless only text can hold the number.
func giveNumber(ctx sqlite3.Context, number *apd.Decimal, from origin) {
	if from == fromIntegers {
		if whole, err := number.Int64(); err == nil {
			ctx.ResultInt64(whole)
			return
		}
	}
	var reduced apd.Decimal
	reduced.Reduce(number)
	reduced.Negative = reduced.Negative && !reduced.IsZero()
	if f, err := reduced.Float64(); err == nil && (from == fromFloats || reduced.NumDigits() <= exactDigits) {
		ctx.ResultFloat(f)
	} else {
		ctx.ResultText(reduced.Text('f'))
	}
}

type operation func(result, a, b *apd.Decimal) (apd.Condition, error)

func (operate operation) call(ctx sqlite3.Context, args ...sqlite3.Value) {
	var a, b, result apd.Decimal
	fromA, errA := readNumber(args[0], &a)
	fromB, errB := readNumber(args[1], &b)
	if errA != nil || errB != nil {
		ctx.ResultError(errNotNumber)
	} else if fromA == fromNothing || fromB == fromNothing {
		ctx.ResultNull()
	} else if _, err := operate(&result, &a, &b); err != nil {
		ctx.ResultError(err)
	} else {
		giveNumber(ctx, &result, max(fromA, fromB))
	}
}

type aggregate struct {
	name         string
	result, next apd.Decimal
	count        int64
	from         origin
}

func (a *aggregate) Step(ctx sqlite3.Context, args ...sqlite3.Value) {
	from, err := readNumber(args[0], &a.next)
	switch {
	case from == fromNothing:
	case a.name != "min" && a.name != "max":
		_, err = exactly.Add(&a.result, &a.result, &a.next)
	case a.count == 0 || a.next.Cmp(&a.result) > 0 == (a.name == "max"):
		a.result.Set(&a.next)
	}
	if err != nil {
		ctx.ResultError(err)
	} else if from != fromNothing {
		a.count++
		a.from = max(a.from, from)
	}
}

// Inverse takes a row out of a window. Only sums and averages are used over one.
func (a *aggregate) Inverse(ctx sqlite3.Context, args ...sqlite3.Value) {
	if from, _ := readNumber(args[0], &a.next); from == fromNothing {
		return
	}
	a.count--
	if _, err := exactly.Sub(&a.result, &a.result, &a.next); err != nil {
		ctx.ResultError(err)
	}
}

func (a *aggregate) Value(ctx sqlite3.Context) {
	switch {
	case a.name == "total":
		giveNumber(ctx, &a.result, max(a.from, fromDecimals))
	case a.count == 0:
		ctx.ResultNull()
	case a.name == "decimal_sum":
		giveNumber(ctx, &a.result, max(a.from, fromDecimals))
	case a.name == "avg":
		var average apd.Decimal
		_, quoErr := dividing.Quo(&average, &a.result, apd.New(a.count, 0))
		_, err := dividing.Quantize(&average, &average, min(a.result.Exponent, -averagePlaces))
		if err := errors.Join(quoErr, err); err != nil {
			ctx.ResultError(err)
		} else {
			giveNumber(ctx, &average, max(a.from, fromDecimals))
		}
	default:
		giveNumber(ctx, &a.result, a.from)
	}
}
