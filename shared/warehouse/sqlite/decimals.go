package sqlite

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
	"github.com/ncruces/go-sqlite3"

	"github.com/weir-etl/weir/shared/warehouse/sqlite/wide"
)

// defineWide gives a connection what the SQL of package wide needs, besides the functions of defineExact.
func defineWide(conn *sqlite3.Conn) error {
	err := conn.CreateCollation(wide.Collation, compareDecimals)
	for name, function := range map[string]sqlite3.ScalarFunction{
		"weir_wide": widen, "weir_wide_float": widenFloat, "weir_narrow": narrow, "weir_fit": fit,
		"weir_shortest": spelling("", ""), "weir_past": spelling("/", "1"),
		"weir_divide": unlessZero(divide), "weir_mod": unlessZero(dividing.Rem),
		"weir_abs": unary(absolute), "weir_round": unary(round), "weir_trunc": unary(truncate),
		"weir_floor": unary(floor), "weir_ceil": unary(ceiling), "weir_ceiling": unary(ceiling),
	} {
		err = errors.Join(err, conn.CreateFunction(name, -1, functionFlags, function))
	}
	return err
}

// compareDecimals puts text that is no number after all that is, as SQLite does.
func compareDecimals(a, b []byte) int {
	x, plainA := splitDecimal(a)
	y, plainB := splitDecimal(b)
	if plainA && plainB {
		return cmp.Or(cmp.Compare(x.sign, y.sign), x.sign*cmp.Or(
			cmp.Compare(len(x.whole), len(y.whole)), bytes.Compare(x.whole, y.whole), bytes.Compare(x.fraction, y.fraction)))
	}
	var first, second apd.Decimal
	switch isA, isB := parseDecimal(a, &first), parseDecimal(b, &second); {
	case isA && isB:
		return first.Cmp(&second)
	case isA:
		return -1
	case isB:
		return 1
	}
	return bytes.Compare(a, b)
}

func parseDecimal(text []byte, into *apd.Decimal) bool {
	_, _, err := into.SetString(string(bytes.TrimSpace(text)))
	return err == nil && (into.Form == apd.Finite || into.Form == apd.Infinite)
}

// digits are those of a decimal, without the zeros at either end.
type digits struct {
	sign            int
	whole, fraction []byte
}

// splitDecimal reads the usual spelling of a decimal without allocating, since a sort compares each many times.
func splitDecimal(text []byte) (d digits, plain bool) {
	d.sign = 1
	if len(text) > 0 && text[0] == '-' {
		d.sign, text = -1, text[1:]
	}
	point := len(text)
	for i, c := range text {
		if c == '.' && point == len(text) && i > 0 {
			point = i
		} else if c < '0' || c > '9' {
			return d, false
		}
	}
	d.whole = bytes.TrimLeft(text[:point], "0")
	d.fraction = bytes.TrimRight(text[min(point+1, len(text)):], "0")
	if len(d.whole)+len(d.fraction) == 0 {
		d.sign = 0
	}
	return d, len(text) > 0
}

// widen is weir_wide(value[, scale]). It turns a number into the text that Weir would show for it.
func widen(ctx sqlite3.Context, args ...sqlite3.Value) {
	var text string
	switch value := args[0]; value.Type() {
	case sqlite3.NULL, sqlite3.BLOB:
		ctx.ResultValue(value)
		return
	case sqlite3.FLOAT:
		text = realText(value.Float(), typeOf(wide.Type))
	default:
		text = value.Text()
	}
	if _, plain := splitDecimal([]byte(text)); plain && len(args) > 1 {
		text = atScale(text, args[1].Int())
	}
	ctx.ResultText(text)
}

// atScale adds or drops zeros at the end of a number. It never drops another digit.
func atScale(number string, scale int) string {
	if strings.Contains(number, ".") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	return withScale(number, scale)
}

// widenFloat is widen for a float column, all of whose digits count.
func widenFloat(ctx sqlite3.Context, args ...sqlite3.Value) {
	if args[0].Type() == sqlite3.FLOAT {
		ctx.ResultText(strconv.FormatFloat(args[0].Float(), 'f', -1, 64))
	} else {
		widen(ctx, args...)
	}
}

// narrow gives the nearest of SQLite's own numbers.
func narrow(ctx sqlite3.Context, args ...sqlite3.Value) {
	var number apd.Decimal
	if args[0].Type() != sqlite3.TEXT || !parseDecimal(args[0].RawText(), &number) {
		ctx.ResultValue(args[0])
	} else if whole, err := number.Int64(); err == nil {
		ctx.ResultInt64(whole)
	} else {
		nearest, _ := number.Float64()
		ctx.ResultFloat(nearest)
	}
}

// fit is weir_fit(value, column[, scale]). It passes on a value for a column of SQLite's own numbers, unless that would
// lose a digit within the scale. Its error leaves out the value, which may be of a hidden column.
func fit(ctx sqlite3.Context, args ...sqlite3.Value) {
	var number apd.Decimal
	if args[0].Type() != sqlite3.TEXT || isShort(args[0].RawText()) || !parseDecimal(args[0].RawText(), &number) {
		ctx.ResultValue(args[0])
		return
	}
	// With a point in it, a whole number would pass through a float.
	if whole, err := number.Int64(); err == nil {
		ctx.ResultText(strconv.FormatInt(whole, 10))
		return
	}
	fits := fitsReal([]byte(number.Text('f'))) == nil
	if !fits && len(args) > 2 {
		_, err := round(&number, int32(args[2].Int()))
		fits = err == nil && number.NumDigits() <= exactDigits
	}
	if fits {
		ctx.ResultValue(args[0])
		return
	}
	ctx.ResultError(fmt.Errorf("a value has more than the %d digits that SQLite keeps in the column %s, and would be "+
		"rounded; declare the column %s, or round the value", exactDigits, args[1].Text(), wide.Type))
}

func isShort(number []byte) bool {
	d, plain := splitDecimal(number)
	return plain && len(d.whole)+len(d.fraction) <= exactDigits
}

// spelling makes a function that writes a number in its fewest digits, followed by one ending if it is whole and by
// another if it is not.
func spelling(afterWhole, afterFraction string) sqlite3.ScalarFunction {
	return func(ctx sqlite3.Context, args ...sqlite3.Value) {
		if args[0].Type() == sqlite3.NULL {
			ctx.ResultNull()
			return
		}
		text := args[0].Text()
		var number apd.Decimal
		if parseDecimal([]byte(text), &number) {
			number.Negative = number.Negative && !number.IsZero()
			text = atScale(number.Text('f'), 0)
		}
		if strings.Contains(text, ".") {
			ctx.ResultText(text + afterFraction)
		} else {
			ctx.ResultText(text + afterWhole)
		}
	}
}

// quotientDigits is the fewest significant digits that a quotient keeps.
const quotientDigits = 20

// divide keeps as many places as an average does, or more.
func divide(quotient, a, b *apd.Decimal) (apd.Condition, error) {
	size := int32(a.NumDigits()-b.NumDigits()) + a.Exponent - b.Exponent
	exponent := min(a.Exponent, -averagePlaces, size-quotientDigits)
	// One digit more than is kept decides the rounding.
	cutting := apd.BaseContext.WithPrecision(uint32(size - exponent + 2))
	cutting.Rounding = apd.RoundDown
	if condition, err := cutting.Quo(quotient, a, b); err != nil {
		return condition, err
	}
	return dividing.Quantize(quotient, quotient, exponent)
}

// unlessZero gives NULL for a division by zero, as SQLite does.
func unlessZero(operate operation) sqlite3.ScalarFunction {
	return func(ctx sqlite3.Context, args ...sqlite3.Value) {
		var divisor apd.Decimal
		if _, err := readNumber(args[1], &divisor); err == nil && divisor.IsZero() {
			ctx.ResultNull()
		} else {
			operate.call(ctx, args...)
		}
	}
}

// unary makes a function of a number, and of a count of places that is 0 if it is left out.
func unary(operate func(number *apd.Decimal, places int32) (apd.Condition, error)) sqlite3.ScalarFunction {
	return func(ctx sqlite3.Context, args ...sqlite3.Value) {
		var number apd.Decimal
		from, err := readNumber(args[0], &number)
		if err == nil && (from == fromNothing || args[len(args)-1].Type() == sqlite3.NULL) {
			ctx.ResultNull()
			return
		}
		places := 0
		if len(args) > 1 {
			places = min(max(args[1].Int(), math.MinInt16), math.MaxInt16)
		}
		if err == nil {
			_, err = operate(&number, int32(places))
		}
		if err != nil {
			ctx.ResultError(err)
		} else {
			giveNumber(ctx, &number, from)
		}
	}
}

func round(n *apd.Decimal, places int32) (apd.Condition, error) {
	return dividing.Quantize(n, n, max(-places, n.Exponent))
}

func absolute(n *apd.Decimal, _ int32) (apd.Condition, error) { return exactly.Abs(n, n) }

func floor(n *apd.Decimal, _ int32) (apd.Condition, error) {
	return exactly.Floor(n, new(apd.Decimal).Set(n))
}

func ceiling(n *apd.Decimal, _ int32) (apd.Condition, error) {
	return exactly.Ceil(n, new(apd.Decimal).Set(n))
}

func truncate(n *apd.Decimal, _ int32) (apd.Condition, error) {
	if n.Negative {
		return ceiling(n, 0)
	}
	return floor(n, 0)
}
