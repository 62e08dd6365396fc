package catalogue

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
)

// action leaves out shell and call, whose tables the definitions do not show.
func (s *survey) action() {
	switch a := s.step.Action; {
	case a.Load != nil:
		s.load(a.Load)
	case a.Update != nil:
		s.update(a.Update)
	case a.Match != nil:
		s.match(a.Match)
	case a.Audit != nil:
		s.audit(a.Audit)
	case a.SQL != nil:
		s.script(a.SQL.Connection, a.SQL.Run)
	case a.Notify != nil:
		s.query(a.Notify.Connection, a.Notify.Query, "sends the result of a query")
	case a.Export != nil:
		from, detail := a.Export.From, "writes "+a.Export.To.File
		s.reads(from.Connection, from.Table, detail)
		s.query(from.Connection, from.Query+"\n"+from.Where, detail)
	}
}

// labelled is empty if the value is.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + strings.TrimSpace(value)
}

func (s *survey) load(load *spec.Load) {
	from, to := load.From, load.To
	details := []string{
		labelled("mode", string(load.Mode)), labelled("by the key", strings.Join(load.Key, ", ")), labelled("from the file", from.File),
		labelled("within", to.Where), labelled("takes rows where", from.Where), labelled("keeps rows where", load.Filter),
	}
	if load.Incremental != nil {
		details = append(details, "takes what is new by "+load.Incremental.Column)
	}
	for _, rule := range load.Rules {
		details = append(details, "rejects rows unless "+rule)
	}
	target, origin := s.writes(to.Connection, to.Table, details...), cmp.Or(from.Connection, to.Connection)
	source := s.reads(origin, from.Table)
	s.query(origin, from.Query+"\n"+from.Where)
	for _, written := range load.Columns {
		var parts []string
		if !written.Computed() {
			parts = append(parts, "from "+cmp.Or(written.From, written.Name))
			source.column(cmp.Or(written.From, written.Name))
		}
		parts = append(parts, labelled("written as", written.Format), labelled("maps", strings.Join(slices.Sorted(maps.Keys(written.Map)), ", ")), labelled("computed as", written.Expr))
		if written.Default != nil {
			parts = append(parts, "default "+string(*written.Default))
		}
		if lookup := written.Lookup; lookup != nil {
			parts = append(parts, "looked up in "+lookup.Table+", from "+lookup.Key+" to "+lookup.Value)
			dictionary := s.reads(cmp.Or(lookup.Connection, to.Connection), lookup.Table, "looks up "+written.Name)
			dictionary.column(lookup.Key)
			dictionary.column(lookup.Value)
		}
		column := target.column(written.Name)
		column.Type, column.Required = cmp.Or(column.Type, written.Type), column.Required || written.Required
		column.Rules = append(column.Rules, s.rule(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")))
	}
	if load.Summary != nil {
		summary := s.writes(to.Connection, load.Summary.To.Table, "summarises "+to.Table+" by "+strings.Join(load.Summary.By, ", "))
		for _, name := range load.Summary.By {
			summary.column(name)
		}
		for _, name := range slices.Sorted(maps.Keys(load.Summary.Values)) {
			column := summary.column(name)
			column.Rules = append(column.Rules, s.rule("computed as "+load.Summary.Values[name]))
		}
	}
}

func (s *survey) update(update *spec.Update) {
	to := update.To
	for _, rule := range update.Rules {
		table := s.writes(to.Connection, rule.Table, labelled("within", to.Where),
			strings.TrimSpace(rule.Name+" sets "+strings.Join(rule.Columns(), ", ")+" "+labelled("where", rule.Where)))
		s.query(to.Connection, rule.Where+"\n"+to.Where)
		for _, name := range rule.Columns() {
			value, column := "null", table.column(name)
			if set := rule.Set[name]; set != nil {
				value = string(*set)
			}
			column.Rules = append(column.Rules, s.rule(strings.TrimSpace("set to "+value+" "+labelled("where", rule.Where))))
			s.query(to.Connection, value)
		}
	}
}

func (s *survey) match(match *spec.Match) {
	var details []string
	for _, pair := range match.On {
		details = append(details, strings.TrimSpace("matches "+pair.From+" with "+cmp.Or(pair.Against, pair.From)+" "+labelled("as", pair.Normalise)))
	}
	results := s.writes(match.To.Connection, match.To.Table, details...)
	for i, side := range match.Sides() {
		table := s.reads(side.Connection, side.Table, details...)
		s.query(side.Connection, side.Query+"\n"+side.Where, details...)
		names := slices.Concat(side.ID, side.Fields)
		for _, name := range names {
			prefix := ""
			if match.Against != nil {
				prefix = cmp.Or(side.Name, []string{"source", "list"}[i]) + "_"
			}
			column := results.column(prefix + name)
			column.Rules = append(column.Rules, s.rule("from "+name+" of "+cmp.Or(side.Table, "a query")))
		}
		for _, pair := range slices.Concat(match.On, match.Compare) {
			if i > 0 && pair.Against != "" {
				pair.From = pair.Against
			}
			names = append(names, pair.From)
		}
		for _, name := range names {
			table.column(name)
		}
	}
}

func (s *survey) audit(audit *spec.Audit) {
	s.reads(audit.Connection, audit.Table)
	if audit.OfLoad {
		s.reads(audit.Connection, audit.Table, "audits the rows that "+s.step.Needs[0]+" wrote")
	}
	for _, check := range audit.Checks {
		s.checkParams = check.With
		detail, sql := "check "+check.Name, check.Rows
		switch {
		case check.Reconcile != nil:
			for _, side := range []spec.Side{check.Reconcile.Left, check.Reconcile.Right} {
				s.query(cmp.Or(side.Connection, audit.Connection), side.SQL, detail)
			}
			continue
		case check.Call != nil || check.Shell != nil:
			continue
		case check.Metric != nil:
			sql = check.Metric.SQL
		}
		s.query(audit.Connection, sql+"\n"+check.Where, detail)
		if sql != "" {
			continue
		}
		table := s.reads(audit.Connection, cmp.Or(check.Table, audit.Table), detail)
		for _, name := range check.Columns() {
			column := table.column(name)
			column.Checks = append(column.Checks, s.rule(check.Kind()))
		}
		if other := cmp.Or(check.Relationships, check.Codes); other != nil {
			s.reads(audit.Connection, other.To, detail).column(other.Field)
		}
	}
	s.checkParams = nil
	for _, report := range audit.Reports {
		s.reads(audit.Connection, cmp.Or(report.Table, audit.Table), "report "+report.Name)
	}
}

// query notes the tables that some SQL reads.
func (s *survey) query(connection, sql string, details ...string) {
	for _, found := range sqltext.Mentions(sql, s.engine(connection)) {
		s.reads(connection, found.Table, details...)
	}
}

func (s *survey) script(connection, sql string) {
	for _, found := range sqltext.Mentions(sql, s.engine(connection)) {
		table := s.touch(Name{connection, found.Table}, found.Verb != "", found.Statement, []string{found.Verb})
		for _, written := range found.Columns {
			column := table.column(written.Name)
			column.Type = cmp.Or(column.Type, written.Type)
		}
	}
}

// engine is empty where only a run can tell.
func (s *survey) engine(connection string) string {
	engine, _ := spec.Engine(s.project.Connections[connection])
	return engine
}
