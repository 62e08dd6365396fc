package expr

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/bits"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
)

// A decimal is held as in a rows.Value. Within an expression its Text may also be a fraction, such as 1/3, so that a
// quotient is exact until it is rounded.

const (
	smallDigits = 18
	smallLimit  = 1e18
)

var (
	errZero     = errors.New("is divided by zero")
	errOverflow = errors.New("gives a result that does not fit in an int of 64 bits")
	errDigits   = fmt.Errorf("gives a result of more than %d digits", 4*rows.MaxPrecision)
)

func toRat(v rows.Value) *big.Rat {
	if v.Text == nil {
		return big.NewRat(v.Int, rows.Pow10[v.Scale])
	}
	r, _ := new(big.Rat).SetString(string(v.Text))
	return r
}

func fromRat(r *big.Rat) rows.Value {
	places, exact := r.FloatPrec()
	if !exact {
		return rows.Value{Text: []byte(r.String())}
	}
	if places <= smallDigits {
		digits := big.NewInt(rows.Pow10[places])
		digits.Mul(digits, r.Num()).Quo(digits, r.Denom())
		if digits.IsInt64() && small(digits.Int64()) {
			return rows.Value{Int: digits.Int64(), Scale: int32(places)}
		}
	}
	return rows.Value{Text: []byte(r.FloatString(places)), Scale: int32(places)}
}

func small(n int64) bool { return -smallLimit < n && n < smallLimit }

func intAsDecimal(v rows.Value) rows.Value {
	if small(v.Int) {
		return v
	}
	return fromRat(toRat(v))
}

func finite(a arguments) (rows.Value, error) {
	if bytes.IndexByte(a[0].Text, '/') >= 0 {
		return null, errors.New("has no exact decimal form; say how to round it, as in round(a / b, 2)")
	}
	return a[0], nil
}

func toInt(a arguments) (rows.Value, error) {
	v := a[0]
	if v.Text == nil && v.Int%rows.Pow10[v.Scale] == 0 {
		return rows.Value{Int: v.Int / rows.Pow10[v.Scale]}, nil
	}
	switch r := toRat(v); {
	case !r.IsInt():
		return null, errors.New("is not a whole number; use round, floor or ceil")
	case !r.Num().IsInt64():
		return null, errOverflow
	default:
		return rows.Value{Int: r.Num().Int64()}, nil
	}
}

// times multiplies, and reports whether the product is small enough to stay in an int64.
func times(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	return a * b, high == 0 && low < smallLimit
}

// align gives the digits of two numbers at one scale, if they are small.
func align(a, b rows.Value) (x, y int64, scale int32, ok bool) {
	if a.Text != nil || b.Text != nil {
		return 0, 0, 0, false
	}
	scale = max(a.Scale, b.Scale)
	x, okX := times(a.Int, rows.Pow10[scale-a.Scale])
	y, okY := times(b.Int, rows.Pow10[scale-b.Scale])
	return x, y, scale, okX && okY
}

// quickly does the commonest arithmetic without allocating.
func quickly(operator byte, a, b rows.Value) (rows.Value, bool) {
	if operator == '*' {
		product, ok := times(a.Int, b.Int)
		return rows.Value{Int: product, Scale: a.Scale + b.Scale}, ok && a.Text == nil && b.Text == nil &&
			a.Scale+b.Scale <= smallDigits
	}
	x, y, scale, ok := align(a, b)
	switch {
	case operator == '+':
		x += y
	case operator == '-':
		x -= y
	case operator == '%' && y != 0:
		x %= y
	default:
		ok = false
	}
	return rows.Value{Int: x, Scale: scale}, ok && small(x)
}

func exactly(operator byte, a, b rows.Value) (rows.Value, error) {
	if v, ok := quickly(operator, a, b); ok {
		return v, nil
	}
	if len(a.Text)+len(b.Text) > 4*rows.MaxPrecision {
		return null, errDigits
	}
	switch x, y := toRat(a), toRat(b); {
	case operator == '+':
		return fromRat(x.Add(x, y)), nil
	case operator == '-':
		return fromRat(x.Sub(x, y)), nil
	case operator == '*':
		return fromRat(x.Mul(x, y)), nil
	case y.Sign() == 0:
		return null, errZero
	case operator == '/':
		return fromRat(x.Quo(x, y)), nil
	default:
		whole := new(big.Rat).Quo(x, y)
		whole.SetInt(new(big.Int).Quo(whole.Num(), whole.Denom()))
		return fromRat(x.Sub(x, whole.Mul(whole, y))), nil
	}
}

func roughly(operator byte, x, y float64) (rows.Value, error) {
	switch {
	case operator == '+':
		return floatValue(x + y)
	case operator == '-':
		return floatValue(x - y)
	case operator == '*':
		return floatValue(x * y)
	case y == 0:
		return null, errZero
	case operator == '/':
		return floatValue(x / y)
	}
	return floatValue(math.Mod(x, y))
}

func (c *compiler) arithmetic(operator token, a, b term) term {
	if a.kind.Temporal() || b.kind.Temporal() {
		return c.fail(operator.at, "%s is not for dates and times; use date_add or date_diff", operator.text)
	}
	args, kind := c.unify([]term{a, b})
	sign := operator.text[0]
	switch {
	case kind == rows.Text && sign == '+':
		return c.apply(kind, args, func(a arguments) (rows.Value, error) {
			return textValue(slices.Concat(a[0].Text, a[1].Text))
		})
	case !kind.Numeric():
		return c.fail(operator.at, "%s needs numbers, not %s%s", operator.text,
			strings.Replace(kind.String(), "other", "null", 1), conversionHint(kind, rows.Decimal))
	case kind == rows.Float:
		return c.apply(kind, args, func(a arguments) (rows.Value, error) {
			return roughly(sign, a[0].Float(), a[1].Float())
		})
	case sign == '*' && a.quotient != nil:
		// Dividing last gives the same number, and lets round do without a fraction.
		product := c.arithmetic(operator, c.convert(a.quotient[0], rows.Decimal), b)
		return c.arithmetic(token{text: "/", at: operator.at}, product, a.quotient[1])
	case kind == rows.Decimal || sign == '/':
		t := c.apply(rows.Decimal, args, func(a arguments) (rows.Value, error) { return exactly(sign, a[0], a[1]) })
		if sign == '/' {
			t.quotient = args
		}
		return t
	}
	return c.apply(kind, args, func(a arguments) (rows.Value, error) {
		v, err := exactly(sign, a[0], a[1])
		if err != nil {
			return null, err
		}
		return toInt(arguments{v})
	})
}

// rounding tells whether a number moves away from zero when digits that are not all zero are dropped. half compares
// them with one half, and odd describes the last digit that stays.
type rounding func(half int, negative, odd bool) bool

func halfAway(half int, _, _ bool) bool     { return half >= 0 }
func halfEven(half int, _, odd bool) bool   { return half > 0 || half == 0 && odd }
func towardZero(int, bool, bool) bool       { return false }
func downward(_ int, negative, _ bool) bool { return negative }
func upward(_ int, negative, _ bool) bool   { return !negative }

func (away rounding) build(c *compiler, args []term) term {
	if len(args) == 1 {
		args = append(args, constant(rows.Int, rows.Value{}, 0))
	}
	if args[0].kind == rows.Float {
		args[0] = c.cast(args[0], rows.Decimal)
	}
	places := c.convert(args[1], rows.Int)
	if q := args[0].quotient; q != nil {
		return c.apply(rows.Decimal, []term{q[0], q[1], places}, away.roundQuotient)
	}
	return c.apply(rows.Decimal, []term{c.convert(args[0], rows.Decimal), places}, away.round)
}

// divide rounds x / y to a whole number. Both are small, and y is not zero.
func (away rounding) divide(x, y int64) int64 {
	kept, dropped, negative := x/y, x%y, x < 0 != (y < 0)
	switch {
	case dropped == 0 || !away(cmp.Compare(2*max(dropped, -dropped), max(y, -y)), negative, kept%2 != 0):
		return kept
	case negative:
		return kept - 1
	}
	return kept + 1
}

func (away rounding) roundQuotient(a arguments) (rows.Value, error) {
	x, y, _, ok := align(a[0], a[1])
	if places := a[2].Int; ok && y != 0 && places >= 0 && places <= smallDigits {
		if x, ok = times(x, rows.Pow10[places]); ok {
			return rows.Value{Int: away.divide(x, y), Scale: int32(places)}, nil
		}
	}
	quotient, err := exactly('/', a[0], a[1])
	if err != nil {
		return null, err
	}
	return away.round(arguments{quotient, a[2]})
}

func (away rounding) round(a arguments) (rows.Value, error) {
	v, places := a[0], a[1].Int
	switch {
	case places < -rows.MaxPrecision || places > rows.MaxPrecision:
		return null, fmt.Errorf("cannot be rounded to more than %d places", rows.MaxPrecision)
	case v.Text == nil && places >= int64(v.Scale):
		return v, nil
	case v.Text == nil && places >= 0:
		return rows.Value{Int: away.divide(v.Int, rows.Pow10[int64(v.Scale)-places]), Scale: int32(places)}, nil
	}
	shift := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(max(places, -places)), nil))
	if places < 0 {
		shift.Inv(shift)
	}
	r := toRat(v)
	r.Mul(r, shift)
	kept, dropped := new(big.Int).QuoRem(r.Num(), r.Denom(), new(big.Int))
	if dropped.Sign() != 0 && away(dropped.Lsh(dropped, 1).CmpAbs(r.Denom()), r.Sign() < 0, kept.Bit(0) == 1) {
		kept.Add(kept, big.NewInt(int64(r.Sign())))
	}
	return fromRat(r.SetInt(kept).Quo(r, shift)), nil
}

func (c *compiler) abs(args []term) term {
	negative := c.arithmetic(token{text: "-", at: args[0].at}, constant(rows.Int, rows.Value{}, args[0].at),
		slotTerm(0, args[0].kind, args[0].at))
	kind := negative.kind
	return c.apply(kind, []term{c.convert(args[0], kind)}, func(a arguments) (rows.Value, error) {
		if Order(kind, a[0], rows.Value{}) >= 0 {
			return a[0], nil
		}
		v, err := negative.eval([]rows.Value{a[0]})
		if err != nil {
			return null, errOverflow
		}
		return v, nil
	})
}
