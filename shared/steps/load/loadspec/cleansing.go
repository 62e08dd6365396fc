package loadspec

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/rows/expr"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/suggest"
)

// Cleansing is a load's expressions and constants, compiled. Its programs take a row that has a value for each column,
// and then the text of each of Fields.
type Cleansing struct {
	// Recipes has one for each column.
	Recipes []Recipe
	// Fields are the headings that field() names.
	Fields []string
	// Order lists the columns so that each follows those that it needs. Filter needs only the first BeforeFilter.
	Order        []int
	BeforeFilter int
	Filter       expr.Program
	Rules        []expr.Program
}

// Recipe is how one column's value is made.
type Recipe struct {
	// Type is the declared one. Cell is what the cell and Map's values are read as, and Made what Expr gives.
	Type, Cell rows.Type
	Made       rows.Kind
	// ReadsCell is set unless there is an Expr that does not name its own column.
	ReadsCell bool
	Map       map[string]rows.Value
	Expr      expr.Program
	Default   *rows.Value
}

// Mistake is a part of a load that does not compile.
type Mistake struct {
	// Path is the keys that lead to it from the load, and Item its place if that is a list.
	Path []string
	Item int
	Err  error
}

func (m Mistake) Error() string { return strings.Join(m.Path, ".") + ": " + m.Err.Error() }

// Cleanses reports whether the load does more to a row than read its cells.
func (load *Load) Cleanses() bool {
	return load.Filter != "" || len(load.Rules) > 0 || slices.ContainsFunc(load.Columns, func(c Column) bool {
		return c.Map != nil || c.Expr != "" || c.Default != nil || c.Lookup != nil
	})
}

// Computed reports whether the column needs no field of its own.
func (c Column) Computed() bool {
	if c.Expr == "" || len(c.From) > 0 {
		return false
	}
	columns, fields := expr.Mentions(c.Expr)
	return !slices.ContainsFunc(append(columns, fields...), c.named)
}

func (c Column) readsCell() bool {
	names, _ := expr.Mentions(c.Expr)
	return c.Expr == "" || slices.ContainsFunc(names, c.named)
}

func (c Column) named(name string) bool {
	return strings.EqualFold(strings.Trim(c.Name, `"`), strings.Trim(name, `"`))
}

// ColumnNamed returns a column's place, or -1.
func (load *Load) ColumnNamed(name string) int {
	return slices.IndexFunc(load.Columns, func(c Column) bool { return c.named(name) })
}

func (load *Load) noColumn(name string) string {
	names := make([]string, len(load.Columns))
	for i, column := range load.Columns {
		names[i] = column.Name
	}
	return fmt.Sprintf("%q is not one of this load's columns%s", name, suggest.Hint(name, names))
}

// Compile needs the columns' types to be valid.
func (load *Load) Compile(macros calendar.Macros) (*Cleansing, []Mistake) {
	c := &cleansingCompiler{load: load, macros: macros, Cleansing: &Cleansing{}, needs: make([][]int, len(load.Columns)), visits: make([]visit, len(load.Columns))}
	for _, column := range load.Columns {
		declared, _ := rows.ParseType(column.Type)
		c.types = append(c.types, declared)
	}
	for i := range load.Columns {
		c.Recipes = append(c.Recipes, c.recipe(i))
	}
	if load.Filter != "" {
		var needs []int
		var err error
		c.Filter, err = expr.Compile(load.Filter, rows.Bool, c.scope(-1, &needs))
		c.note(err, "filter")
		for _, i := range needs {
			c.visit(i)
		}
		c.BeforeFilter = len(c.Order)
	}
	for i := range load.Columns {
		c.visit(i)
	}
	for i, rule := range load.Rules {
		program, err := expr.Compile(rule, rows.Bool, c.scope(-1, new([]int)))
		c.Rules = append(c.Rules, program)
		if err != nil {
			c.mistakes = append(c.mistakes, Mistake{Path: []string{"rules"}, Item: i, Err: err})
		}
	}
	return c.Cleansing, c.mistakes
}

type visit uint8

const (
	unvisited visit = iota
	visiting
	visited
)

type cleansingCompiler struct {
	*Cleansing
	load   *Load
	macros calendar.Macros
	types  []rows.Type
	// needs has, for each column, the others that its expr names.
	needs    [][]int
	visits   []visit
	mistakes []Mistake
}

func (c *cleansingCompiler) note(err error, path ...string) {
	if err != nil {
		c.mistakes = append(c.mistakes, Mistake{Path: path, Err: err})
	}
}

func (c *cleansingCompiler) visit(i int) {
	name := c.load.Columns[i].Name
	switch c.visits[i] {
	case visiting:
		c.note(fmt.Errorf("%s needs another column that needs %[1]s; use field(...) for a cell as the file has it",
			name), "columns", name, "expr")
	case unvisited:
		c.visits[i] = visiting
		for _, need := range c.needs[i] {
			c.visit(need)
		}
		c.visits[i], c.Order = visited, append(c.Order, i)
	}
}

// cell is the type that a column's cell is read as. An expr may round what the column's own type would refuse.
func (c *cleansingCompiler) cell(i int) rows.Type {
	switch column := c.load.Columns[i]; {
	case column.Lookup != nil:
		return rows.Type{Kind: rows.Text}
	case column.Expr != "":
		return rows.Type{Kind: c.types[i].Kind}
	}
	return c.types[i]
}

// scope adds the columns that are named, other than own, to needs.
func (c *cleansingCompiler) scope(own int, needs *[]int) expr.Scope {
	s := expr.Scope{Macros: c.macros, Notation: rows.Notation{Zone: c.macros.Calendar.Location()}}
	if mark := c.load.From.Decimal; mark != "" {
		s.Notation.Decimal = mark[0]
	}
	s.Column = func(name string) (int, rows.Kind, error) {
		at := c.load.ColumnNamed(name)
		switch {
		case at < 0 && strings.HasSuffix(c.load.noColumn(name), "?"):
			return 0, 0, errors.New(c.load.noColumn(name))
		case at < 0:
			return 0, 0, fmt.Errorf("%s; put text in quotes, or read a field that is not loaded with field(%q)",
				c.load.noColumn(name), name)
		case at == own:
			return at, c.cell(at).Kind, nil
		}
		*needs = append(*needs, at)
		return at, c.types[at].Kind, nil
	}
	s.Field = func(heading string) (int, error) {
		if c.load.From.ByPlace() && c.load.SourcedAs(heading) < 0 {
			return 0, fmt.Errorf("a file without a header has only the fields that columns lists, and %q is not one",
				heading)
		}
		if !slices.Contains(c.Fields, heading) {
			c.Fields = append(c.Fields, heading)
		}
		return len(c.types) + slices.Index(c.Fields, heading), nil
	}
	return s
}

// SourcedAs returns the place of the column that reads the cell under a heading, or -1.
func (load *Load) SourcedAs(heading string) int {
	return slices.IndexFunc(load.Columns, func(c Column) bool {
		matches := func(own string) bool { return strings.EqualFold(own, heading) }
		return slices.ContainsFunc(c.Headings(), matches) && !c.Computed()
	})
}

func (c *cleansingCompiler) recipe(i int) Recipe {
	column := c.load.Columns[i]
	r := Recipe{Type: c.types[i], Cell: c.cell(i), Made: c.cell(i).Kind, ReadsCell: column.readsCell()}
	if column.Map != nil {
		r.Map = map[string]rows.Value{}
	}
	for _, cell := range slices.Sorted(maps.Keys(column.Map)) {
		r.Map[cell] = (rows.Value{Null: true})
		if column.Map[cell] == nil {
			continue
		}
		var err error
		r.Map[cell], err = c.constant(*column.Map[cell], r.Cell, column.Format)
		c.note(err, "columns", column.Name, "map", cell)
	}
	if column.Default != nil {
		v, err := c.constant(*column.Default, c.types[i], column.Format)
		r.Default = &v
		c.note(err, "columns", column.Name, "default")
	}
	if column.Expr == "" {
		return r
	}
	scope := c.scope(i, &c.needs[i])
	var err error
	r.Expr, err = expr.Compile(column.Expr, r.Made, scope)
	// A lookup's key need not be text.
	for kind := rows.Int; err != nil && column.Lookup != nil && kind <= rows.Bytes; kind++ {
		if program, other := expr.Compile(column.Expr, kind, scope); other == nil {
			r.Expr, r.Made, err = program, kind, nil
		}
	}
	c.note(err, "columns", column.Name, "expr")
	return r
}

// constant reads a value that is written plainly, or else in one of the column's formats.
func (c *cleansingCompiler) constant(written spec.Scalar, t rows.Type, formats []string) (v rows.Value, err error) {
	text, err := c.macros.Text(string(written))
	if err != nil {
		return v, err
	}
	for _, formats := range [][]string{nil, formats} {
		parser, _ := rows.NewParserOfAny(t, rows.Notation{Decimal: '.', Zone: c.macros.Calendar.Location()}, formats)
		if err = parser.Parse([]byte(text), &v); err == nil {
			return v, nil
		}
	}
	return v, fmt.Errorf("%q %w", text, err)
}

// Aggregate is one of a summary's values.
type Aggregate struct {
	// Function is count, sum, min or max. Column is empty for count(*).
	Name, Function, Column string
}

var aggregatePattern = regexp.MustCompile(`(?i)^\s*(?:(count)\s*\(\s*\*\s*\)|(count|sum|min|max)\s*\(\s*([^()*]+?)\s*\))\s*$`)

// Aggregates lists the values by name. One that cannot be read has no Function.
func (s *Summary) Aggregates() (all []Aggregate) {
	for _, name := range slices.Sorted(maps.Keys(s.Values)) {
		a := Aggregate{Name: name}
		if match := aggregatePattern.FindStringSubmatch(s.Values[name]); match != nil {
			a.Function, a.Column = strings.ToLower(match[1]+match[2]), strings.Trim(match[3], "`")
		}
		all = append(all, a)
	}
	return all
}
