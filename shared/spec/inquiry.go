package spec

import (
	"context"
	"slices"
)

// Databases answers for the steps that only a database can name: those of a for_each over a query, or of its tables.
type Databases interface {
	// Rows runs a read-only query. It need not return more than one row beyond MaxForEach.
	Rows(ctx context.Context, project *Project, connection, sql string) (columns []string, rows [][]*string, err error)
	// Tables lists a connection's tables and views. It gives the key and the columns only of those that are wanted.
	Tables(ctx context.Context, project *Project, connection string, wanted func(SourceTable) bool) ([]SourceTable, error)
}

// SourceTable is a table or view of a database.
type SourceTable struct {
	// Name is as a user would write it, with its schema unless that is the default one.
	Name string
	// View is also set for a virtual table and its parts, which hold no rows of their own either.
	View bool
	// Ancestors are the tables that it inherits from.
	Ancestors []string
	// Columns is empty if they were not wanted, or cannot be read.
	Key, Columns []string
}

// inquiry asks the databases during one parse. The zero value asks nothing.
type inquiry struct {
	ctx       context.Context
	databases Databases
	// before is the version that the parsed one is to replace, if there is one.
	before *Project
	// answers holds the rows of each query, by connection and SQL.
	answers map[[2]string]*repetition
	// needed is set once a step has had something to ask.
	needed bool
}

// Tables is Databases.Tables. asked is false if this parse connects to nothing.
func (c Checker) Tables(connection string, wanted func(SourceTable) bool) (tables []SourceTable, asked bool, err error) {
	c.inquiry.needed = true
	if c.inquiry.databases == nil {
		return nil, false, nil
	}
	tables, err = c.inquiry.databases.Tables(c.inquiry.ctx, c.project, connection, wanted)
	return tables, true, err
}

// SameDatabase tells whether two connections are one, or have one URL.
func (c Checker) SameDatabase(a, b string) bool {
	url, known := c.project.Connections[a]
	return known && url == c.project.Connections[b]
}

// Before gives the definition that the step had in the version which is being replaced, or nil.
func (c Checker) Before() Definition {
	before := c.inquiry.before
	if before == nil || before.Groups[c.Macros.Group] == nil {
		return nil
	}
	steps := before.Groups[c.Macros.Group].Steps
	if at := slices.IndexFunc(steps, func(step *Step) bool { return step.Name == c.Macros.Step }); at >= 0 {
		return steps[at].Definition
	}
	return nil
}

// ListsTables tells whether some of the group's steps stand for the tables that a database had when it was parsed.
func (g *Group) ListsTables() bool {
	return slices.ContainsFunc(g.Steps, func(step *Step) bool { return step.Traits().ListsTables })
}
