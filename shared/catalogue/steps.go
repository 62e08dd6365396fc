package catalogue

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
)

// addStep lists what the step's definition says of its tables.
func (c *Catalogue) addStep(group string, step *spec.Step) *stepTables {
	s := &stepTables{Catalogue: c, group: group, step: step}
	if step.Audit != nil {
		s.addAudit(step.Audit)
		return s
	}
	uses := step.Uses().Tables
	for _, use := range uses {
		if query := slices.IndexFunc(uses, func(u spec.TableUse) bool { return u.SQL != "" }); use.View && query >= 0 {
			use.From, use.TakesAll = []spec.RowSource{{Connection: uses[query].Connection, Query: uses[query].SQL}}, true
		}
		s.add(use)
	}
	return s
}

func (s *stepTables) add(use spec.TableUse) {
	switch {
	case use.Listing == spec.Unlisted:
		return
	case use.Script:
		s.addScript(use.Connection, use.SQL)
		return
	}
	table := s.touch(Name{use.Connection, use.Table}, use.Writes, 0, use.Details)
	table.Description, table.View = cmp.Or(table.Description, use.Description), table.View || use.View
	if use.Writes {
		var queries []string
		for _, source := range use.From {
			queries = append(queries, source.Query)
		}
		s.addFill(table, use, strings.TrimSpace(strings.Join(queries, "\n\n")))
	}
	if use.Columns != nil {
		for _, mentioned := range use.Columns() {
			column := table.column(mentioned.Name)
			column.Type = cmp.Or(column.Type, mentioned.Type)
			column.Description = cmp.Or(column.Description, mentioned.Description)
			column.Required = column.Required || mentioned.Required
			if mentioned.Rule != "" {
				column.Rules = append(column.Rules, s.rule(mentioned.Rule))
			}
		}
	}
	s.addQuery(use.Connection, use.SQL, use.Details...)
	if use.Listing != spec.OnlyTableListed {
		s.addQuery(use.Connection, use.Where, use.Details...)
	}
}

// addAudit goes check by check, and not by the audit's Uses, so as to name each check, even one that is disabled.
func (s *stepTables) addAudit(audit *spec.Audit) {
	s.reads(audit.Connection, audit.Table)
	if audit.OfLoad {
		s.reads(audit.Connection, audit.Table, "audits the rows that "+s.step.Needs[0]+" wrote")
	}
	for _, check := range audit.Checks {
		s.checkParams = check.With
		s.addCheck(audit, check)
	}
	s.checkParams = nil
	for _, report := range audit.Reports {
		s.reads(audit.Connection, cmp.Or(report.Table, audit.Table), "report "+report.Name)
	}
}

func (s *stepTables) addCheck(audit *spec.Audit, check spec.Check) {
	detail, uses := "check "+check.Name, check.Uses().Tables
	var disabled string
	if check.Enabled != nil && !*check.Enabled || !*s.step.Enabled {
		disabled = " (disabled)"
	}
	if check.ReadsTable() {
		s.addQuery(audit.Connection, check.Where, detail)
		table := s.reads(audit.Connection, cmp.Or(check.Table, audit.Table), detail)
		for _, name := range check.Columns() {
			column := table.column(name)
			column.Checks = append(column.Checks, s.rule(check.Kind()+disabled))
		}
	} else if len(uses) == 1 && uses[0].SQL != "" {
		// The check's where is taken to be about its one query.
		s.addQuery(audit.Connection, check.Where, detail)
	}
	for _, use := range uses {
		use.Connection = cmp.Or(use.Connection, audit.Connection)
		use.Details = append(use.Details, detail)
		s.add(use)
	}
	for _, t := range s.touches {
		// The other table of a check of columns is only referred to.
		if len(check.Columns()) == 0 && slices.Contains(t.details, detail) {
			t.Checks = append(t.Checks, s.rule(check.Name+disabled))
		}
	}
}

// addQuery notes the tables that some SQL reads.
func (s *stepTables) addQuery(connection, sql string, details ...string) {
	for _, found := range sqltext.Mentions(sql, s.engine(connection)) {
		s.reads(connection, found.Table, details...)
	}
}

func (s *stepTables) addScript(connection, sql string) {
	for _, found := range sqltext.Mentions(sql, s.engine(connection)) {
		table := s.touch(Name{connection, found.Table}, found.Verb != "", found.Statement, []string{found.Verb})
		for _, written := range found.Columns {
			column := table.column(written.Name)
			column.Type = cmp.Or(column.Type, written.Type)
		}
		if found.Verb == sqltext.Creates && table.declared == nil {
			for _, written := range found.Columns {
				table.declared = append(table.declared, written.Name)
			}
		}
		// A table that a script only creates or empties gets its values elsewhere.
		if !slices.Contains([]string{"", "empties it", "deletes rows"}, found.Verb) &&
			(found.Verb != sqltext.Creates || found.View || len(found.Columns) == 0) {
			table.View = table.View || found.View
			s.addFill(table, spec.TableUse{Script: true, SQL: sql}, sql)
		}
	}
}

// engine is empty if the connection's URL is a reference, which only a run can resolve.
func (s *stepTables) engine(connection string) string {
	engine, _ := spec.Engine(s.project.Connections[connection])
	return engine
}
