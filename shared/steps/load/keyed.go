package load

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// number adds publish.RowColumn to a block's batch, once the tally has counted it.
func (l *load) number(out converted) {
	if !l.Mode.Merges() {
		return
	}
	b, loaded, width := out.batch, out.batch.Len(), out.batch.Width
	b.Values = append(b.Values, out.spared.values...)
	count := b.Len()
	b.Values, b.Width = slices.Grow(b.Values, count)[:count*(width+1)], width+1
	for i := count - 1; i >= 0; i-- {
		row := b.Row(i)
		copy(row, b.Values[i*width:(i+1)*width])
		if row[width] = (rows.Value{}); i < loaded {
			row[width].Int = l.tally.Loaded - int64(loaded-i-1)
		}
	}
}

// spared is what a sync knows of a block's rejects.
type spared struct {
	// values has count rows of the plan's columns.
	values         []rows.Value
	count, keyless int64
}

// spare notes the key of a rejected row. read sets the value of one of the plan's columns, if it can. A key with a
// NULL in it could be any row's.
func (out *converted) spare(p *plan, read func(at int, v *rows.Value) bool) {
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
	out.spared.values, out.spared.count = append(out.spared.values, row...), out.spared.count+1
}

// spareRecord is spare for a record of a file.
func (w *blockWork) spareRecord(record *formats.Record, out *converted) {
	out.spare(w.plan, func(at int, v *rows.Value) bool {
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

// only gives the work of reading one column.
func (w *blockWork) only(at int) blockWork {
	c := &converter{plan: &plan{columns: w.columns[at : at+1], nulls: w.nulls}, fields: w.fields[at:], parsers: w.parsers[at:]}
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

// names reports whether a name in the step's settings means the column.
func (l *load) names(name string, column wanted) bool {
	return name != "" && strings.EqualFold(l.dialect.Stored(name), l.dialect.Stored(column.Name))
}

func (l *load) findWanted(setting, name string) (int, error) {
	at := slices.IndexFunc(l.wanted, func(c wanted) bool { return l.dialect.Stored(name) == l.dialect.Stored(c.Name) })
	if at < 0 {
		at = slices.IndexFunc(l.wanted, func(c wanted) bool { return l.names(name, c) })
	}
	if at >= 0 {
		return at, nil
	}
	loaded := make([]string, len(l.wanted))
	for i, column := range l.wanted {
		loaded[i] = l.dialect.Stored(column.Name)
	}
	return 0, steps.NoColumn(setting, name, l.from, loaded)
}

// findKey indexes the wanted columns, in the order of the step's key.
func (l *load) findKey() (key []int, err error) {
	key = make([]int, len(l.Key))
	for i, name := range l.Key {
		if key[i], err = l.findWanted("key", name); err != nil {
			return nil, err
		}
	}
	return key, nil
}

func (l *load) isChangeKind(column wanted) bool {
	return l.Changes != nil && l.names(l.Changes.Column, column)
}

// carried describes a wanted column that the merge needs and the table does not get: the kind of a change, and a column
// that only picks the winner.
func (l *load) carried(at int, table warehouse.Table) (c warehouse.Column, is bool, err error) {
	want := l.wanted[at]
	c = warehouse.Column{Name: l.dialect.Stored(want.Name), Type: rows.Type{Kind: rows.Text}}
	if !l.isChangeKind(want) {
		winner := l.Winner()
		if _, stored := table.Column(want.Name); stored || winner == nil || !l.names(winner.Column, want) {
			return c, false, nil
		}
		if l.sources != nil {
			c.Type = l.sources[at].Type
		}
		c.Type, err = declaredType(want, c.Type)
	}
	c.Native = l.dialect.TypeName(c.Type)
	return c, true, err
}

// planMerge finds the columns that a merge goes by.
func (l *load) planMerge(p *plan) (err error) {
	if !l.Mode.Merges() || len(p.columns) == 0 {
		return nil
	}
	if p.key, err = l.findKey(); err != nil {
		return err
	}
	p.spares = l.Mode == spec.Sync
	for _, at := range p.key {
		if p.columns[at].key = true; p.columns[at].carried {
			return fmt.Errorf("the table %s has no column %q, which key names", l.table, p.columns[at].target.Name)
		}
	}
	if l.Changes != nil {
		if p.kind, err = l.findWanted("changes.column", l.Changes.Column); err != nil {
			return err
		}
		// A delete need hold only its key. The table itself refuses an insert that lacks a value.
		for i := range p.columns {
			p.columns[i].target.NotNull = false
		}
		p.columns[p.kind].Required = true
	}
	if winner := l.Winner(); winner != nil && winner.Column != "" {
		return l.planOrder(p, winner.Column)
	}
	return nil
}

func (l *load) planOrder(p *plan, name string) (err error) {
	setting := "wins"
	if l.Changes != nil {
		setting = "changes.order"
	}
	if p.order, err = l.findWanted(setting, name); err != nil {
		return err
	}
	c := &p.columns[p.order]
	if c.Required = c.Required || l.Changes != nil; c.target.Type.Kind == rows.Text && c.Type != "text" {
		return fmt.Errorf("%s would compare %s as text, in which 10 comes before 9; give it a type of number or time, or list it under columns as text", setting, name)
	}
	return nil
}
