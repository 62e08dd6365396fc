package faults

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

type row struct{ id, n int64 }

// table is a table's rows, in order.
type table []row

func sorted(rows table) table {
	return slices.SortedFunc(slices.Values(rows), func(a, b row) int {
		return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.n, b.n))
	})
}

func (rows table) csv(padding int) string {
	header, rest := "id,n\n", "\n"
	if padding > 0 {
		header = "id,n,padding\n"
		rest = "," + strings.Repeat("x", padding) + "\n"
	}
	var text strings.Builder
	text.WriteString(header)
	for _, r := range rows {
		fmt.Fprint(&text, r.id, ",", r.n, rest)
	}
	return text.String()
}

func (rows table) has(id int64) bool {
	_, found := slices.BinarySearchFunc(rows, id, func(r row, id int64) int { return cmp.Compare(r.id, id) })
	return found
}

func upsert(into, rows table) table {
	return sorted(append(slices.DeleteFunc(slices.Clone(into), func(r row) bool { return rows.has(r.id) }), rows...))
}

func add(rows table, amount func(row) int64) (result table) {
	for _, r := range rows {
		result = append(result, row{r.id, r.n + amount(r)})
	}
	return result
}

// delivery is what the sources hold for one cycle.
type delivery struct {
	date                                            string
	sales, prices, accounts, plans, events, members table
	// orders holds the source's whole table, and not only this cycle's changes.
	orders table
}

// keys is how many keys there are to pick from. They are few, so that one cycle's rows meet another's.
const keys = 300

func someRows(dice *rand.Rand, first, span int64) (rows table) {
	for id := first; id < first+span; id++ {
		if id == first || dice.IntN(2) == 0 {
			rows = append(rows, row{id, dice.Int64N(20 * keys)})
		}
	}
	return rows
}

func newDelivery(dice *rand.Rand, day int64, date string, orders table) delivery {
	return delivery{
		date: date, sales: someRows(dice, day*1000, 1000), events: someRows(dice, day*1000, 1000), orders: orders,
		prices: someRows(dice, 0, keys), accounts: someRows(dice, 0, keys),
		plans: someRows(dice, 0, keys), members: someRows(dice, 0, keys),
	}
}

func changeValues(dice *rand.Rand, files ...*table) {
	for _, rows := range files {
		*rows = add(*rows, func(row) int64 { return 1 + dice.Int64N(3) })
	}
}

// corrected returns the delivery with other values in each file.
func (d delivery) corrected(dice *rand.Rand) delivery {
	changeValues(dice, &d.events, &d.members)
	return d.correctedFromAppend(dice)
}

// correctedFromAppend has other values in the files of the step append, and of those that follow it.
func (d delivery) correctedFromAppend(dice *rand.Rand) delivery {
	changeValues(dice, &d.sales, &d.prices, &d.accounts, &d.plans)
	return d
}

// spoilt returns the delivery with one sale twice, which fails a check.
func (d delivery) spoilt() delivery {
	d.sales = slices.Concat(d.sales[:1], d.sales)
	return d
}

// contents is every table and exported file, by name. One that does not exist is empty.
type contents map[string]table

func firstState() contents {
	return contents{"tally": {{1, 0}, {2, 0}}, "balances": {{1, 10}, {2, 20}, {3, 30}}, "fees": {{1, 5}, {2, 6}}}
}

// passed is what the steps before the gate make of a delivery, once the gate has published their rows.
func (s contents) passed(d delivery) contents {
	next := maps.Clone(s)
	next["sales"] = slices.Concat(s["sales"], add(d.sales, func(r row) int64 { return -2 * r.n }))
	next["counts"] = counted(s["counts"], d.sales)
	next["fees"] = add(s["fees"], func(row) int64 { return 1 })
	next["events"] = slices.Concat(s["events"], d.events)
	next["prices"], next["plans"], next["members"] = d.prices, d.plans, d.members
	next["accounts"] = upsert(s["accounts"], d.accounts)
	next["orders"], next["orders_"+d.date] = d.orders, d.orders
	next["tally"] = add(s["tally"], func(row) int64 { return 1 })
	next["balances"] = add(s["balances"], func(r row) int64 { return 1 + 1/r.id })
	next["events_"+d.date+".csv"] = d.events
	hits := slices.Clone(s["hits"])
	for _, event := range next["events"] {
		if d.members.has(event.n) {
			hits = append(hits, event)
		}
	}
	next["hits"] = slices.Compact(sorted(hits))
	return next
}

// counted adds rows to a summary, whose id is a value of their n, and whose n is how many have that value.
func counted(summary, rows table) (result table) {
	counts := map[int64]int64{}
	for _, r := range summary {
		counts[r.id] = r.n
	}
	for _, r := range rows {
		counts[r.n]++
	}
	for value, count := range counts {
		result = append(result, row{value, count})
	}
	return sorted(result)
}

func (s contents) with(name string, rows table) contents {
	next := maps.Clone(s)
	next[name] = rows
	return next
}

// keeping returns the state with some of its tables taken from another state.
func (s contents) keeping(other contents, names ...string) contents {
	for _, name := range names {
		s = s.with(name, other[name])
	}
	return s
}
