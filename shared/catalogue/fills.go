package catalogue

import (
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext/selects"
	"github.com/weir-etl/weir/shared/steps"
)

// fill is one step's writing of one table.
type fill struct {
	*stepTables
	use spec.TableUse
	// listed has the columns that the definition names, by their keys.
	listed  map[string]spec.ColumnUse
	results map[spec.RowSource]selects.Result
}

var stampNotes = map[string]string{
	steps.CycleStamp: "the cycle of the load",
	steps.TimeStamp:  "when the row was loaded",
	steps.LoadStamp:  "the number of the load",
}

// stamps tells whether the step gives the rows Weir's own columns.
func (f *fill) stamps() bool {
	filled := f.step.Traits().Fills
	return filled != nil && filled.Table == f.use.Table && !f.use.View
}

func (f *fill) name() string { return f.group + "/" + f.step.Name }

// result describes a source's rows. A file counts as a table whose columns are not known.
func (f *fill) result(source spec.RowSource) selects.Result {
	result, found := f.results[source]
	if found {
		return result
	}
	describe := func(name string) selects.Result {
		table := f.table(Name{source.Connection, f.filled(name)})
		shape := f.shapeOf(table)
		return selects.OfTable(table.Name, shape.columns, shape.complete)
	}
	switch {
	case source.Query != "":
		result = selects.Read(source.Query, f.project.EngineOf(source.Connection), describe)
	case source.Table == "":
		result = selects.OfTable(f.filled(source.File), nil, false)
	case source.Own:
		result = selects.OfTable(f.filled(source.Table), nil, false)
	default:
		result = describe(source.Table)
	}
	f.results[source] = result
	return result
}

// originOf words a value of a source's.
func (f *fill) originOf(source spec.RowSource, value selects.Value) Origin {
	origin := Origin{Kind: byWeight[value.Kind], Doubts: value.Doubts}
	if len(value.Doubts) > 0 {
		origin.sql = source.Query
	}
	for _, expression := range value.Expressions {
		origin.Expressions = append(origin.Expressions, Expression{expression.Name, expression.SQL})
	}
	for _, from := range value.Inputs {
		input := Input{Connection: source.Connection, File: from.Table, Column: from.Column}
		if source.File == "" {
			table := f.table(Name{source.Connection, from.Table})
			input = Input{Connection: table.Connection, Table: table.Name, Column: from.Column}
		}
		if source.Own {
			input.Step = f.name()
		}
		origin.Inputs = append(origin.Inputs, input)
	}
	return origin
}

var notInName = regexp.MustCompile(`[^\pL\pN]+`)

// taken tells how a source makes one of its columns, or else its rows.
func (f *fill) taken(input spec.ColumnInput) Origin {
	result, name := f.result(input.RowSource), bare(input.Column)
	if name == "" {
		var rows selects.Value
		for _, table := range result.Tables {
			rows.Inputs = append(rows.Inputs, selects.Input{Table: table})
		}
		if len(result.Tables) == 0 && len(result.Rest) > 0 {
			rows.Doubts = []string{result.Rest[0].Doubt}
		}
		return f.originOf(input.RowSource, rows)
	}
	if !result.Has(name) {
		// A load takes "Phone No" for phone_no.
		for _, column := range result.Columns {
			if strings.EqualFold(notInName.ReplaceAllString(column.Name, ""), notInName.ReplaceAllString(name, "")) {
				return f.originOf(input.RowSource, column.Value)
			}
		}
	}
	return f.originOf(input.RowSource, result.Value(name))
}

// origin tells how the step makes a column, if it does.
func (f *fill) origin(column string) (origin Origin, found bool) {
	use, listed := f.listed[columnKey(column)]
	switch {
	case f.use.Script:
		return f.ofScript(), true
	case f.stamps() && steps.IsStamp(column):
		return Origin{Kind: ByWeir, Note: stampNotes[columnKey(column)]}, true
	case use.ByWeir != "":
		return Origin{Kind: ByWeir, Note: use.ByWeir}, true
	case listed && len(use.Inputs) == 0 && use.Expression == "":
		return Origin{Kind: Unknown, Doubts: []string{"the step does not say how it makes the column"}}, true
	case !listed && !f.mayPassOn(column):
		return origin, false
	case !listed:
		for _, source := range f.use.From {
			use.Inputs = append(use.Inputs, spec.ColumnInput{RowSource: source, Column: column})
		}
	}
	origin.Kind = Copy
	if use.Expression != "" {
		origin.Kind, origin.Expressions = Computed, []Expression{{Text: use.Expression}}
	}
	if use.Aggregate {
		origin.Kind = Aggregate
	}
	for _, input := range use.Inputs {
		origin.include(f.taken(input))
	}
	return origin, true
}

// mayPassOn tells whether the step takes a column under its own name from a source that has it, or may have.
func (f *fill) mayPassOn(column string) bool {
	if !f.use.TakesAll {
		return false
	}
	source := f.result(f.use.From[0])
	return len(source.Rest) > 0 || source.Has(bare(column))
}

func (f *fill) ofScript() Origin {
	return Origin{Kind: Unknown, Doubts: []string{"a script writes it"}, sql: f.use.SQL}
}

// addRows notes where the step takes the table's rows, and any columns that cannot be listed.
func (f *fill) addRows(t *Table) {
	if f.use.Script {
		t.rows = withOrigin(t.rows, f.name(), f.ofScript())
		if !t.shape.complete {
			t.OtherColumns = withOrigin(t.OtherColumns, f.name(), f.ofScript())
		}
	}
	for _, source := range f.use.From {
		rows := f.taken(spec.ColumnInput{RowSource: source})
		rows.Kind = Rows
		t.rows = withOrigin(t.rows, f.name(), rows)
		if !f.use.TakesAll {
			continue
		}
		for _, rest := range f.result(source).Rest {
			var value selects.Value
			if rest.Table != "" {
				value.Inputs = []selects.Input{{Table: rest.Table}}
			}
			if rest.Doubt != "" {
				value.Doubts = []string{rest.Doubt}
			} else if source.Query != "" {
				value.Doubts = []string{"the query takes all the columns of " + rest.Table + ", which are not all known"}
			}
			t.OtherColumns = withOrigin(t.OtherColumns, f.name(), f.originOf(source, value))
		}
	}
}

// findOrigins gives each table the columns that its steps write or that others read, and each column its origins.
func (c *Catalogue) findOrigins() {
	type place struct {
		table  *Table
		column string
	}
	var queue []place
	tables := c.Tables()
	for _, t := range tables {
		c.shapeOf(t)
	}
	for _, t := range tables {
		// The columns take the table's order. Weir's own are listed only where a step names them.
		named, places := t.Columns, t.places
		t.Columns, t.places = []Column{}, nil
		for _, name := range t.shape.columns {
			if i, found := places[columnKey(name)]; found {
				*t.column(name) = named[i]
			} else if steps.IsStamp(name) && !t.View {
				continue
			}
			queue = append(queue, place{t, t.column(name).Name})
		}
	}
	for _, t := range tables {
		for _, f := range t.fills {
			f.addRows(t)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		t, name := queue[0].table, queue[0].column
		for _, f := range t.fills {
			origin, found := f.origin(name)
			if !found {
				continue
			}
			t.column(name).Origins = withOrigin(t.column(name).Origins, f.name(), origin)
			for _, input := range origin.Inputs {
				if input.Table == "" || input.Column == "" {
					continue
				}
				source := c.table(Name{input.Connection, input.Table})
				if _, known := source.places[columnKey(input.Column)]; !known {
					queue = append(queue, place{source, source.column(input.Column).Name})
				}
			}
		}
	}
}
