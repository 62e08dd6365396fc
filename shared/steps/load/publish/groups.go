package publish

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/rows/expr"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// maxGroupBytes is the memory that groups may take. Past it, the database groups the rows instead.
	maxGroupBytes = 16 << 20
	// cellBytes is about what one value of a group takes.
	cellBytes = 320
)

// Groups aggregates a summary while the rows pass.
type Groups struct {
	// by, and each measure's column, index the shape's columns.
	by       []int
	measures []measure
	// found is nil once the groups have outgrown their memory.
	found map[string]*group
	size  int
	// rows counts those that the groups stand for.
	rows int64
	key  []byte
}

// measure is one of a summary's values. column is -1 for count(*).
type measure struct {
	loadspec.Aggregate
	column int
}

type group struct {
	by    []rows.Value
	rows  int64
	cells []cell
}

// cell counts the values that are not NULL, and has their sum or the best of them.
type cell struct {
	count int64
	sum   rows.Sum
	best  rows.Value
}

// NewGroups starts with no groups. The load must have a summary.
func NewGroups(l *loadspec.Load) *Groups {
	g := &Groups{found: map[string]*group{}}
	for _, name := range l.Summary.By {
		// The cycle is the same for every row.
		if at := l.ColumnNamed(name); at >= 0 {
			g.by = append(g.by, at)
		}
	}
	for _, a := range l.Summary.Aggregates() {
		g.measures = append(g.measures, measure{a, l.ColumnNamed(a.Column)})
	}
	return g
}

// Add takes in rows that have the given columns.
func (g *Groups) Add(columns []Column, batch *rows.Batch) {
	for i := 0; i < batch.Len() && g.found != nil; i++ {
		row := batch.Row(i)
		in := g.groupOf(row)
		in.rows++
		for j := range g.measures {
			if m := &g.measures[j]; m.column >= 0 && !row[m.column].Null {
				in.cells[j].add(m.Function, &row[m.column], columns[m.column].Type.Kind)
			}
		}
		g.rows++
		if g.size > maxGroupBytes {
			g.found = nil
		}
	}
}

// groupOf finds or starts a row's group. It may give 1.5 and 1.50 a group each, which the database later joins.
func (g *Groups) groupOf(row []rows.Value) *group {
	g.key = g.key[:0]
	for _, at := range g.by {
		if v := &row[at]; v.Null {
			g.key = append(g.key, 0)
		} else {
			g.key = binary.AppendVarint(binary.AppendVarint(append(g.key, 1), v.Int), int64(v.Scale))
			g.key = append(binary.AppendVarint(g.key, int64(len(v.Text))), v.Text...)
		}
	}
	in := g.found[string(g.key)]
	if in == nil {
		in = &group{cells: make([]cell, len(g.measures))}
		for _, at := range g.by {
			in.by = append(in.by, detach(row[at]))
		}
		g.found[string(g.key)] = in
		g.size += 2*len(g.key) + cellBytes*(1+len(g.measures))
	}
	return in
}

// detach copies a value out of its batch.
func detach(v rows.Value) rows.Value {
	v.Text = bytes.Clone(v.Text)
	return v
}

func (c *cell) add(function string, v *rows.Value, kind rows.Kind) {
	c.count++
	switch {
	case function == "count":
	case function == "sum":
		c.sum.Add(v)
	case c.count == 1 || expr.Order(kind, *v, c.best) > 0 == (function == "max"):
		c.best = detach(*v)
	}
}

// batch has, for each group, its keys, its number of rows and its measures, in the types of columns.
func (g *Groups) batch(columns []warehouse.Column) (*rows.Batch, error) {
	batch := rows.NewBatch()
	batch.Width = len(columns)
	for _, in := range g.found {
		batch.Values = append(append(batch.Values, in.by...), rows.Value{Int: in.rows})
		for j, m := range g.measures {
			c := &in.cells[j]
			v := c.best
			switch {
			case m.column < 0:
				v = rows.Value{Int: in.rows}
			case m.Function == "count":
				v = rows.Value{Int: c.count}
			case c.count == 0:
				v = rows.Value{Null: true}
			case m.Function == "sum":
				parser, _ := rows.NewParser(columns[len(g.by)+1+j].Type, rows.Notation{Decimal: '.'})
				if err := parser.Parse([]byte(c.sum.Text(0)), &v); err != nil {
					return nil, fmt.Errorf("%s comes to %s, which %w", m.Name, c.sum.Text(0), err)
				}
			}
			batch.Values = append(batch.Values, v)
		}
	}
	return batch, nil
}

// Summed names the columns that the summary adds up.
func (g *Groups) Summed(load *loadspec.Load) (names []string) {
	for _, m := range g.measures {
		if m.Function == "sum" {
			names = append(names, load.Columns[m.column].Name)
		}
	}
	return names
}
