package spec

import (
	"errors"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/sqltext"
)

// resolveAction reads an action's files and fills its defaults, once for a task however many steps use it.
// n is the mapping of the step or task.
func (p *parser) resolveAction(n *node, action Action) {
	if action.SQL != nil {
		p.inline(n.get("sql"), &action.SQL.Run, &action.SQL.File)
	}
	if action.Shell != nil {
		p.inline(n.get("shell"), &action.Shell.Run, &action.Shell.File)
	}
	if action.Load != nil {
		p.resolveLoad(n.get("load"), action.Load)
	}
	if action.Update != nil {
		p.resolveUpdate(n.get("update"), action.Update)
	}
	if action.Match != nil {
		p.resolveMatch(n.get("match"), action.Match)
	}
	if action.Export != nil {
		p.resolveExport(n.get("export"), action.Export)
	}
	if action.Transfer != nil {
		p.resolveTransfer(n.get("transfer"), action.Transfer)
	}
	if action.Audit != nil {
		p.resolveAudit(n.get("audit"), action.Audit)
	}
	if action.Notify != nil {
		p.resolveNotify(n.get("notify"), action.Notify)
	}
}

// checkAction checks what depends on the macros of the step that has the action.
func (p *parser) checkAction(n *node, action Action, macros calendar.Macros) {
	macros.Attempt, macros.Version, macros.Env = 1, "1", DefaultEnv
	if action.SQL != nil {
		p.checkSQL(n.get("sql"), action.SQL, macros)
	}
	if action.Shell != nil {
		p.checkShell(n.get("shell"), action.Shell, macros)
	}
	if action.Load != nil {
		p.checkLoad(n.get("load"), action.Load, macros)
		p.checkLayout(n.get("load"), action.Load, macros)
		p.checkCleansing(n.get("load"), action.Load, macros)
		p.checkTableName(n.get("load", "to", "table"), action.Load.To.Table, macros)
	}
	if action.Update != nil {
		p.checkUpdate(n.get("update"), action.Update, macros)
	}
	if action.Match != nil {
		p.checkMatch(n.get("match"), action.Match, macros)
	}
	if action.Export != nil {
		p.checkExport(n.get("export"), action.Export, macros)
	}
	if action.Transfer != nil {
		p.checkTransfer(n.get("transfer"), action.Transfer, macros)
	}
	if action.Audit != nil {
		p.checkAudit(n.get("audit"), action.Audit, macros)
	}
	if action.Call != nil {
		p.checkCall(n.get("call"), action.Call, macros)
	}
	if action.Notify != nil {
		p.checkNotify(n.get("notify"), action.Notify, macros)
	}
}

// inline reads file into run.
func (p *parser) inline(n *node, run, file *string) {
	if n.has("file") && !n.has("run") {
		if name, ok := p.localPath(n.get("file")); ok {
			*file = name
			*run, _ = p.read(name, n.get("file"))
		}
	}
}

// script returns the node of a script, which may be a whole file. It is faulty if there is no script.
func (p *parser) script(n *node, run, file string) *node {
	switch {
	case n.kind != mapNode || n.has("run"):
		return n.get("run")
	case !n.has("file") || n.get("file").faulty:
		return &node{faulty: true}
	}
	return &node{position: position{file, 1, 1}, text: run}
}

func (p *parser) checkSQL(n *node, sql *SQL, macros calendar.Macros) {
	engines := p.database(n.get("connection"), sql.Connection)
	split := sqltext.SplitTransaction
	if !(Action{SQL: sql}).Transactional() {
		split = sqltext.Split
	}
	read := someStatements(split)
	p.sql(p.script(n, sql.Run, sql.File), sql.Run, engines, macros, read)
	if sql.Undo != "" {
		p.sql(n.get("undo"), sql.Undo, engines, macros, read)
	}
}

// someStatements reads a script, which may not be empty.
func someStatements(split func(script, engine string) ([]sqltext.Statement, error)) func(text, engine string) error {
	return func(text, engine string) error {
		statements, err := split(text, engine)
		if err == nil && len(statements) == 0 {
			err = &sqltext.Error{Message: "there is no statement to run"}
		}
		return err
	}
}

var variablePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func (p *parser) checkShell(n *node, shell *Shell, macros calendar.Macros) {
	script := p.script(n, shell.Run, shell.File)
	if strings.TrimSpace(shell.Run) == "" {
		p.fault(script, "there is no command to run")
	}
	p.template(script, shell.Run, macros.Shell)
	p.template(n.get("undo"), shell.Undo, macros.Shell)
	for name, value := range shell.Env {
		at := n.get("env", name)
		if !variablePattern.MatchString(name) {
			p.fault(n.get("env").key(name), `%q cannot name a variable: use letters, digits and "_", and do not start with a digit`, name)
		}
		if err := checkReferences(string(value)); err != nil {
			p.fault(at, "%v", err)
		}
		if passwordVariable.MatchString(name) && value != "" && !referencePattern.MatchString(string(value)) {
			p.fault(at, "%s holds a password, which would be stored with the definitions; put ${env:NAME} or ${secret:NAME} in its place", name)
		}
		p.template(at, maskReferences(string(value)), macros.Text)
	}
}

var passwordVariable = regexp.MustCompile(`(?i)(password|passwd|passphrase|mysql_pwd|secret|secret_access_key)$`)

// template tries the macros of a node's text, and returns what it expands to.
func (p *parser) template(n *node, text string, expand func(string) (string, error)) (string, bool) {
	p.charge(n, len(text))
	if n.faulty || p.tooLarge {
		return "", false
	}
	p.noReferences(n, text)
	expanded, err := expand(text)
	p.faultWithin(n, err)
	return expanded, err == nil
}

// noReferences refuses a reference where it would be taken as plain text.
func (p *parser) noReferences(n *node, text string) {
	if match := referencePattern.FindStringIndex(text); match != nil && !n.faulty {
		p.add(p.locate(n, match[0]), "%s works only in connections, channels and a shell step's env", text[match[0]:match[1]])
	}
}

// sql tries SQL and its macros. Where the engine is not yet known, it is enough that one engine could read it.
func (p *parser) sql(n *node, text string, engines []string, macros calendar.Macros, read func(text, engine string) error) {
	p.template(n, text, func(string) (string, error) {
		var first error
		for _, engine := range engines {
			_, macroErr := macros.SQL(text, engine, func(string) string { return "''" })
			syntaxErr := read(text, engine)
			if macroErr == nil && syntaxErr == nil {
				return text, nil
			}
			if first == nil {
				first = errors.Join(macroErr, syntaxErr)
			}
		}
		return "", first
	})
}

// oneStatement reads a query, or the condition of a where.
func oneStatement(text, engine string) error {
	_, err := sqltext.Query(text, engine)
	return err
}

// faultWithin reports errors that have offsets into a node's text.
func (p *parser) faultWithin(n *node, err error) {
	var macros calendar.MacroErrors
	errors.As(err, &macros)
	for _, fault := range macros {
		if !p.full() {
			p.add(p.locate(n, fault.Offset), "%s", fault.Message)
		}
	}
	if syntax, ok := errors.AsType[*sqltext.Error](err); ok {
		p.add(p.locate(n, syntax.Offset), "%s", syntax.Message)
	}
}

func (p *parser) locate(n *node, offset int) position {
	if lines, isYAML := p.lines[n.file]; isYAML {
		return n.locate(lines, offset)
	}
	return positionIn(n.file, n.text, offset)
}

// filled reports text that is empty, and tells whether it is usable.
func (p *parser) filled(parent *node, key, text string) bool {
	n := parent.get(key)
	if strings.TrimSpace(text) == "" {
		p.refuse(n, "%s is empty", key)
	}
	return !n.faulty
}
