package warehousetest

import (
	"cmp"
)

// ascending has three values of each type, in order.
var ascending = map[string][]string{
	"int":           {"-10", "9", "10"},
	"float":         {"-0.1", "0.1", "0.3"},
	"decimal(12,2)": {"-0.25", "9.5", "10"},
	wideDecimal:     {"-100000000000000000000.02", "-100000000000000000000.01", "9"},
	"date":          {"2025-12-31", "2026-01-01", "2026-01-02"},
	"timestamp":     {"2026-01-01 09:00:00", "2026-01-01 09:00:00.5", "2026-01-01 10:00:00"},
	"timestamptz":   {"2026-01-01 09:00:00+00:00", "2026-01-01 09:00:01+00:00", "2026-01-01 10:00:00+00:00"},
}

// scales checks that a constant equals its own value, and lies between those on either side of it.
func scales(s suite) {
	d := s.db.Dialect()
	for typeName, values := range ascending {
		column := s.fill(typeName, values...)
		scale := d.NumberScale("c1", column)
		middle := values[1]
		if column.Type.Kind.Temporal() {
			scale = d.TimeScale("c1", column)
		}
		if typeName == "date" {
			middle += " 00:00:00"
		}
		constant := scale.Constant(middle)
		s.expectRows(scale.Beyond("<", constant), "0")
		s.expectRows(scale.Key+" = "+constant, "1")
		s.expectRows(scale.Beyond(">", constant), "2")
		s.expectRows(cmp.Or(scale.Misfit, scale.NaN, "1 = 0"), "")
		if scale.Outside != nil {
			s.expectRows(scale.Outside(constant, ""), "0")
			s.expectRows(scale.Outside("", constant), "2")
		}
		if d.Unlisted != nil {
			s.expectRows(d.Unlisted(scale.Key, []string{constant, constant}), "0; 2")
		}
	}

	s.define("create table singles (n float(24))", "insert into singles values (0.1)")
	scale := d.NumberScale("n", s.describe("singles").Columns[0])
	s.expect("select count(*) from singles where "+scale.Key+" = "+scale.Constant("0.1"), "1")

	yes, no, numeric := d.NumericTruths(s.fill("bool", "false", "true"))
	if numeric {
		s.expectRows("c1 = 1", "1")
	} else {
		yes, no = "true", "false"
	}
	s.expectRows("c1 = "+yes, "1")
	s.expectRows("c1 = "+no, "0")
}

// misfits checks that a scale finds whatever a column can hold that is neither below, within nor above a range.
func misfits(s suite) {
	d := s.db.Dialect()
	if !d.NoNaN {
		s.expectRows(d.NumberScale("c1", s.fill("float", "1", "NaN")).NaN, "1")
	}
	if !d.NoLimits {
		return
	}
	for typeName, values := range ascending {
		column := s.fill(typeName, values[0])
		s.must(s.transact("insert into t values (1, 'unknown')"))
		scale := d.NumberScale("c1", column)
		if column.Type.Kind.Temporal() {
			scale = d.TimeScale("c1", column)
		}
		s.expectRows(scale.Misfit, "1")
		if scale.Outside != nil {
			s.expectRows(scale.Outside("", ""), "1")
		}
	}
	if column := s.fill("int", "1"); d.NumberScale("c1", column).IfMisfit != nil {
		s.must(s.transact("insert into t values (1, 'unknown')", "insert into t values (2, 7)"))
		s.expectRows(d.NumberScale("c1", column).IfMisfit("c0 = 1", "c1 = 7"), "1; 2")
	}
}
