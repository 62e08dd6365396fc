package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/sqltext"
)

// Use is a table that a step names, or a piece of its SQL, with the macros expanded. With neither, it stands for any
// table of the connection; with no connection either, for any table at all.
type Use struct {
	Connection, Table, SQL string
	// Writes is set if the step changes Table.
	Writes bool
	// Audited is set if the step is an audit, and this is what it vouches for rather than refers to.
	Audited bool
}

// Uses is the one account of what a step reads and writes. Holding, waiting and refusing all derive from it.
func (p *Project) Uses(step *Step, macros calendar.Macros) []Use {
	u := &uses{project: p, macros: macros}
	switch {
	case step.Load != nil:
		u.load(step.Load)
	case step.Match != nil:
		for _, side := range step.Match.Sides() {
			u.reads(side.Connection, side.Table, side.Query, side.Where)
		}
		u.add(Use{Connection: step.Match.To.Connection, Table: step.Match.To.Table, Writes: true})
	case step.Update != nil:
		u.update(step.Update)
	case step.SQL != nil:
		u.reads(step.SQL.Connection, "", step.SQL.Run, step.SQL.Undo)
	case step.Export != nil:
		from := step.Export.From
		u.reads(from.Connection, from.Table, from.Query, from.Where)
	case step.Notify != nil:
		u.reads(step.Notify.Connection, "", step.Notify.Query)
	case step.Audit != nil:
		u.audit(step.Audit)
	case step.Transfer != nil:
	case step.Call != nil:
		u.all = []Use{{Connection: step.Call.Connection}, {Connection: step.Call.Connection, Writes: true}}
	case step.Shell != nil && !step.Shell.MayReadTables():
		u.all = []Use{{Writes: true}}
	default:
		u.all = []Use{{}, {Writes: true}}
	}
	return u.all
}

// MayReadTables is true unless the definition says otherwise, since Weir cannot tell what a command does.
func (s *Shell) MayReadTables() bool { return s.ReadsTables == nil || *s.ReadsTables }

// uses gathers those of one step.
type uses struct {
	project *Project
	macros  calendar.Macros
	all     []Use
}

// add leaves a text as it is written if its macros do not expand. The step itself will report that.
func (u *uses) add(use Use) {
	if use.Table == "" && use.SQL == "" {
		return
	}
	if table, err := u.macros.Text(use.Table); err == nil {
		use.Table = table
	}
	if sql, err := u.macros.SQL(use.SQL, u.project.engineOf(use.Connection), func(string) string { return "''" }); err == nil {
		use.SQL = sql
	}
	u.all = append(u.all, use)
}

func (u *uses) reads(connection, table string, sql ...string) {
	u.add(Use{Connection: connection, Table: table})
	for _, piece := range sql {
		u.add(Use{Connection: connection, SQL: piece})
	}
}

func (u *uses) load(load *Load) {
	from, to := load.From, load.To
	u.reads(from.Connection, from.Table, from.Query, from.Where)
	for _, column := range load.Columns {
		if lookup := column.Lookup; lookup != nil {
			u.reads(cmp.Or(lookup.Connection, to.Connection), lookup.Table, lookup.Where)
		}
	}
	u.add(Use{Connection: to.Connection, Table: to.Table, Writes: true})
	if load.Summary != nil {
		u.add(Use{Connection: to.Connection, Table: load.Summary.To.Table, Writes: true})
	}
}

func (u *uses) update(update *Update) {
	connection := update.To.Connection
	u.reads(connection, "", update.To.Where, update.Undo)
	for _, rule := range update.Rules {
		u.reads(connection, rule.Table, rule.Where)
		u.add(Use{Connection: connection, Table: rule.Table, Writes: true})
		for _, column := range rule.Columns() {
			if value := rule.Set[column]; value != nil {
				u.reads(connection, "", string(*value))
			}
		}
	}
}

func (u *uses) audit(audit *Audit) {
	own := audit.Connection
	subject := func(table, where string) {
		u.add(Use{Connection: own, Table: table, Audited: true})
		u.reads(own, "", where)
	}
	subject(audit.Table, audit.Where)
	for _, report := range audit.Reports {
		subject(report.Table, report.Where)
	}
	ofStep := u.macros
	for _, check := range audit.Checks {
		if check.Enabled != nil && !*check.Enabled {
			continue
		}
		u.macros, _ = u.project.CheckMacros(check, ofStep) // a fault leaves the macros of the step
		subject(check.Table, check.Where)
		// A check that has no table vouches for whatever its SQL reads.
		query := func(connection, sql string) {
			u.add(Use{Connection: cmp.Or(connection, own), SQL: sql, Audited: check.Table == "" && audit.Table == ""})
		}
		switch related := cmp.Or(check.Relationships, check.Codes); {
		case related != nil:
			u.reads(own, related.To)
		case check.Metric != nil:
			query(own, check.Metric.SQL)
			u.reads(own, "", check.Metric.Value.String())
		case check.Reconcile != nil:
			query(check.Reconcile.Left.Connection, check.Reconcile.Left.SQL)
			query(check.Reconcile.Right.Connection, check.Reconcile.Right.SQL)
		case check.Call != nil:
			u.all = append(u.all, Use{Connection: cmp.Or(check.Call.Connection, own)})
		case check.Shell != nil && check.Shell.MayReadTables():
			u.all = append(u.all, Use{})
		default:
			query(own, check.Rows)
		}
	}
}

// engineOf takes a connection whose engine only a run can tell for PostgreSQL, whose SQL is nearest to the standard.
func (p *Project) engineOf(connection string) string {
	engine, _ := Engine(p.Connections[connection])
	return cmp.Or(engine, sqltext.Postgres)
}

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

// Named leaves out those that stand for any table.
func (t Tables) Named() Tables {
	return slices.DeleteFunc(slices.Clone(t), func(table Table) bool { return table.Name == "" })
}

// Overlap reports whether Shared finds one.
func (t Tables) Overlap(other Tables) bool {
	_, found := t.Shared(other)
	return found
}

// Access is a step's uses, as tables that compare with those of the other steps of its group.
type Access struct {
	Reads, Writes Tables
	// Unseen adds what the step may read by way of a view or a function: all of a database in which it reads a name that
	// the group does not fill.
	Unseen Tables
	// An audit vouches for the tables that it names, and for those that a check with no table finds in its SQL.
	audited, implied Tables
}

// sampleMacros gives each step of a group the macros of one cycle that stands for all.
func (p *Project) sampleMacros(group string) (all []calendar.Macros) {
	cycles, _ := p.Calendar(group) // the group has been checked
	cycle, params := cycles.At(sampleTime), sampleParams(p.Groups[group].Params)
	for name, param := range p.Groups[group].Params {
		if param.Default != nil {
			params[name], _ = calendar.NewValue(param.Type, string(*param.Default)) // so has the default
		}
	}
	for _, step := range p.Groups[group].Steps {
		macros, _ := p.inScopes(step, stepMacros(cycles, cycle, group, step, params)) // without them, names stay as written
		all = append(all, macros)
	}
	return all
}

// Accesses gives that of each step of a group, in order. It is the same for every cycle and run.
func (p *Project) Accesses(group string) []Access {
	steps, macros := p.Groups[group].Steps, p.sampleMacros(group)
	accesses, filled := make([]Access, len(steps)), filledTables{}
	for i, step := range steps {
		for _, use := range p.Uses(step, macros[i]) {
			p.note(&accesses[i], use, step.SQL != nil, filled)
		}
	}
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

func (p *Project) note(a *Access, use Use, script bool, filled filledTables) {
	database := p.Connections[use.Connection]
	if use.SQL == "" {
		table := Table{database, sqltext.Folded(use.Table)}
		switch {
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
	mentions := sqltext.Mentions(use.SQL, p.engineOf(use.Connection))
	if script && len(mentions) == 0 {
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
