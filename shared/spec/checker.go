package spec

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/sqltext"
)

// Checker is what a definition needs of the rest of the project to check itself. Its methods report at the nodes that
// they are given. It is passed by value, so that a caller can give it other macros.
type Checker struct {
	// Macros are those of the step in a sample cycle, with samples for the values that only a run has.
	Macros calendar.Macros

	project *Project
	// root is weir.yaml.
	root *decode.Node
	// channels are the alerts of the project and of all its environments.
	channels []Channel
	shared   *sharedChecks
	files    *fileSet
	budget   *budget
	inquiry  *inquiry
}

// resolveAction reads an action's files and fills its defaults. n is the mapping of the step or task.
func (c Checker) resolveAction(n *decode.Node, action Action) {
	if resolver, ok := action.definition().(Resolver); ok {
		resolver.Resolve(c, n.Get(string(action.Kind())))
	}
	if action.surplus != nil {
		c.resolveAction(n, *action.surplus)
	}
}

// checkAction checks an action with the macros of the step that has it. n is the mapping of the step or task.
func (c Checker) checkAction(n *decode.Node, action Action) {
	if definition := action.definition(); definition != nil {
		c.Macros.Attempt, c.Macros.Version, c.Macros.Env = 1, "1", DefaultEnv
		definition.Check(c, n.Get(string(action.Kind())))
	}
	if action.surplus != nil {
		c.checkAction(n, *action.surplus)
	}
}

// Database checks the name of a database's connection, and returns the engines that it may have.
func (c Checker) Database(n *decode.Node, name string) []string {
	engine, known := c.connection(n, name)
	if engine != "" {
		return []string{engine}
	}
	if known {
		n.Fault("the connection %s holds files, but a database is needed here", name)
	}
	return anyEngine
}

// Location checks the connection, if there is one, of a mapping that names files.
func (c Checker) Location(parent *decode.Node, name string) {
	if !parent.Has("connection") {
		return
	}
	n := parent.Get("connection")
	if engine, _ := c.connection(n, name); engine != "" {
		n.Fault("the connection %s is a database, but files need one that is file:, s3://, sftp://, ftp:// or ftps://",
			name)
	}
}

// connection checks the name of a connection, and returns its engine. known is false where only a run can tell.
func (c Checker) connection(n *decode.Node, name string) (engine string, known bool) {
	address, defined := c.project.Connections[name]
	if defined {
		return Engine(address)
	}
	if !c.root.Get("connections").Faulty() {
		advice := cmp.Or(hint(name, c.project.Connections), "; define it under connections")
		n.Fault("unknown connection %q%s", name, advice)
	}
	return "", false
}

// Template tries the macros of a node's text with one of the methods of Macros, and returns what it expands to.
func (c Checker) Template(n *decode.Node, text string, expand func(string) (string, error)) (string, bool) {
	if !c.Charge(n, len(text)) || n.Faulty() {
		return "", false
	}
	refuseReferences(n, text)
	expanded, err := expand(text)
	faults, _ := errors.AsType[calendar.MacroErrors](err)
	for _, fault := range faults {
		n.FaultAt(fault.Offset, "%s", fault.Message)
	}
	if syntax, ok := errors.AsType[*sqltext.Error](err); ok {
		n.FaultAt(syntax.Offset, "%s", syntax.Message)
	}
	return expanded, err == nil
}

// Text is Template for plain text.
func (c Checker) Text(n *decode.Node, text string) (string, bool) {
	return c.Template(n, text, c.Macros.Text)
}

// Constant is Text for a value that can be judged now. ok is also false if it depends on a parameter.
func (c Checker) Constant(n *decode.Node, text string) (expanded string, ok bool) {
	expanded, ok = c.Text(n, text)
	return expanded, ok && !paramMacro.MatchString(text)
}

// TextWithReferences is Text for a value that may also hold ${env:NAME} and ${secret:NAME}. It tells whether it does.
func (c Checker) TextWithReferences(n *decode.Node, text string) bool {
	if err := checkReferences(text); err != nil {
		n.Fault("%v", err)
	}
	c.Text(n, maskReferences(text))
	return referencePattern.MatchString(text)
}

// Name checks the name of a table or column under a key, unless the mapping lacks that key.
func (c Checker) Name(parent *decode.Node, key, name string) {
	if (parent.Has(key) || !parent.IsMapping()) && parent.Filled(key, name) {
		c.Template(parent.Get(key), name, c.Macros.Name)
	}
}

// Path checks the path or pattern under a key, unless the mapping lacks that key.
func (c Checker) Path(parent *decode.Node, key, path string) {
	if parent.Has(key) && parent.Filled(key, path) {
		c.Template(parent.Get(key), path, c.Macros.Path)
	}
}

// OutputPath is Path for a place that is written to.
func (c Checker) OutputPath(parent *decode.Node, key, path string) {
	c.Path(parent, key, path)
	if strings.ContainsAny(path, "*?") {
		parent.Get(key).Fault("%s is written to, so it cannot hold * or ?", key)
	}
}

// TableAndWhere checks whichever of those two keys a mapping has.
func (c Checker) TableAndWhere(parent *decode.Node, table, where string, engines []string) {
	c.Name(parent, "table", table)
	if parent.Has("where") {
		c.Query(parent.Get("where"), where, engines)
	}
}

// Query checks SQL that is one query, expression or condition.
func (c Checker) Query(n *decode.Node, sql string, engines []string) {
	c.sql(n, sql, engines, func(engine string) error {
		_, err := sqltext.Query(sql, engine)
		return err
	})
}

// Splitter cuts a script into statements, as sqltext.Split does.
type Splitter func(script, engine string) ([]sqltext.Statement, error)

// Script checks SQL that is one statement or more.
func (c Checker) Script(n *decode.Node, sql string, engines []string, split Splitter) {
	c.sql(n, sql, engines, func(engine string) error {
		statements, err := split(sql, engine)
		if err == nil && len(statements) == 0 {
			return &sqltext.Error{Message: "there is no statement to run"}
		}
		return err
	})
}

// sql tries SQL and its macros. Where the engine is not yet known, it is enough that one engine could read it.
func (c Checker) sql(n *decode.Node, text string, engines []string, read func(engine string) error) {
	c.Template(n, text, func(string) (string, error) {
		var first error
		for _, engine := range engines {
			_, macroErr := c.Macros.SQL(text, engine, func(string) string { return "''" })
			err := errors.Join(macroErr, read(engine))
			if err == nil {
				return text, nil
			}
			if first == nil {
				first = err
			}
		}
		return "", first
	})
}

// Inline is for a mapping that has its script under run, or in a file. It reads the file into run, so that the script
// is stored with the definitions.
func (c Checker) Inline(n *decode.Node, run, file *string) {
	if !n.Has("file") || n.Has("run") {
		return
	}
	if name, ok := localPath(n.Get("file")); ok {
		*file = name
		*run, _ = c.files.text(name, n.Get("file"))
	}
}

// Files lists, in order, the files of the project that a path or a pattern names.
func (c Checker) Files(n *decode.Node) []string { return c.files.included(n) }

// File reads a file that a node names, so that it is stored with the definitions. It returns the file's whole text as a
// node, which is faulty if the file cannot be read.
func (c Checker) File(n *decode.Node) *decode.Node {
	name, ok := localPath(n)
	var text string
	if ok {
		text, ok = c.files.text(name, n)
	}
	if !ok {
		return decode.Text(n, "").Excuse()
	}
	return c.files.report.File(name, text)
}

// ScriptNode returns the place of a script that Inline has seen, which may be a whole file. It is faulty if there is
// no script.
func (c Checker) ScriptNode(n *decode.Node, run, file string) *decode.Node {
	switch {
	case !n.IsMapping() || n.Has("run"):
		return n.Get("run")
	case !n.Has("file") || n.Get("file").Faulty():
		return decode.Text(n, "").Excuse()
	}
	return c.files.report.File(file, run)
}

// IsHeard tells whether any channel takes a kind of alert. All environments but one may be silent, as a developer's
// often is.
func (c Checker) IsHeard(kind AlertKind) bool {
	takes := func(channel Channel) bool { return channel.Takes(kind) }
	return c.root.Get("alerts").Faulty() || slices.ContainsFunc(c.channels, takes)
}

// Charge counts text that the resolved project will hold, or that is about to be worked on. It is false once the
// project is too large, and costly checks should then be left out.
func (c Checker) Charge(n *decode.Node, bytes int) bool { return c.budget.charge(n, bytes) }

// budget bounds the text of a project's steps, which tasks, files and for_each can multiply.
type budget struct {
	report *decode.Report
	spent  int
}

func (b *budget) charge(n *decode.Node, bytes int) bool {
	b.spent += bytes
	if b.spent > maxProjectBytes && !b.report.TooLarge() {
		b.report.SetTooLarge()
		b.report.Add(n.Position, "with tasks and files copied into them, a project's steps may have at most %d MB",
			maxProjectBytes>>20)
	}
	return !b.report.TooLarge()
}

// RefuseMacros is for text that is used as it is written. what names it in the message.
func RefuseMacros(n *decode.Node, what, text string) {
	if strings.Contains(text, "{{") {
		n.Refuse("%s cannot hold macros", what)
	}
	refuseReferences(n, text)
}

// refuseReferences is for a place where ${env:NAME} or ${secret:NAME} would be taken as plain text.
func refuseReferences(n *decode.Node, text string) {
	if match := referencePattern.FindStringIndex(text); match != nil {
		n.FaultAt(match[0], "%s works only in connections, channels and a shell step's env", text[match[0]:match[1]])
	}
}
