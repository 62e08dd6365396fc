package convert

import (
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// planMerge finds the columns that a merge goes by.
func (m *Mapping) planMerge(p *Plan) (err error) {
	if !m.step.Mode.Merges() || len(p.columns) == 0 {
		return nil
	}
	if p.key, err = m.findKey(); err != nil {
		return err
	}
	p.spares = m.step.DeletesMissing()
	for _, at := range p.key {
		p.columns[at].key = true
		if p.columns[at].carried {
			return fmt.Errorf("the table %s has no column %q, which key names", m.table, p.columns[at].target.Name)
		}
	}
	if m.step.Changes != nil {
		if p.kind, err = m.findWanted("changes.column", m.step.Changes.Column); err != nil {
			return err
		}
		// A delete need hold only its key. The table itself refuses an insert that lacks a value.
		for i := range p.columns {
			p.columns[i].target.NotNull = false
		}
		p.columns[p.kind].Required = true
	}
	if winner := m.step.Winner(); winner != nil && winner.Column != "" {
		return m.planOrder(p, winner.Column)
	}
	return nil
}

func (m *Mapping) planOrder(p *Plan, name string) (err error) {
	setting := "wins"
	if m.step.Changes != nil {
		setting = "changes.order"
	}
	if p.order, err = m.findWanted(setting, name); err != nil {
		return err
	}
	c := &p.columns[p.order]
	c.Required = c.Required || m.step.Changes != nil
	if c.target.Type.Kind == rows.Text && c.Type != "text" {
		return fmt.Errorf("%s would compare %s as text, in which 10 comes before 9; "+
			"give it a type of number or time, or list it under columns as text", setting, name)
	}
	return nil
}

// findKey indexes the wanted columns, in the order of the step's key.
func (m *Mapping) findKey() (key []int, err error) {
	key = make([]int, len(m.step.Key))
	for i, name := range m.step.Key {
		if key[i], err = m.findWanted("key", name); err != nil {
			return nil, err
		}
	}
	return key, nil
}

func (m *Mapping) findWanted(setting, name string) (int, error) {
	at := slices.IndexFunc(m.Wanted, func(c loadspec.Column) bool {
		return m.dialect.Stored(name) == m.dialect.Stored(c.Name)
	})
	if at < 0 {
		at = slices.IndexFunc(m.Wanted, func(c loadspec.Column) bool { return m.Names(name, c) })
	}
	if at >= 0 {
		return at, nil
	}
	loaded := make([]string, len(m.Wanted))
	for i, column := range m.Wanted {
		loaded[i] = m.dialect.Stored(column.Name)
	}
	return 0, steps.NoColumn(setting, name, m.source, loaded)
}

// carried describes a wanted column that the merge needs and the table does not get: the kind of a change, and a column
// that only picks the winner.
func (m *Mapping) carried(at int, table warehouse.Table) (c warehouse.Column, is bool, err error) {
	want := m.Wanted[at]
	c = warehouse.Column{Name: m.dialect.Stored(want.Name), Type: rows.Type{Kind: rows.Text}}
	if !m.IsChangeKind(want.Name) {
		winner := m.step.Winner()
		if _, stored := table.Column(want.Name); stored || winner == nil || !m.Names(winner.Column, want) {
			return c, false, nil
		}
		if m.Sources != nil {
			c.Type = m.Sources[at].Type
		}
		c.Type, err = declaredType(want, c.Type)
	}
	c.Native = m.dialect.TypeName(c.Type)
	return c, true, err
}

// number adds publish.RowColumn to a batch for a merge, and puts the spared keys after its rows. last is the number of
// the batch's last row.
func (out *Converted) number(last int64) {
	b, loaded, width := out.batch, out.batch.Len(), out.batch.Width
	b.Values = append(b.Values, out.spared.values...)
	count := b.Len()
	b.Values, b.Width = slices.Grow(b.Values, count)[:count*(width+1)], width+1
	for i := count - 1; i >= 0; i-- {
		row := b.Row(i)
		copy(row, b.Values[i*width:(i+1)*width])
		row[width] = (rows.Value{})
		if i < loaded {
			row[width].Int = last - int64(loaded-i-1)
		}
	}
}
