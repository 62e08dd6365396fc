package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps/call"
)

// CallCheck asks a function or stored procedure: return code 0 passes and 1 fails.
type CallCheck struct{ call.Call }

// Kind implements spec.TestDefinition.
func (*CallCheck) Kind() string { return "call" }

// Traits implements spec.TestDefinition.
func (definition *CallCheck) Traits() spec.TestTraits {
	return spec.TestTraits{OwnSource: true, MayBeRenamed: true, NameWords: []string{definition.Routine()}}
}

// Uses implements spec.TestDefinition.
func (definition *CallCheck) Uses() spec.Uses {
	return spec.Uses{Tables: []spec.TableUse{{Connection: definition.Connection, AnyTable: true}}}
}

// Check implements spec.TestDefinition.
func (definition *CallCheck) Check(c spec.Checker, n *decode.Node, in spec.Audited) {
	asStep := definition.Call
	asStep.Connection = cmp.Or(asStep.Connection, in.Connection)
	if asStep.Connection != "" {
		asStep.Check(c, n)
	}
}

// Resolve implements spec.Resolver.
func (definition *CallCheck) Resolve(_ spec.Checker, n *decode.Node) {
	refuseUndo(n)
	if definition.Repeatable && !n.Has("undo") {
		n.Key("repeatable").Fault("a check changes nothing, so it needs no repeatable")
	}
}

// maxReturnedRows is the most rows that a function may return.
const maxReturnedRows = 10_000

// run asks a function or procedure, in the read-only snapshot.
func (definition *CallCheck) run(ctx context.Context, c *check) (outcome, error) {
	from, err := c.audit.connection(definition.Connection)
	if err != nil {
		return outcome{}, err
	}
	name, err := c.macros.Name(definition.Routine())
	if err != nil {
		return outcome{}, err
	}
	returned, err := call.Invoke(ctx, from.reader, c.macros, &definition.Call, maxReturnedRows)
	switch {
	case err != nil:
		return outcome{}, fmt.Errorf("%s: %w", name, err)
	case returned.Code == nil:
		return outcome{}, fmt.Errorf("%s returned no code, where a check returns 0 to pass and 1 to fail", name)
	case returned.Count > maxReturnedRows:
		return outcome{}, fmt.Errorf("%s returned more than %d rows", name, maxReturnedRows)
	}
	r, err := replyOf(returned)
	if err != nil {
		return outcome{}, fmt.Errorf("%s: %w", name, err)
	}
	return c.judgeReply(name, *returned.Code, r)
}

// replyOf reads the outputs named indicators and rows as JSON. Beside an output named code, any others form a row.
func replyOf(returned call.Outcome) (r reply, err error) {
	r.Message = returned.Message
	named := slices.Contains(returned.Columns, "code") || slices.Contains(returned.Columns, "return_code")
	for _, values := range returned.Rows {
		own := detail{values: map[string]*string{}}
		filled := false
		for i, name := range returned.Columns {
			var more []detail
			switch role := strings.TrimPrefix(name, "return_"); {
			case role == "code" || role == "message":
			case name != "indicators" && name != "rows":
				own.names = append(own.names, name)
				own.values[name] = values[i]
				filled = filled || values[i] != nil
			case values[i] == nil:
			case len(*values[i]) > maxReplyBytes:
				err = errLongReply
			case name == "indicators":
				err = decodeReply("the output indicators", []byte(*values[i]), &r.Indicators)
			default:
				err = decodeReply("the output rows", []byte(*values[i]), &more)
			}
			r.Rows = append(r.Rows, more...)
			if err != nil {
				return r, err
			}
		}
		if named && filled {
			r.Rows = append(r.Rows, own)
		}
	}
	return r, nil
}
