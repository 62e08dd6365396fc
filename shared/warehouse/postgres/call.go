package postgres

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
)

func (s *session) Call(ctx context.Context, routine warehouse.Routine) (warehouse.Rows, error) {
	return call(ctx, s, routine)
}

func (s *snapshot) Call(ctx context.Context, routine warehouse.Routine) (warehouse.Rows, error) {
	return call(ctx, s, routine)
}

func (i inspection) Call(ctx context.Context, routine warehouse.Routine) (warehouse.Rows, error) {
	return call(ctx, i, routine)
}

// call passes each argument as a quoted constant, which takes the type that the routine declares.
func call(ctx context.Context, reader warehouse.Reader, routine warehouse.Routine) (warehouse.Rows, error) {
	arguments := make([]string, len(routine.Args))
	for i, argument := range routine.Args {
		arguments[i] = "null"
		if argument != nil {
			arguments[i] = literal(*argument)
		}
	}
	name := dialect.Table(routine.Name)
	if routine.Function {
		return reader.Query(ctx, fmt.Sprintf("select * from %s(%s)", name, strings.Join(arguments, ", ")))
	}
	arguments, err := withOutputs(ctx, reader, routine.Name, arguments)
	if err != nil {
		return nil, err
	}
	return reader.Query(ctx, fmt.Sprintf("call %s(%s)", name, strings.Join(arguments, ", ")))
}

const proceduresQuery = `select coalesce(array_to_string(proargmodes, ''), repeat('i', pronargs)), pronargdefaults
		from pg_proc where prokind = 'p' and proname = %s and %s`

// withOutputs adds the placeholders that PostgreSQL wants for a procedure's outputs. If the name is overloaded and
// the arguments do not single one out, it leaves them as they are.
func withOutputs(ctx context.Context, reader warehouse.Reader, name string, arguments []string) ([]string, error) {
	parts := warehouse.SplitName(name)
	scope := "pg_function_is_visible(oid)"
	if len(parts) > 1 {
		scope = "pronamespace = to_regnamespace(" + literal(dialect.Column(parts[len(parts)-2])) + ")"
	}
	found, err := warehouse.All(ctx, reader, fmt.Sprintf(proceduresQuery, literal(dialect.Bare(name)), scope))
	var fits [][]string
	for _, procedure := range found {
		defaults, _ := strconv.Atoi(*procedure[1])
		filled, ok := fit(*procedure[0], defaults, arguments)
		if ok && !slices.ContainsFunc(fits, func(other []string) bool { return slices.Equal(other, filled) }) {
			fits = append(fits, filled)
		}
	}
	if len(fits) == 1 {
		return fits[0], err
	}
	return arguments, err
}

// fit gives the arguments to a procedure's parameters. modes has a letter for each: in, out, both or variadic.
// The last ones may have defaults.
func fit(modes string, defaults int, arguments []string) (filled []string, ok bool) {
	for i, mode := range modes {
		switch {
		case mode != 'o' && len(arguments) > 0:
			filled = append(filled, arguments[0])
			arguments = arguments[1:]
		case i >= len(modes)-defaults:
			return filled, len(arguments) == 0
		case mode == 'o' || mode == 'b':
			filled = append(filled, "null")
		default:
			return nil, false
		}
	}
	return append(filled, arguments...), len(arguments) == 0 || strings.Contains(modes, "v")
}
