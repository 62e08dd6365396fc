package loadspec

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/rows/expr"
	"github.com/weir-etl/weir/shared/spec"
)

func (s Source) rows() spec.RowSource {
	return spec.RowSource{Connection: s.Connection, Table: s.Table, Query: s.Query, File: s.File}
}

func (load *Load) ownRows() spec.RowSource {
	return spec.RowSource{Connection: load.To.Connection, Table: load.To.Table, Own: true}
}

func (load *Load) columnsRead() (columns []spec.ColumnUse) {
	for _, column := range load.Columns {
		if column.Computed() {
			continue
		}
		for _, heading := range column.Headings() {
			columns = append(columns, spec.ColumnUse{Name: heading})
		}
	}
	return columns
}

func (load *Load) columnsWritten() (columns []spec.ColumnUse) {
	for _, c := range load.Columns {
		columns = append(columns, spec.ColumnUse{
			Name: c.Name, Type: c.Type, Required: c.Required, Rule: load.rule(c), Description: c.Description,
			Inputs: load.inputs(c), Expression: c.changes(),
		})
	}
	if load.Mode == spec.SCD2 {
		columns = append(columns,
			spec.ColumnUse{Name: "valid_from", ByWeir: "the start of the first cycle that had this version of the row"},
			spec.ColumnUse{Name: "valid_to", ByWeir: "the start of the cycle that ended this version, or NULL"},
		)
	}
	return columns
}

// rule says in words how the column gets its value. It is silent on what a query does, which may be more than a copy.
func (load *Load) rule(c Column) string {
	var from string
	switch {
	case c.Computed():
	case load.From.Query == "":
		from = "from " + c.Headings().String()
	case len(c.From) > 0:
		from = "from " + c.From.String() + " of the query"
	}
	if c.Optional && from != "" {
		from += ", if the source has it"
	}
	return joined(from, spec.Labelled("written as", c.Format.String()), c.changes())
}

// changes says in words what makes the column more than a copy of its cell.
func (c Column) changes() string {
	parts := []string{
		spec.Labelled("maps", strings.Join(slices.Sorted(maps.Keys(c.Map)), ", ")), spec.Labelled("computed as", c.Expr),
	}
	if c.Default != nil {
		parts = append(parts, "default "+string(*c.Default))
	}
	if lookup := c.Lookup; lookup != nil {
		parts = append(parts, "looked up in "+lookup.Table+", from "+lookup.Key+" to "+lookup.Value)
	}
	return joined(parts...)
}

func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func (load *Load) inputs(c Column) (inputs []spec.ColumnInput) {
	if c.readsCell() {
		for _, heading := range c.Headings() {
			inputs = append(inputs, spec.ColumnInput{RowSource: load.From.rows(), Column: heading})
		}
	}
	columns, fields := expr.Mentions(c.Expr)
	for _, name := range slices.DeleteFunc(columns, c.named) {
		inputs = append(inputs, spec.ColumnInput{RowSource: load.ownRows(), Column: name})
	}
	for _, name := range fields {
		inputs = append(inputs, spec.ColumnInput{RowSource: load.From.rows(), Column: name})
	}
	if lookup := c.Lookup; lookup != nil {
		table := spec.RowSource{Connection: cmp.Or(lookup.Connection, load.To.Connection), Table: lookup.Table}
		inputs = append(inputs, spec.ColumnInput{RowSource: table, Column: lookup.Value})
	}
	return inputs
}

func (load *Load) summaryColumns() (columns []spec.ColumnUse) {
	from := func(name string) []spec.ColumnInput {
		return []spec.ColumnInput{{RowSource: load.ownRows(), Column: name}}
	}
	for _, name := range load.Summary.By {
		columns = append(columns, spec.ColumnUse{Name: name, Inputs: from(name)})
	}
	for _, value := range load.Summary.Aggregates() {
		text := load.Summary.Values[value.Name]
		columns = append(columns, spec.ColumnUse{
			Name: value.Name, Rule: "computed as " + text, Inputs: from(value.Column), Expression: text, Aggregate: true,
		})
	}
	return columns
}
