package selects

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/sqltext"
)

// Crossing fails if a * makes a union, or the like, pair a column with another although both sides have one of its
// name. That happens once a table has gained a column, since it is added at the end.
func Crossing(query, engine string, table func(name string) Result) error {
	isOperator := func(name string) bool { return slices.Contains(setOperators, name) }
	if !strings.Contains(query, "*") || !slices.ContainsFunc(sqltext.Names(query, engine), isOperator) {
		return nil
	}
	r := &reader{text: query, engine: engine, table: table}
	r.query(r.parse(), nil)
	return r.crossing
}

func (r *reader) noteCrossing(first, second Result) {
	if r.crossing != nil || len(first.Rest)+len(second.Rest) > 0 || len(first.Columns) != len(second.Columns) {
		return
	}
	for i, left := range first.Columns {
		right := second.Columns[i]
		if strings.EqualFold(left.Name, right.Name) {
			continue
		}
		for _, side := range []struct {
			own, other Column
			others     Result
		}{{left, right, second}, {right, left, first}} {
			if side.own.ofTable != "" && r.spend(len(side.others.Columns)) && side.others.Has(side.own.Name) {
				r.crossing = fmt.Errorf("select * would put %s.%s under %s, since a union pairs columns by their places, "+
					"and that table has them in another order; name the columns", side.own.ofTable, side.own.Name, side.other.Name)
				return
			}
		}
	}
}
