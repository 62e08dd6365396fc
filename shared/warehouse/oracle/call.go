package oracle

import (
	"context"
	"database/sql/driver"
	"fmt"
	"strings"

	goora "github.com/sijms/go-ora/v2"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

// parameter is a routine's parameter. What a function returns has no name.
type parameter struct {
	name, dataType    string
	in, out, optional bool
}

// Call returns what a function does, and then the outputs. Of several overloads, it calls the first that the arguments
// fit.
func (s *session) Call(ctx context.Context, routine warehouse.Routine) (warehouse.Rows, error) {
	overloads, err := s.overloads(ctx, routine.Name)
	if err != nil {
		return nil, err
	}
	for _, parameters := range overloads {
		if block, columns, fits := callBlock(routine, parameters); fits {
			defer s.passOutput(ctx)
			return s.runCall(ctx, block, columns)
		}
	}
	return nil, fmt.Errorf("there is no %s %s that takes %d arguments; leave out OUT parameters",
		map[bool]string{true: "function", false: "procedure"}[routine.Function], routine.Name, len(routine.Args))
}

func (s *session) overloads(ctx context.Context, name string) ([][]parameter, error) {
	// The name may be a synonym's, and its first part a schema's or a package's.
	resolved, err := s.answer(ctx, fmt.Sprintf(`declare
			owner varchar2(128); package_name varchar2(128); routine varchar2(128); link varchar2(128); kind number; id number;
		begin dbms_utility.name_resolve(%s, 1, owner, package_name, routine, link, kind, id); :1 := id || ' ' || routine; end;`, literal(dialect.Table(name))))
	if is(err, noSuchObject) {
		return nil, fmt.Errorf("there is no procedure or function %s that this user may call", name)
	} else if err != nil {
		return nil, err
	}
	id, routine, _ := strings.Cut(resolved, " ")
	found, err := s.Texts(ctx,
		fmt.Sprintf(`select overload, argument_name, data_type, in_out, defaulted from all_arguments
		where object_id = %d and object_name = %s and data_level = 0 order by to_number(overload), position`,
			sqlconn.Number(id), literal(routine)))
	overloads := [][]parameter{nil}
	for i, row := range found {
		if i > 0 && row[0] != found[i-1][0] {
			overloads = append(overloads, nil)
		}
		// A routine with no parameters may have a row with no type.
		last := &overloads[len(overloads)-1]
		if row[2] != "" {
			*last = append(*last,
				parameter{
					row[1], row[2], strings.HasPrefix(row[3], "IN"), strings.HasSuffix(row[3], "OUT"), row[4] == "Y",
				})
		}
	}
	return overloads, err
}

// variable gives the type of the variable that stands for a parameter, and that of its value as Weir reads it.
func (p parameter) variable() (string, rows.Kind) {
	switch t := p.dataType; {
	case t == "NUMBER", t == "FLOAT", strings.HasSuffix(t, "INTEGER"):
		return "number", rows.Decimal
	case strings.HasSuffix(t, "BOOLEAN"):
		return "boolean", rows.Bool
	case t == "REF CURSOR":
		return "sys_refcursor", rows.Other
	case t == "DATE", strings.HasPrefix(t, "TIMESTAMP"), strings.HasPrefix(t, "BINARY_"):
		return strings.ToLower(t), rows.Other
	case strings.HasSuffix(t, "CLOB"):
		return strings.ToLower(t), rows.Text
	case t == "CHAR":
		return "varchar2(2000)", rows.Text
	}
	return fmt.Sprintf("varchar2(%d)", maxVariable), rows.Text
}

// callBlock gives PL/SQL that makes the call, and assigns each of columns to a bind.
func callBlock(
	routine warehouse.Routine, parameters []parameter,
) (block string, columns []warehouse.Column, fits bool) {
	var variables, assignments strings.Builder
	var passed []string
	target, arguments := "", routine.Args
	for i, p := range parameters {
		variable, value := fmt.Sprint("weir_", i), ""
		dataType, kind := p.variable()
		switch {
		case p.in && len(arguments) > 0:
			value, arguments = " := "+argument(arguments[0], kind), arguments[1:]
		case p.optional:
			continue
		case !p.out:
			return "", nil, false
		}
		fmt.Fprintf(&variables, "%s %s%s; ", variable, dataType, value)
		name := "result"
		if p.name == "" {
			target = variable + " := "
		} else {
			name = p.name
			passed = append(passed, dialect.Quote(p.name)+" => "+variable)
		}
		if !p.out || dataType == "sys_refcursor" {
			continue
		}
		columns = append(columns, warehouse.Column{Name: name, Type: rows.Type{Kind: kind}})
		if kind == rows.Bool {
			variable = fmt.Sprintf("case when %[1]s then 'true' when not %[1]s then 'false' end", variable)
		}
		fmt.Fprintf(&assignments, ":%d := %s; ", len(columns), variable)
	}
	block = fmt.Sprintf("declare %sbegin %s%s(%s); %send;", &variables, target, dialect.Table(routine.Name),
		strings.Join(passed, ", "), &assignments)
	return block, columns, len(arguments) == 0 && routine.Function == (target != "")
}

func argument(text *string, kind rows.Kind) string {
	switch {
	case text == nil:
		return "null"
	case kind == rows.Bool && (*text == "true" || *text == "false"):
		return *text
	}
	return literal(*text)
}

func (s *session) runCall(ctx context.Context, block string, columns []warehouse.Column) (warehouse.Rows, error) {
	values := make([]*string, len(columns))
	binds := make([]driver.Value, len(columns))
	for i := range columns {
		values[i] = new(string)
		binds[i] = goora.Out{Dest: values[i], Size: maxVariable}
	}
	if _, err := s.Run(ctx, block, binds...); err != nil {
		return nil, err
	}
	for i, value := range values {
		if *value == "" {
			values[i] = nil
		}
	}
	return sqlconn.OneRow(columns, values), nil
}
