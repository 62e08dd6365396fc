package spec

import (
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/sqltext"
)

func (p *parser) checkCall(n *node, call *Call, macros calendar.Macros) {
	if call.Connection == "" {
		p.refuse(n, `call lacks "connection"`)
	}
	engines := p.database(n.get("connection"), call.Connection)
	if engine := sqltext.EngineNamed(engines[0]); len(engines) == 1 && !engine.HasRoutines {
		p.fault(n.get("connection"), "the connection %s is %s, which has no stored procedures or functions to call",
			call.Connection, engine.Title)
	}
	for key, name := range map[string]string{"procedure": call.Procedure, "function": call.Function} {
		if !n.has(key) || !p.filled(n, key, name) {
			continue
		}
		if expanded, ok := p.template(n.get(key), name, macros.Name); ok && strings.HasSuffix(expanded, ")") {
			p.fault(n.get(key), "%s needs only the name; list its arguments in args", key)
		}
	}
	p.checkRoutineName(n, call, macros)
	for i, argument := range call.Args {
		if argument != nil {
			p.template(n.get("args").item(i), string(*argument), macros.Text)
		}
	}
	if call.Undo != "" {
		p.sql(n.get("undo"), call.Undo, engines, macros, someStatements(sqltext.Split))
	}
}
