package call

import (
	"cmp"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
)

// Call calls a stored procedure or function.
type Call struct {
	// Connection names the database. In a check, the default is the audit's.
	Connection string `json:"connection,omitempty"`
	// Procedure is the name of a stored procedure.
	Procedure string `json:"procedure,omitempty" yaml:"oneof"`
	// Function is the name of a function, in place of a procedure.
	Function string `json:"function,omitempty" yaml:"oneof"`
	// Args are the values of its inputs, in order. They may hold macros, or be null.
	Args []*spec.Scalar `json:"args,omitempty" form:"common"`
	// Undo is SQL that runs before the finished step is redone, and when it is rolled back.
	Undo string `json:"undo,omitempty"`
	// Repeatable says that doing the step twice is harmless, so that it may be redone with no undo.
	Repeatable bool `json:"repeatable,omitempty"`
}

// Routine is the name of the procedure or function.
func (call *Call) Routine() string { return cmp.Or(call.Procedure, call.Function) }

// Kind registers the step.
var Kind = steps.Kind{Definition: new(Call), Run: Run, RollBack: Run, Redo: Run, Render: Render}

// Kind implements spec.Definition.
func (*Call) Kind() spec.Kind { return "call" }

// Traits implements spec.Definition. A procedure may commit, so a call is not transactional.
func (call *Call) Traits() spec.Traits {
	return spec.Traits{Undoable: call.Undo != "", Repeatable: call.Repeatable}
}

// Uses implements spec.Definition.
func (call *Call) Uses() spec.Uses {
	uses := spec.Uses{Tables: []spec.TableUse{
		{Connection: call.Connection, AnyTable: true},
		{Connection: call.Connection, AnyTable: true, Writes: true},
	}}
	for _, argument := range call.Args {
		if argument != nil {
			uses.Arguments = append(uses.Arguments, string(*argument))
		}
	}
	return uses
}

// Script implements spec.Scripted.
func (call *Call) Script() (connection, run, undo string) {
	return call.Connection, "call " + call.Routine(), call.Undo
}

// Check implements spec.Definition.
func (call *Call) Check(c spec.Checker, n *decode.Node) {
	if call.Connection == "" {
		n.Refuse(`call lacks "connection"`)
	}
	engines := c.Database(n.Get("connection"), call.Connection)
	if engine := sqltext.EngineNamed(engines[0]); len(engines) == 1 && !engine.HasRoutines {
		n.Get("connection").Fault("the connection %s is %s, which has no stored procedures or functions to call",
			call.Connection, engine.Title)
	}
	for key, name := range map[string]string{"procedure": call.Procedure, "function": call.Function} {
		if !n.Has(key) || !n.Filled(key, name) {
			continue
		}
		if expanded, ok := c.Template(n.Get(key), name, c.Macros.Name); ok && strings.HasSuffix(expanded, ")") {
			n.Get(key).Fault("%s needs only the name; list its arguments in args", key)
		}
	}
	if call.Procedure != "" {
		c.ProcedureConventions(n.Get("procedure"), call.Procedure)
	} else {
		c.FunctionConventions(n.Get("function"), call.Function)
	}
	for i, argument := range call.Args {
		if argument != nil {
			c.Text(n.Get("args").Item(i), string(*argument))
		}
	}
	if call.Undo != "" {
		c.Script(n.Get("undo"), call.Undo, engines, sqltext.Split)
	}
}
