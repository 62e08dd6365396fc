package sqlserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

// parameter is a procedure's parameter.
type parameter struct {
	// name starts with @.
	name, native string
	output       bool
}

// Call returns a procedure's outputs, with its RETURN value as the code. Rows that it selects are discarded.
func (s *session) Call(ctx context.Context, routine warehouse.Routine) (warehouse.Rows, error) {
	object, err := s.resolve(ctx, routine.Name)
	if err != nil {
		return nil, err
	}
	sys, id := catalogue(object)
	found, err := s.Texts(ctx, fmt.Sprintf(`select %[3]s, c.name, c.is_output, s.name, o.name, rtrim(o.type)
		from %[1]s.objects o join %[1]s.schemas s on s.schema_id = o.schema_id
		left join %[1]s.parameters c on c.object_id = o.object_id and c.parameter_id > 0 left join %[1]s%[4]s
		where o.object_id = %[2]s order by c.parameter_id`, sys, id, typeFields, typeJoin))
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("there is no procedure or function %s that this user may call", routine.Name)
	}
	object = fullName(object, found[0][6], found[0][7])
	var parameters []parameter
	for _, row := range found {
		if row[4] != "" {
			parameters = append(parameters, parameter{row[4], declaredBy(row).native(), row[5] == "true"})
		}
	}
	arguments := make([]string, len(routine.Args))
	for i, argument := range routine.Args {
		arguments[i] = "null"
		if argument != nil {
			arguments[i] = literal(*argument)
		}
	}
	if routine.Function {
		return s.Query(ctx, callFunction(object, found[0][8], len(parameters), arguments))
	}
	batch, err := callProcedure(object, parameters, arguments)
	if err != nil {
		return nil, err
	}
	return s.lastRow(ctx, batch)
}

// callFunction asks for the defaults of the inputs that are left out, as the server makes one do.
func callFunction(object, kind string, inputs int, arguments []string) string {
	for len(arguments) < inputs {
		arguments = append(arguments, "default")
	}
	call := object + "(" + strings.Join(arguments, ", ") + ")"
	if kind == "FN" || kind == "FS" {
		return "select " + call + " as result"
	}
	return "select * from " + call
}

// callProcedure gives the arguments to the inputs, in order. A RETURN other than 0 goes before an output's code.
func callProcedure(object string, parameters []parameter, arguments []string) (string, error) {
	variables, code := []string{"@weir_status int"}, "@weir_status"
	var passed, selected []string
	for i, p := range parameters {
		variable := fmt.Sprint("@weir_", i)
		name := p.name[1:]
		switch {
		case p.output:
			variables = append(variables, variable+" "+p.native)
			passed = append(passed, p.name+" = "+variable+" output")
			if slices.Contains([]string{"code", "return_code"}, strings.ToLower(name)) {
				code = "coalesce(nullif(@weir_status, 0), " + variable + ")"
			} else {
				selected = append(selected, variable+" as "+dialect.Quote(name))
			}
		case len(arguments) > 0:
			passed = append(passed, p.name+" = "+arguments[0])
			arguments = arguments[1:]
		}
	}
	if len(arguments) > 0 {
		return "", fmt.Errorf("args has %d more than the procedure has inputs; leave out OUTPUT parameters",
			len(arguments))
	}
	// The procedure may count on the server's default, under which it can catch an error and go on.
	return fmt.Sprintf("set xact_abort off; declare %s; exec @weir_status = %s %s; select %s",
		strings.Join(variables, ", "), object,
		strings.Join(passed, ", "), strings.Join(append([]string{code + " as return_code"}, selected...), ", ")), nil
}

// lastRow runs a batch, and returns the row of its last select.
func (s *session) lastRow(ctx context.Context, batch string) (warehouse.Rows, error) {
	result, err := s.Rows(ctx, batch)
	if err != nil {
		return nil, err
	}
	for result.Next(); result.NextSet(); {
		result.Next()
	}
	return sqlconn.OneRow(result.Columns(), result.Values()), result.Close()
}
