package warehousetest

import (
	"fmt"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// traits tries out each one, and checks that the dialect claims it just if the database has it.
func traits(s suite) {
	d := s.db.Dialect()
	check := func(name string, claimed, found bool) {
		s.Helper()
		if claimed != found {
			s.Errorf("the dialect has %s = %t, but the database shows %t", name, claimed, found)
		}
	}
	// finds tells whether the statements run, and a row of t then meets a condition.
	finds := func(condition string, statements ...string) (found bool) {
		s.must(s.transact("delete from t"))
		if s.transact(statements...) != nil {
			return false
		}
		err := s.db.Read(s.Context(), func(reader warehouse.Reader) (err error) {
			found, err = warehouse.Any(s.Context(), reader, "t", condition)
			return err
		})
		return found && err == nil
	}
	put := func(column, value string) string { return "insert into t (" + column + ") values (" + value + ")" }
	timestamp := rows.Type{Kind: rows.Timestamp}
	s.define(fmt.Sprintf("create table t (a int, b int, word varchar(3), moment %s, fraction %s)",
		d.TypeName(timestamp), d.TypeName(rows.Type{Kind: rows.Float})))

	check("AssignsInOrder", d.AssignsInOrder, finds("b = 5", put("a, b", "1, 2"), "update t set a = 5, b = a"))
	check("BareColumns", d.BareColumns, finds("1 = 1", put("a", "1"), "insert into t (a, b) select a, count(*) from t"))
	check("Coerces", d.Coerces, finds("word = 0", put("word", "'abc'")))
	check("EmptyIsNull", d.EmptyIsNull, finds("word is null", put("word", d.Text(""))))
	check("NoLimits", d.NoLimits, finds("word = 'abcd'", put("word", "'abcd'")))
	check("NoNUL", d.NoNUL, !finds("word is not null", put("word", d.Text("a\x00"))))
	check("NoNaN", d.NoNaN, !finds("fraction = fraction + 1",
		put("fraction", d.Value("NaN", rows.Type{Kind: rows.Float}))))
	check("TimesAreText", d.TimesAreText, finds("moment > "+d.Value("2026-01-01 10:00:00", timestamp),
		put("moment", d.Value("2026-01-01T09:00:00", timestamp))))
	if d.NumberDigits > 0 {
		narrow := s.fill(fmt.Sprintf("decimal(%d,2)", d.NumberDigits), "9")
		check("NumberDigits > 0", true, narrow.Native == narrow.Type.String())
	}
}
