package mysql

import (
	"context"
	"fmt"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

var (
	_ warehouse.Caller = (*session)(nil)
	_ warehouse.Caller = (*snapshot)(nil)
)

func (s *session) Call(ctx context.Context, routine warehouse.Routine) (warehouse.Rows, error) {
	return s.call(ctx, s, routine)
}

func (s *snapshot) Call(ctx context.Context, routine warehouse.Routine) (warehouse.Rows, error) {
	return s.session.call(ctx, s, routine)
}

// parameter is a routine's parameter. One with no mode is a function's result.
type parameter struct{ mode, name, native string }

func (s *session) parameters(ctx context.Context, routine warehouse.Routine) ([]parameter, error) {
	kind := "PROCEDURE"
	if routine.Function {
		kind = "FUNCTION"
	}
	found, err := s.all(ctx, fmt.Sprintf("select parameter_mode, parameter_name, "+
		"dtd_identifier from information_schema.parameters where %s and routine_type = '%s' order by ordinal_position",
		isTable("specific_schema", "specific_name", routine.Name), kind))
	parameters := make([]parameter, len(found))
	for i, row := range found {
		parameters[i] = parameter{warehouse.Text(row[0]), warehouse.Text(row[1]), warehouse.Text(row[2])}
	}
	return parameters, err
}

// read selects a value with its declared kind, which a variable that holds NULL has lost. A BOOLEAN becomes a code.
func (p parameter) read(value string) string {
	switch kind := parseType(p.native).rowsType().Kind; {
	case p.native == "tinyint(1)":
		value = "not " + value
	case kind == rows.Int:
		value = "cast(" + value + " as signed)"
	case kind == rows.Decimal:
		value = "cast(" + value + " as " + typeName(parseType(p.native).rowsType()) + ")"
	case kind == rows.Text:
		value = "cast(" + value + " as char)"
	}
	return value + " as " + dialect.Quote(p.name)
}

// call gives a function's value, a procedure's outputs, or else the first result that the procedure selects.
func (s *session) call(
	ctx context.Context, reader warehouse.Reader, routine warehouse.Routine,
) (warehouse.Rows, error) {
	parameters, err := s.parameters(ctx, routine)
	if err != nil {
		return nil, err
	}
	result := parameter{name: dialect.Bare(routine.Name)}
	if routine.Function && len(parameters) > 0 {
		result.native, parameters = parameters[0].native, parameters[1:]
	}
	var arguments, outputs []string
	given := routine.Args
	for i, p := range parameters {
		argument := "null"
		if p.mode != "OUT" && len(given) > 0 {
			argument = p.constant(given[0])
			given = given[1:]
		} else if p.mode == "IN" {
			return nil, fmt.Errorf("args has no value for its parameter %s", p.name)
		}
		variable := fmt.Sprintf("@weir_%d", i)
		if p.mode != "IN" {
			if err := s.script(ctx, "set "+variable+" = "+argument); err != nil {
				return nil, err
			}
			argument = variable
			outputs = append(outputs, p.read(variable))
		}
		arguments = append(arguments, argument)
	}
	for _, extra := range given {
		arguments = append(arguments, parameter{}.constant(extra))
	}
	invocation := s.fullName(routine.Name) + "(" + strings.Join(arguments, ", ") + ")"
	if routine.Function {
		return reader.Query(ctx, "select "+result.read(invocation))
	}
	selected, err := reader.Query(ctx, "call "+invocation)
	if err != nil || len(outputs) == 0 {
		return selected, err
	}
	if err := selected.Close(); err != nil {
		return nil, err
	}
	return reader.Query(ctx, "select "+strings.Join(outputs, ", "))
}

// constant writes an argument in quotes, which makes it take the parameter's type. That would not work for true and
// false, so they stay bare.
func (p parameter) constant(text *string) string {
	switch {
	case text == nil:
		return "null"
	case p.native == "tinyint(1)":
		return typedLiteral(*text, rows.Type{Kind: rows.Bool})
	}
	return literal(*text)
}
