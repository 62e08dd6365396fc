package expr

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/weir-etl/weir/shared/rows"
)

// logic compiles the operators "and" and "or". The right side is not computed if the left settles it.
func (c *compiler) logic(operator token, a, b term) term {
	if operator.text == "||" && (a.kind == rows.Text || b.kind == rows.Text) {
		return c.fail(a.at, "|| means or; to join text, use +")
	}
	a, b = c.convert(a, rows.Bool), c.convert(b, rows.Bool)
	settles := truth(operator.text == "or" || operator.text == "||").Int
	return term{kind: rows.Bool, at: a.at, eval: func(row []rows.Value) (rows.Value, error) {
		left, err := a.eval(row)
		if err != nil || !left.Null && left.Int == settles {
			return left, err
		}
		right, err := b.eval(row)
		if err != nil || !right.Null && right.Int == settles || !left.Null {
			return right, err
		}
		return null, nil
	}}
}

func (c *compiler) not(t term) term {
	return c.apply(rows.Bool, []term{c.convert(t, rows.Bool)}, func(a arguments) (rows.Value, error) {
		return truth(a[0].Int == 0), nil
	})
}

func isNull(t term) term {
	return term{kind: rows.Bool, at: t.at, eval: func(row []rows.Value) (rows.Value, error) {
		v, err := t.eval(row)
		return truth(v.Null), err
	}}
}

// outcomes has, for each comparison, its result if the left side is less, equal or greater.
var outcomes = map[string][3]bool{
	"==": {false, true, false}, "=": {false, true, false}, "!=": {true, false, true}, "<>": {true, false, true},
	"<": {true, false, false}, "<=": {true, true, false}, ">": {false, false, true}, ">=": {false, true, true},
}

func (c *compiler) compare(operator token, a, b term) term {
	outcome := outcomes[operator.text]
	if a.kind == nullKind {
		a, b = b, a
	}
	switch {
	case b.kind != nullKind:
	case outcome[0] != outcome[2]:
		return c.fail(operator.at, "nothing is less or greater than null; write x is null")
	case outcome[1]:
		return isNull(a)
	default:
		return c.not(isNull(a))
	}
	args, kind := c.unify([]term{a, b})
	return c.apply(rows.Bool, args, func(a arguments) (rows.Value, error) {
		return truth(outcome[Order(kind, a[0], a[1])+1]), nil
	})
}

// Order compares two values of one kind, giving -1, 0 or 1. Text goes by its bytes.
func Order(kind rows.Kind, a, b rows.Value) int {
	switch kind {
	case rows.Text, rows.Bytes:
		return bytes.Compare(a.Text, b.Text)
	case rows.Float:
		return cmp.Compare(a.Float(), b.Float())
	case rows.Decimal:
		if x, y, _, ok := align(a, b); ok {
			return cmp.Compare(x, y)
		}
		return toRat(a).Cmp(toRat(b))
	}
	return cmp.Compare(a.Int, b.Int)
}

func (c *compiler) among(t term, list []term) term {
	if at := slices.IndexFunc(list, func(t term) bool { return t.kind == nullKind }); at >= 0 {
		return c.fail(list[at].at, "null is in no list; add: or x is null")
	}
	all, kind := c.unify(append([]term{t}, list...))
	return term{kind: rows.Bool, at: t.at, eval: func(row []rows.Value) (rows.Value, error) {
		v, err := all[0].eval(row)
		if err != nil || v.Null {
			return null, err
		}
		missed := truth(false)
		for i := 1; i < len(all); i++ {
			if other, err := all[i].eval(row); err != nil || !other.Null && Order(kind, v, other) == 0 {
				return truth(true), err
			} else if other.Null {
				missed = null
			}
		}
		return missed, nil
	}}
}

// choose compiles if(condition, then, otherwise).
func (c *compiler) choose(args []term) term {
	condition := c.convert(args[0], rows.Bool)
	branches, kind := c.unify(args[1:])
	return term{kind: kind, at: condition.at, eval: func(row []rows.Value) (rows.Value, error) {
		switch v, err := condition.eval(row); {
		case err != nil:
			return null, err
		case !v.Null && v.Int != 0:
			return branches[0].eval(row)
		}
		return branches[1].eval(row)
	}}
}

func (c *compiler) coalesce(args []term) term {
	args, kind := c.unify(args)
	return term{kind: kind, at: args[0].at, eval: func(row []rows.Value) (rows.Value, error) {
		for i := range args {
			if v, err := args[i].eval(row); err != nil || !v.Null {
				return v, err
			}
		}
		return null, nil
	}}
}

func (c *compiler) nullIf(args []term) term {
	args, kind := c.unify(args)
	return term{kind: kind, at: args[0].at, eval: func(row []rows.Value) (rows.Value, error) {
		v, err := args[0].eval(row)
		if err != nil || v.Null {
			return null, err
		}
		if unwanted, err := args[1].eval(row); err != nil || !unwanted.Null && Order(kind, v, unwanted) == 0 {
			return null, err
		}
		return v, nil
	}}
}

// extreme builds the function least, if sign is -1, and otherwise greatest.
func extreme(sign int) func(*compiler, []term) term {
	return func(c *compiler, args []term) term {
		args, kind := c.unify(args)
		best := args[0]
		for _, next := range args[1:] {
			best = c.apply(kind, []term{best, next}, func(a arguments) (rows.Value, error) {
				if Order(kind, a[1], a[0]) == sign {
					return a[1], nil
				}
				return a[0], nil
			})
		}
		return best
	}
}
