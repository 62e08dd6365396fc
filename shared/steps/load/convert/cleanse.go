package convert

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/rows/expr"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/cells"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// cleansing is what a load does to a row besides reading its cells. It is safe for concurrent use.
type cleansing struct {
	*loadspec.Cleansing
	// sourced are the fields to find in the source. places has the index in sourced of each value that an expression
	// can read, or -1 for one that is computed.
	sourced []loadspec.Column
	places  []int
	// dictionaries has an entry for each column, which is nil unless it has a lookup.
	dictionaries []*dictionary
	// digest shows whether the dictionaries have changed since a load paused.
	digest uint64
	rules  []rule
}

// rule is what a reject says of the rule that its row fails.
type rule struct {
	reason string
	// column is the first that the rule names, or -1.
	column int
}

// PrepareCleansing compiles the expressions and reads the dictionaries, if the load has any.
func (m *Mapping) PrepareCleansing(ctx context.Context, site steps.Site, log io.Writer) error {
	if !m.step.Cleanses() {
		return nil
	}
	var err error
	if m.cleansing, err = m.compile(); err != nil {
		return err
	}
	return m.readDictionaries(ctx, site, log)
}

// compile makes the cleansing of the wanted columns, without its dictionaries.
func (m *Mapping) compile() (*cleansing, error) {
	step := *m.step
	step.Columns = m.Wanted
	compiled, mistakes := step.Compile(m.macros)
	if len(mistakes) > 0 {
		return nil, mistakes[0]
	}
	c := &cleansing{Cleansing: compiled}
	for _, column := range step.Columns {
		if column.Computed() {
			c.places = append(c.places, -1)
		} else {
			c.places = append(c.places, len(c.sourced))
			c.sourced = append(c.sourced, column)
		}
	}
	for _, name := range c.Fields {
		if at := m.step.SourcedAs(name); at >= 0 {
			c.places = append(c.places, c.places[at])
		} else {
			c.places = append(c.places, len(c.sourced))
			c.sourced = append(c.sourced, loadspec.Column{Name: name})
		}
	}
	for _, text := range m.step.Rules {
		r := rule{reason: "fails the rule " + strings.Join(strings.Fields(text), " "), column: -1}
		names, _ := expr.Mentions(text)
		if at := slices.IndexFunc(names, func(name string) bool { return m.step.ColumnNamed(name) >= 0 }); at >= 0 {
			r.column = m.step.ColumnNamed(names[at])
		}
		c.rules = append(c.rules, r)
	}
	return c, nil
}

// typedAs gives a copy in which each column with no declared type is read as the table has it.
func (c cleansing) typedAs(columns []column) *cleansing {
	c.Cleansing = new(*c.Cleansing)
	c.Recipes = slices.Clone(c.Recipes)
	for i, column := range columns {
		if column.Type == "" {
			c.Recipes[i].Type, c.Recipes[i].Cell = column.read.Type, column.read.Type
		}
	}
	return &c
}

// cleanseWith gives the converter a field and a parser for each value that an expression can read.
func (c *converter) cleanseWith(cleansing *cleansing, notation rows.Notation) (err error) {
	found := c.fields
	cleansing = cleansing.typedAs(c.columns)
	c.cleansing, c.fields, c.parsers = cleansing, nil, nil
	notation.Zone = c.zone
	for slot, place := range cleansing.places {
		cell := rows.Type{Kind: rows.Text}
		var written loadspec.Alternatives
		if slot < len(c.columns) {
			cell = cleansing.Recipes[slot].Cell
			written = c.columns[slot].Format
			fitter, _ := rows.NewParser(c.columns[slot].read.Type, rows.Notation{Decimal: '.', Zone: c.zone})
			c.fitters = append(c.fitters, fitter)
		}
		parser, err := cells.NewParser(cell, notation, written...)
		if err != nil {
			return err
		}
		if place >= 0 {
			place = found[place]
		}
		c.fields = append(c.fields, place)
		c.parsers = append(c.parsers, parser)
	}
	return nil
}

// refusal is why a row is rejected.
type refusal struct {
	column, reason string
	value          []byte
}

// cleanse sets a row's values and returns true, or else counts it in out as filtered or rejected.
func (w *blockWork) cleanse(row []rows.Value, record *formats.Record, out *Converted) bool {
	if w.values == nil {
		w.values = make([]rows.Value, len(w.fields))
		w.misses = make([]jobs.Misses, len(w.columns))
		out.misses = make([]jobs.Misses, len(w.columns))
	}
	wanted, refused := w.compute(record.Fields)
	if wanted && refused == nil {
		refused = w.store(row)
	}
	switch {
	case refused != nil:
		out.rejects = append(out.rejects, w.reject(record, refused.column, refused.value, refused.reason))
		w.spareRecord(record, out)
		return false
	case !wanted:
		out.filtered++
		return false
	}
	for i, missed := range w.misses {
		out.misses[i].Add(missed)
	}
	return true
}

// compute fills values. A row that the filter leaves out is not judged by the columns that the filter does not need.
func (w *blockWork) compute(fields []formats.Field) (wanted bool, refused *refusal) {
	c := w.cleansing
	for i, name := range c.Fields {
		if slot := len(w.columns) + i; w.readCell(slot, fields) != "" {
			return false, &refusal{name, w.readCell(slot, fields), w.cell(fields, slot).Text}
		}
	}
	if refused := w.makeValues(c.Order[:c.BeforeFilter], fields); refused != nil {
		return false, refused
	}
	if c.Filter != nil {
		v, err := c.Filter(w.values)
		if err != nil {
			return false, faultIn("the filter", err)
		}
		if v.Null || v.Int == 0 {
			return false, nil
		}
	}
	return true, w.makeValues(c.Order[c.BeforeFilter:], fields)
}

// faultIn words the fault of an expression that belongs to no column.
func faultIn(where string, err error) *refusal {
	fault, _ := errors.AsType[*expr.Fault](err)
	return &refusal{reason: "has a value in " + where + " that " + fault.Reason, value: []byte(fault.Value)}
}

func (w *blockWork) makeValues(columns []int, fields []formats.Field) *refusal {
	for _, i := range columns {
		recipe, v, name := &w.cleansing.Recipes[i], &w.values[i], w.columns[i].Name
		if recipe.ReadsCell {
			if reason := w.readCell(i, fields); reason != "" {
				return &refusal{name, reason, w.cell(fields, i).Text}
			}
		}
		if recipe.Expr != nil {
			made, err := recipe.Expr(w.values)
			*v = made
			if err != nil {
				fault, _ := errors.AsType[*expr.Fault](err)
				return &refusal{name, fault.Reason, []byte(fault.Value)}
			}
		}
		if v.Null && recipe.Default != nil {
			*v = *recipe.Default
		}
		w.misses[i] = jobs.Misses{}
		if d := w.cleansing.dictionaries[i]; d != nil && (!v.Null || !w.columns[i].Required) {
			*v, w.misses[i] = d.find(*v, recipe.Made, &w.key)
		}
	}
	return nil
}

// readCell sets one of values from its cell, or says why it cannot.
func (w *blockWork) readCell(slot int, fields []formats.Field) (reason string) {
	v, field, parser := &w.values[slot], w.cell(fields, slot), w.parsers[slot]
	kind := rows.Text
	mapped := map[string]rows.Value(nil)
	if slot < len(w.columns) {
		kind = w.cleansing.Recipes[slot].Cell.Kind
		mapped = w.cleansing.Recipes[slot].Map
	}
	if mapped != nil {
		var found bool
		*v, found = mapped[string(field.Text)]
		if !found {
			*v, found = mapped[string(rows.Trim(field.Text))]
		}
		if found {
			return ""
		}
	}
	if len(field.Text) == 0 && !field.Quoted || len(w.nulls) > 0 && w.isNull(field.Text, kind) {
		*v = rows.Value{Null: true}
		return ""
	}
	if reason := w.block.Unreadable(field.Text); reason != "" {
		return reason
	}
	if err := parser.Parse(field, v); err != nil {
		return err.Error() + hintFor(field.Text)
	}
	return ""
}

// store fits values to the table, and then tries the rules on them.
func (w *blockWork) store(row []rows.Value) *refusal {
	for i := range row {
		if reason := w.fitValue(i, &row[i]); reason != "" {
			return &refusal{w.columns[i].Name, reason, w.show(i)}
		}
	}
	for i, program := range w.cleansing.Rules {
		v, err := program(w.values)
		switch r := w.cleansing.rules[i]; {
		case err != nil:
			return faultIn(strings.TrimPrefix(r.reason, "fails "), err)
		case v.Null || v.Int != 0:
		case r.column < 0:
			return &refusal{reason: r.reason}
		default:
			return &refusal{w.columns[r.column].Name, r.reason, w.show(r.column)}
		}
	}
	return nil
}

func (w *blockWork) show(i int) []byte {
	if w.values[i].Null {
		return nil
	}
	return w.values[i].AppendText(nil, w.cleansing.Recipes[i].Type)
}

// fitValue holds a value that has been made to the same limits as a cell.
func (w *blockWork) fitValue(i int, v *rows.Value) (reason string) {
	column, recipe := &w.columns[i], &w.cleansing.Recipes[i]
	*v = w.values[i]
	if v.Null {
		return column.nullFault()
	}
	if column.noNUL && bytes.IndexByte(v.Text, 0) >= 0 {
		return errNUL.Error()
	}
	var err error
	switch t := column.read.Type; {
	case t.Kind <= rows.Text:
		err = w.fitters[i].Parse(v.Text, v)
	case t != recipe.Cell || recipe.Expr != nil && t.Kind == rows.Decimal:
		w.key = v.AppendText(w.key[:0], rows.Type{Kind: t.Kind})
		err = w.fitters[i].Parse(w.key, v)
	}
	if err == nil && !column.plain {
		err = column.fit(v, &w.arena)
	}
	if err != nil {
		return err.Error()
	}
	return ""
}
