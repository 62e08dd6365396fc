package sql

import (
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
)

// SQL runs statements in one transaction.
type SQL struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Run holds the statements. Once resolved, it holds File's text.
	Run string `json:"run,omitempty" yaml:"oneof"`
	// File holds the statements, in place of Run.
	File string `json:"file,omitempty" yaml:"oneof" form:"script"`
	// Undo runs before the finished step is redone, and when it is rolled back.
	Undo string `json:"undo,omitempty"`
	// Repeatable says that doing the step twice is harmless, so that it may be redone with no undo.
	Repeatable bool `json:"repeatable,omitempty"`
	// Transaction, when false, commits each statement by itself, as VACUUM needs. Default: true.
	Transaction *bool `json:"transaction,omitempty"`
}

// Kind registers the step.
var Kind = steps.Kind{Definition: new(SQL), Run: Run, RollBack: Run, Redo: Run}

// Kind implements spec.Definition.
func (*SQL) Kind() spec.Kind { return "sql" }

// Resolve implements spec.Resolver.
func (s *SQL) Resolve(c spec.Checker, n *decode.Node) { c.Inline(n, &s.Run, &s.File) }

// Check implements spec.Definition.
func (s *SQL) Check(c spec.Checker, n *decode.Node) {
	engines := c.Database(n.Get("connection"), s.Connection)
	split := sqltext.Split
	if s.Traits().Transactional {
		split = sqltext.SplitTransaction
	}
	c.Script(c.ScriptNode(n, s.Run, s.File), s.Run, engines, split)
	if s.Undo != "" {
		c.Script(n.Get("undo"), s.Undo, engines, split)
	}
}

// Traits implements spec.Definition.
func (s *SQL) Traits() spec.Traits {
	return spec.Traits{
		Transactional: s.Transaction == nil || *s.Transaction,
		Undoable:      s.Undo != "",
		Repeatable:    s.Repeatable,
		CountsRows:    true,
		CanBeTried:    s.Transaction == nil || *s.Transaction,
		IfChangesHeld: "make it an update step, which works on held rows",
	}
}

// Uses implements spec.Definition.
func (s *SQL) Uses() spec.Uses {
	return spec.Uses{Tables: []spec.TableUse{
		{Connection: s.Connection, SQL: s.Run, Script: true},
		{Connection: s.Connection, SQL: s.Undo, Script: true, Listing: spec.Unlisted},
	}}
}

// Script implements spec.Scripted.
func (s *SQL) Script() (connection, run, undo string) { return s.Connection, s.Run, s.Undo }
