package convert

import (
	"slices"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
)

// spared has the keys of a block's rejects, so that a sync does not take those rows to be gone from the source.
type spared struct {
	// values has count rows of the plan's columns, in which only the key is set.
	values []rows.Value
	// keyless counts the rejects whose key is unreadable.
	count, keyless int64
}

// spare notes the key of a rejected row. read sets the value of one of the plan's columns, if it can. A key with a
// NULL in it could be any row's.
func (out *Converted) spare(p *Plan, read func(at int, v *rows.Value) bool) {
	if !p.spares {
		return
	}
	row := slices.Repeat([]rows.Value{{Null: true}}, len(p.columns))
	for _, at := range p.key {
		if !read(at, &row[at]) || row[at].Null {
			out.spared.keyless++
			return
		}
	}
	out.spared.values = append(out.spared.values, row...)
	out.spared.count++
}

// spareRecord is spare for a record of a file.
func (w *blockWork) spareRecord(record *formats.Record, out *Converted) {
	out.spare(w.Plan, func(at int, v *rows.Value) bool {
		switch {
		case record.Fault != "":
			return false
		case w.cleansing != nil:
			return w.makeKey(at, v, record.Fields)
		}
		one := w.only(at)
		row := []rows.Value{{}}
		_, reason := one.fill(row, record.Fields)
		*v = row[0]
		return reason == ""
	})
}

// only narrows the work to one column.
func (w *blockWork) only(at int) blockWork {
	c := &converter{
		Plan: &Plan{columns: w.columns[at : at+1], nulls: w.nulls}, fields: w.fields[at:], parsers: w.parsers[at:],
	}
	return blockWork{converter: c, block: w.block, hasNUL: w.hasNUL}
}

// makeKey cleanses one column of a rejected row. An expression may need any column before it.
func (w *blockWork) makeKey(at int, v *rows.Value, fields []formats.Field) bool {
	c, needed := w.cleansing, []int{at}
	if c.Recipes[at].Expr != nil {
		for i := range c.Fields {
			if w.readCell(len(w.columns)+i, fields) != "" {
				return false
			}
		}
		needed = c.Order[:slices.Index(c.Order, at)+1]
	}
	return w.makeValues(needed, fields) == nil && w.fitValue(at, v) == ""
}
