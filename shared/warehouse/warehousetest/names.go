package warehousetest

import (
	"errors"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

// letterCase checks that a name in other letters leads to the table or column that exists, or to a refusal that names it.
func letterCase(s suite) {
	d := s.db.Dialect()
	for existing, others := range map[string][]string{
		"Orders": {"orders", "ORDERS", `"oRDERS"`}, "Order Lines": {"order lines"}, "Été": {"été"},
	} {
		s.define(d.CreateTable(d.Quote(existing), d.Quote("Amount")+" integer"))
		want := s.describe(d.Written(existing))
		if column, _ := want.Column("AMOUNT"); column.Name != "Amount" {
			s.Errorf("AMOUNT is found as %q", column.Name)
		}
		s.must(s.db.Read(s.Context(), func(reader warehouse.Reader) error {
			schema := warehouse.SplitName(want.SQL)[0] + "."
			for _, name := range append(others, schema+others[0]) {
				found, err := warehouse.FindTarget(s.Context(), reader, name)
				if err == nil && (found == nil || !strings.EqualFold(found.SQL, want.SQL)) {
					s.Errorf("%s would be a second table", name)
				}
				if err != nil && (!errors.Is(err, warehouse.ErrNoTable) || !strings.Contains(err.Error(), d.Written(existing))) {
					s.Errorf("%s gave %v", name, err)
				}
			}
			if found, err := warehouse.FindTarget(s.Context(), reader, schema+"Invoices"); found != nil || err != nil {
				s.Errorf("a new name gave %v, %v", found, err)
			}
			return nil
		}))
	}
}
