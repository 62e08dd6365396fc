package catalogue

import (
	"slices"
	"strings"
)

// Origin is one way in which a column gets its value.
type Origin struct {
	Steps       []string     `json:"steps" doc:"Those that make it this way, each as GROUP/STEP."`
	Kind        Making       `json:"kind" enum:"copy,computed,window,aggregate,constant,rows,weir,unknown"`
	Expressions []Expression `json:"expressions,omitempty" doc:"The last to be applied comes first. A copy has none."`
	Inputs      []Input      `json:"inputs,omitempty"`
	Note        string       `json:"note,omitempty" doc:"What a column that Weir fills holds."`
	Doubts      []string     `json:"doubts,omitempty" doc:"Why Weir cannot tell all that it is made from."`
	SQL         string       `json:"sql,omitempty" doc:"With doubts, the query or script. Only in the reply for one table, and for those who may read the definitions."`

	// sql is what SQL becomes. A list of all the tables would repeat a script for each of its columns.
	sql string
}

// Making says how a value is made.
type Making string

// The makings. Rows is that of a table's rows, rather than of a column.
const (
	Copy      Making = "copy"
	Computed  Making = "computed"
	Window    Making = "window"
	Aggregate Making = "aggregate"
	Constant  Making = "constant"
	Rows      Making = "rows"
	ByWeir    Making = "weir"
	Unknown   Making = "unknown"
)

// byWeight starts with the least. A value that is made in several ways goes by the greatest.
var byWeight = []Making{Copy, Computed, Window, Aggregate}

// Expression is SQL or a load's rule, with the name that its value has there.
type Expression struct {
	Name string `json:"name,omitempty"`
	Text string `json:"text"`
}

// Input is a table's column, or a file's field.
type Input struct {
	Connection string `json:"connection,omitempty"`
	Table      string `json:"table,omitempty"`
	File       string `json:"file,omitempty"`
	Column     string `json:"column,omitempty" doc:"Missing for the rows themselves, as in count(*), and in other_columns."`
	Step       string `json:"step,omitempty" doc:"Set if only the rows that this step writes to the table are meant."`
}

// String names the input for people.
func (i Input) String() string {
	switch {
	case i.File != "" && i.Column != "":
		return "the field " + i.Column + " of " + i.File
	case i.File != "":
		return "the file " + i.File
	case i.Column == "":
		return "the table " + i.Table
	}
	return i.Table + "." + i.Column
}

// include adds what a part of the value is made from.
func (o *Origin) include(part Origin) {
	if slices.Index(byWeight, part.Kind) > slices.Index(byWeight, o.Kind) {
		o.Kind = part.Kind
	}
	o.Expressions, o.Inputs = withNew(o.Expressions, part.Expressions), withNew(o.Inputs, part.Inputs)
	o.Doubts = withNew(o.Doubts, part.Doubts)
	if len(part.Doubts) > 0 {
		o.sql = part.sql
	}
}

func withNew[T comparable](items, more []T) []T {
	if len(items) == 0 {
		return slices.Clone(more)
	}
	for _, item := range more {
		if !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// withOrigin lists a step's origin once for all the steps that have the same, as the copies of a for_each do.
func withOrigin(origins []Origin, step string, origin Origin) []Origin {
	switch {
	case origin.Kind == Copy && len(origin.Doubts) > 0:
		origin.Kind = Unknown
	case origin.Kind == Computed && len(origin.Inputs)+len(origin.Doubts) == 0 && !slices.ContainsFunc(origin.Expressions, Expression.calls):
		origin.Kind = Constant
	}
	i := slices.IndexFunc(origins, func(other Origin) bool {
		return other.Kind == origin.Kind && other.Note == origin.Note && other.sql == origin.sql &&
			slices.Equal(other.Expressions, origin.Expressions) && slices.Equal(other.Inputs, origin.Inputs) &&
			slices.Equal(other.Doubts, origin.Doubts)
	})
	if i < 0 {
		i, origins = len(origins), append(origins, origin)
	}
	origins[i].Steps = withNew(origins[i].Steps, []string{step})
	return origins
}

// calls is true of one such as random(), which has no inputs and yet is no constant.
func (e Expression) calls() bool { return strings.Contains(e.Text, "(") }

// Unsaid gives the column's rules that say more than its origins do: a date's format, or an update's condition.
func (c Column) Unsaid() []Rule {
	return slices.DeleteFunc(slices.Clone(c.Rules), func(rule Rule) bool {
		return !strings.HasPrefix(rule.Text, "set to ") && !strings.Contains(rule.Text, "; written as ")
	})
}
