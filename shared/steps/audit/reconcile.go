package audit

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
)

// Reconcile compares the numbers of two queries.
type Reconcile struct {
	// Left is the query whose numbers are checked.
	Left Side `json:"left"`
	// Right is the query that they should agree with.
	Right Side `json:"right"`
	// By names the columns that form the key. Without it, each query returns one row.
	By []string `json:"by,omitempty"`
	// Within is the greatest difference allowed: an amount, or a percentage of the right side. Default: 0.
	Within spec.Scalar `json:"within,omitempty" form:"common"`
}

// Side is one query of a reconciliation.
type Side struct {
	// Connection names the database. Default: the audit's.
	Connection string `json:"connection,omitempty"`
	// SQL returns counts or sums.
	SQL string `json:"sql"`
}

// Kind implements spec.TestDefinition.
func (*Reconcile) Kind() string { return "reconcile" }

// Traits implements spec.TestDefinition.
func (*Reconcile) Traits() spec.TestTraits {
	return spec.TestTraits{OwnSource: true, MayBeRenamed: true}
}

// Uses implements spec.TestDefinition.
func (r *Reconcile) Uses() spec.Uses {
	return spec.Uses{Tables: []spec.TableUse{
		{Connection: r.Left.Connection, SQL: r.Left.SQL},
		{Connection: r.Right.Connection, SQL: r.Right.SQL},
	}}
}

// Check implements spec.TestDefinition.
func (r *Reconcile) Check(c spec.Checker, n *decode.Node, in spec.Audited) {
	for i, side := range []Side{r.Left, r.Right} {
		at := n.Get(sideNames[i])
		engines := in.Engines
		if at.Has("connection") {
			engines = c.Database(at.Get("connection"), side.Connection)
		}
		c.Query(at.Get("sql"), side.SQL, engines)
	}
	c.Dimensions(n, "by", r.By, nil)
	c.Tolerance(n, "within", r.Within)
}

var sideNames = [2]string{"left", "right"}

func (r *Reconcile) queries(c *check) (queries []query, err error) {
	for i, side := range []Side{r.Left, r.Right} {
		q, err := c.query(side.Connection, side.SQL)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", sideNames[i], err)
		}
		queries = append(queries, q)
	}
	return queries, nil
}

// reconciliation compares the two sides, key by key. Their numbers pair up by position.
type reconciliation struct {
	*check
	definition *Reconcile
	within     spec.Tolerance
	names      []string
	// totals has the sum of each number on each side.
	totals [][2]apd.Decimal
	// gaps has, for each number that fails, its first difference.
	gaps []string

	keys, differing int64
	found           outcome
}

// run finds the keys whose numbers differ, or that only one side has.
func (definition *Reconcile) run(ctx context.Context, c *check) (found outcome, err error) {
	r := &reconciliation{check: c, definition: definition}
	if r.within, err = c.tolerance(cmp.Or(definition.Within, "0")); err != nil {
		return found, fmt.Errorf("within: %w", err)
	}
	var sides [2]keyedQuery
	for i := range sides {
		if sides[i], err = c.keyed(ctx, c.queries[i], definition.By); err != nil {
			return found, fmt.Errorf("%s: %w", sideNames[i], err)
		}
		for _, name := range sides[i].measureNames() {
			if err := c.refuseHidden(name); err != nil {
				return found, err
			}
		}
	}
	if left, right := len(sides[0].measures), len(sides[1].measures); left != right || left == 0 {
		return found, fmt.Errorf("each side must return the same numbers, at least one, "+
			"but left has %d and right has %d", left, right)
	}
	r.names = distinctNames(sides[0].measureNames())
	r.totals = make([][2]apd.Decimal, len(r.names))
	r.gaps = make([]string, len(r.names))
	var heading []string
	for _, key := range sides[0].keys {
		heading = append(heading, key.Name)
	}
	r.found.sample = c.newSample(append(heading, "measure", "left", "right", "difference"))
	if err := join(ctx, sides, r.compare); err != nil {
		return found, err
	}
	return r.outcome(), nil
}

// compare takes the numbers of one key on each side. A side that lacks the key has none.
func (r *reconciliation) compare(key []string, sides [2][][]*string) error {
	var numbers [2][]*string
	for i, side := range sides {
		if len(side) > 1 {
			if len(key) > 0 && len(r.hide) > 0 {
				key = []string{"one key"}
			}
			return fmt.Errorf("%s: %w", sideNames[i], repeatedKey(key))
		}
		numbers[i] = make([]*string, len(r.names))
		if len(side) == 1 {
			numbers[i] = side[0]
		}
	}
	differs := false
	for i, name := range r.names {
		// The sum of no rows is NULL, and stands for zero.
		texts := [2]string{*cmp.Or(numbers[0][i], new("0")), *cmp.Or(numbers[1][i], new("0"))}
		var pair [2]apd.Decimal
		for side, text := range texts {
			_, _, parseErr := pair[side].SetString(text)
			_, err := exactly.Add(&r.totals[i][side], &r.totals[i][side], &pair[side])
			if err := cmp.Or(parseErr, err); err != nil {
				return err
			}
		}
		oneSided := len(key) > 0 && len(sides[0]) != len(sides[1])
		if oneSided || pair[0].Cmp(&pair[1]) != 0 && !r.within.Allows(number(texts[0]), number(texts[1])) {
			differs = true
			if number(r.gaps[i]).Sign() == 0 {
				r.gaps[i] = difference(texts[0], texts[1])
			}
			r.found.sampledFrom++
			r.found.add(append(pointers(key), &name, numbers[0][i], numbers[1][i], new(difference(texts[0], texts[1]))))
		}
	}
	r.keys++
	if differs {
		r.differing++
	}
	return nil
}

// exactly is arithmetic that never rounds.
var exactly = apd.BaseContext.WithPrecision(0)

func difference(left, right string) string {
	return new(big.Rat).Sub(number(left), number(right)).FloatString(max(places(left), places(right)))
}

func (r *reconciliation) outcome() outcome {
	found := r.found
	shown := max(0, slices.IndexFunc(r.gaps, func(gap string) bool { return number(gap).Sign() != 0 }))
	var totals []string
	var indicators []jobs.Indicator
	for i, name := range r.names {
		scale := int(max(-r.totals[i][0].Exponent, -r.totals[i][1].Exponent))
		left := number(r.totals[i][0].Text('f')).FloatString(scale)
		right := number(r.totals[i][1].Text('f')).FloatString(scale)
		if i == shown {
			// The differences of keys can cancel in their totals.
			found.value = difference(left, right)
			if number(found.value).Sign() == 0 {
				found.value = cmp.Or(r.gaps[i], found.value)
			}
		}
		total := fmt.Sprintf("left %s, right %s", steps.Grouped(left), steps.Grouped(right))
		if len(r.names) == 1 {
			name = ""
		} else {
			name += " "
		}
		totals = append(totals, name+total)
		for side, value := range []string{left, right} {
			indicators = append(indicators,
				jobs.Indicator{Name: name + sideNames[side], Figure: jobs.Figure{Value: &value}})
		}
	}
	found.indicators, _ = r.withBaselines(indicators, nil, nil)
	found.failed = r.differing > 0
	keyed := len(r.definition.By) > 0
	switch {
	case keyed && found.failed:
		found.message = fmt.Sprintf("a difference in %s, out of %s",
			steps.Count(r.differing, "key"), steps.Count(r.keys, "key"))
	case found.failed:
		found.message = "the sides differ"
	case keyed:
		found.message = "the sides agree in " + steps.Count(r.keys, "key")
	default:
		found.message = "the sides agree"
	}
	if r.definition.Within != "" {
		found.message += fmt.Sprintf(" (limit %s)", r.within)
	}
	found.message += ": " + strings.Join(totals, "; ")
	if !found.failed {
		found.sample = sample{}
	}
	return found
}
