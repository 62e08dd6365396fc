package spec

import (
	"cmp"
	"slices"
)

// Action is what a step or task does. Exactly one field is set.
type Action struct {
	// SQL runs statements in one transaction.
	SQL *SQL `json:"sql,omitempty"`
	// Shell runs a command in the project folder.
	Shell *Shell `json:"shell,omitempty"`
	// Call calls a stored procedure or function.
	Call *Call `json:"call,omitempty"`
	// Load copies the rows of a file, a table or a query into a table.
	Load *Load `json:"load,omitempty"`
	// Update mends the rows of tables by rules.
	Update *Update `json:"update,omitempty"`
	// Match compares a source with a list, or merges several sources.
	Match *Match `json:"match,omitempty"`
	// Export writes a table or query to files.
	Export *Export `json:"export,omitempty"`
	// Transfer copies, archives or deletes files.
	Transfer *Transfer `json:"transfer,omitempty"`
	// Audit checks data and holds it at a gate.
	Audit *Audit `json:"audit,omitempty"`
	// Notify sends a message, or the result of a query.
	Notify *Notify `json:"notify,omitempty"`
}

// Kind names an action by its YAML key.
type Kind string

// The kinds of action.
const (
	KindSQL      Kind = "sql"
	KindShell    Kind = "shell"
	KindCall     Kind = "call"
	KindLoad     Kind = "load"
	KindUpdate   Kind = "update"
	KindMatch    Kind = "match"
	KindExport   Kind = "export"
	KindTransfer Kind = "transfer"
	KindAudit    Kind = "audit"
	KindNotify   Kind = "notify"
)

// Kind tells which field is set.
func (a Action) Kind() Kind {
	switch {
	case a.SQL != nil:
		return KindSQL
	case a.Shell != nil:
		return KindShell
	case a.Load != nil:
		return KindLoad
	case a.Update != nil:
		return KindUpdate
	case a.Match != nil:
		return KindMatch
	case a.Export != nil:
		return KindExport
	case a.Transfer != nil:
		return KindTransfer
	case a.Audit != nil:
		return KindAudit
	case a.Call != nil:
		return KindCall
	case a.Notify != nil:
		return KindNotify
	}
	return ""
}

// Transactional reports whether an interrupted attempt can safely start again: it writes nothing, commits with a
// receipt, or replaces its own files.
func (a Action) Transactional() bool {
	if a.SQL != nil {
		return a.SQL.Transaction == nil || *a.SQL.Transaction
	}
	return a.Shell == nil && a.Call == nil
}

// Connections names the connections that the action uses, each once.
func (a Action) Connections() []string {
	names := slices.DeleteFunc(a.connections(), func(name string) bool { return name == "" })
	slices.Sort(names)
	return slices.Compact(names)
}

func (a Action) connections() []string {
	switch {
	case a.SQL != nil:
		return []string{a.SQL.Connection}
	case a.Call != nil:
		return []string{a.Call.Connection}
	case a.Notify != nil:
		return []string{a.Notify.Connection}
	case a.Audit != nil:
		return a.Audit.Connections()
	case a.Update != nil:
		return []string{a.Update.To.Connection}
	case a.Match != nil:
		return a.Match.connections()
	case a.Export != nil:
		return []string{a.Export.From.Connection, a.Export.To.Connection}
	case a.Transfer != nil:
		return a.Transfer.connections()
	case a.Load != nil:
		return append(a.Load.LookupConnections(), a.Load.To.Connection, a.Load.From.Connection)
	}
	return nil
}

// Undoable reports whether a rollback can pass over the action: it changes nothing, or can be taken back.
func (a Action) Undoable() bool {
	switch {
	case a.SQL != nil:
		return a.SQL.Undo != ""
	case a.Shell != nil:
		return a.Shell.Undo != ""
	case a.Call != nil:
		return a.Call.Undo != ""
	case a.Update != nil:
		return a.Update.Undo != ""
	}
	return true
}

// AsLoad gives the action if it is a load, and for a match the load that publishes its results. Otherwise it is nil.
func (a Action) AsLoad() *Load {
	if a.Match == nil {
		return a.Load
	}
	to := Target{Connection: a.Match.To.Connection, Table: a.Match.To.Table}
	if a.Match.Merges() {
		return &Load{To: to, Mode: Replace, Hold: a.Match.Hold}
	}
	return &Load{To: to, Mode: Append, AllowEmpty: true, Hold: a.Match.Hold}
}

// SQL is a script for one connection.
type SQL struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Run holds the statements. Once resolved, it holds File's text.
	Run string `json:"run,omitempty"`
	// File holds the statements, in place of Run.
	File string `json:"file,omitempty"`
	// Undo runs before the finished step is redone, and when it is rolled back.
	Undo string `json:"undo,omitempty"`
	// Repeatable says that doing the step twice is harmless, so that it may be redone with no undo.
	Repeatable bool `json:"repeatable,omitempty"`
	// Transaction, when false, commits each statement by itself, as VACUUM needs. Default: true.
	Transaction *bool `json:"transaction,omitempty"`
}

// Shell is a script for sh. In YAML it may be just the command.
type Shell struct {
	// Run is the command. Once resolved, it holds File's text.
	Run string `json:"run,omitempty"`
	// File is a script, in place of Run.
	File string `json:"file,omitempty"`
	// Env adds variables. Values may hold macros, ${env:NAME} and ${secret:NAME}.
	Env map[string]Scalar `json:"env,omitempty"`
	// ReadsTables, when false, says that the command reads no table, so that it may run while rows are held.
	// Default: true.
	ReadsTables *bool `json:"reads_tables,omitempty"`
	// Undo runs before the finished step is redone, and when it is rolled back.
	Undo string `json:"undo,omitempty"`
}

// Call is a call of a stored procedure or function.
type Call struct {
	// Connection names the database. In a check, the default is the audit's.
	Connection string `json:"connection,omitempty"`
	// Procedure is the name of a stored procedure.
	Procedure string `json:"procedure,omitempty"`
	// Function is the name of a function, in place of a procedure.
	Function string `json:"function,omitempty"`
	// Args are the values of its inputs, in order. They may hold macros, or be null.
	Args []*Scalar `json:"args,omitempty"`
	// Undo is SQL that runs before the finished step is redone, and when it is rolled back.
	Undo string `json:"undo,omitempty"`
	// Repeatable says that doing the step twice is harmless, so that it may be redone with no undo.
	Repeatable bool `json:"repeatable,omitempty"`
}

// Routine is the name of the procedure or function.
func (c *Call) Routine() string { return cmp.Or(c.Procedure, c.Function) }

// Notify is a message to send. In YAML it may be just the text.
type Notify struct {
	// Message is the text.
	Message string `json:"message,omitempty"`
	// Subject is one line. Default: the project, run and step.
	Subject string `json:"subject,omitempty"`
	// Connection names the database of the query.
	Connection string `json:"connection,omitempty"`
	// Query is read-only SQL whose result follows the message.
	Query string `json:"query,omitempty"`
	// Limit is the most rows that are shown. Default: 50.
	Limit int `json:"limit,omitempty"`
	// SkipEmpty sends nothing if the query finds no rows.
	SkipEmpty bool `json:"skip_empty,omitempty"`
	// To lists the channels. Default: those of the project's alerts that take notify.
	To []Channel `json:"to,omitempty"`
}

// Channels lists where the message goes, in a project with these alerts.
func (n *Notify) Channels(alerts []Channel) []Channel {
	if len(n.To) > 0 {
		return n.To
	}
	return slices.DeleteFunc(slices.Clone(alerts), func(channel Channel) bool { return !channel.Takes(AlertNotify) })
}
