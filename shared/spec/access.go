package spec

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/sqltext"
)

// Table is a table of a database. An empty Name stands for any table there, and an empty Database for any database.
type Table struct {
	// Database is the URL of a connection, since two connections may have the same one.
	Database, Name string
}

func (t Table) overlaps(other Table) bool {
	either := func(a, b string) bool { return a == "" || b == "" || a == b }
	return either(t.Database, other.Database) && either(t.Name, other.Name)
}

// Tables is a few of them.
type Tables []Table

// Shared returns one of the tables that other has too.
func (t Tables) Shared(other Tables) (Table, bool) {
	for _, table := range t {
		if slices.ContainsFunc(other, table.overlaps) {
			return table, true
		}
	}
	return Table{}, false
}

// Named leaves out those that stand for any table. The result may share t's memory.
func (t Tables) Named() Tables {
	isAny := func(table Table) bool { return table.Name == "" }
	if !slices.ContainsFunc(t, isAny) {
		return slices.Clip(t)
	}
	return slices.DeleteFunc(slices.Clone(t), isAny)
}

// Overlap reports whether Shared finds one.
func (t Tables) Overlap(other Tables) bool {
	_, found := t.Shared(other)
	return found
}

// Access is a step's uses, as tables that compare with those of the other steps of its group.
type Access struct {
	Reads, Writes Tables
	// Unseen adds what the step may read by way of a view or a function: all of a database in which it reads a name
	// that the group does not fill.
	Unseen Tables
	// An audit vouches for the tables that it names, and for those that a check with no table finds in its SQL.
	audited, implied Tables
}

// sampleMacros gives some steps of a group the macros of one cycle that stands for all.
func (p *Project) sampleMacros(group string, steps []*Step) (all []calendar.Macros) {
	cycles, _ := p.Calendar(group) // the group has been checked
	cycle, params := cycles.At(sampleTime), sampleParams(p.Groups[group].Params)
	for name, param := range p.Groups[group].Params {
		if param.Default != nil {
			params[name], _ = calendar.NewValue(param.Type, string(*param.Default)) // so has the default
		}
	}
	for _, step := range steps {
		macros, _ := p.inScopes(step, stepMacros(cycles, cycle, group, step, params)) // without them, names stay as written
		all = append(all, macros)
	}
	return all
}

// Accesses gives that of each step of a group, in order. It is the same for every cycle and run.
func (p *Project) Accesses(group string) []Access {
	accesses, filled := p.accessesAsWritten(group, p.Groups[group].Steps)
	for i := range accesses {
		a := &accesses[i]
		for _, tables := range []Tables{a.Reads, a.Writes, a.audited, a.implied} {
			for j := range tables {
				tables[j], _ = filled.find(tables[j])
			}
		}
		for _, table := range a.Reads {
			if _, known := filled.find(table); !known {
				a.Unseen = append(a.Unseen, Table{Database: table.Database})
			}
		}
	}
	return accesses
}

// accessesAsWritten keeps each table's name as its step has it.
func (p *Project) accessesAsWritten(group string, steps []*Step) ([]Access, filledTables) {
	macros := p.sampleMacros(group, steps)
	accesses, filled := make([]Access, len(steps)), filledTables{}
	for i, step := range steps {
		for _, use := range p.Uses(step, macros[i]) {
			p.note(&accesses[i], use, filled)
		}
	}
	return accesses, filled
}

func (p *Project) note(a *Access, use Use, filled filledTables) {
	database := p.Connections[use.Connection]
	if use.SQL == "" {
		table := Table{database, sqltext.Folded(use.Table)}
		switch {
		case use.View:
			a.Writes = append(a.Writes, table)
		case use.Writes:
			a.Writes = append(a.Writes, table)
			filled.add(table)
		case use.Audited:
			a.Reads, a.audited = append(a.Reads, table), append(a.audited, table)
		default:
			a.Reads = append(a.Reads, table)
		}
		return
	}
	mentions := sqltext.Mentions(use.SQL, p.EngineOf(use.Connection))
	if use.Script && len(mentions) == 0 {
		// It may call a routine.
		a.Unseen, a.Writes = append(a.Unseen, Table{Database: database}), append(a.Writes, Table{Database: database})
	}
	for _, mention := range mentions {
		table := Table{database, sqltext.Folded(mention.Table)}
		switch {
		case mention.Verb == sqltext.Creates:
			// It may be a view, so it does not count as filled.
			a.Writes = append(a.Writes, table)
		case mention.Verb != "":
			a.Writes = append(a.Writes, table)
			filled.add(table)
		case use.Audited:
			a.Reads, a.implied = append(a.Reads, table), append(a.implied, table)
		default:
			a.Reads = append(a.Reads, table)
		}
	}
}

// filledTables lists the tables that a group puts rows in, by their names without a schema.
type filledTables map[Table]Tables

func (t Table) bare() Table { return Table{t.Database, t.Name[strings.LastIndexByte(t.Name, '.')+1:]} }

func (f filledTables) add(table Table) {
	if table.Name != "" && !slices.Contains(f[table.bare()], table) {
		f[table.bare()] = append(f[table.bare()], table)
	}
}

// find takes calls and public.calls for one table, unless the group fills both.
func (f filledTables) find(table Table) (Table, bool) {
	alike := f[table.bare()]
	if slices.Contains(alike, table) {
		return table, true
	}
	for _, other := range alike {
		if table == table.bare() || other == other.bare() {
			return other, true
		}
	}
	return table, false
}
