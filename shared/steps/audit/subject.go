package audit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/digests"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// subject is the rows that a check is about: a table, or a slice of one.
type subject struct {
	jobs.AuditedTable
	described warehouse.Table
	// from is "from ... where ...", to which "and ..." can be added.
	from string
	// slice is the subject as its digest is taken. It is nil for the rows of a load, which has taken theirs.
	slice *digests.Subject
	// tests share the scan that counts the rows.
	tests []*rowTest
	// readers counts the checks and reports that read the subject. vital is set if any of them can stop the run, as a
	// mere warning cannot.
	readers int
	vital   bool
	// digest is that of the subject's rows. digestErr is the error if it could not be taken.
	digest    []byte
	digestErr error
	// err says why the rows cannot be read.
	err error
}

// subject finds a table, once however many checks read it. Without a name, it is the audit's.
func (a *audit) subject(ctx context.Context, macros calendar.Macros, table, where string) *subject {
	ofLoad := table == "" && a.job.Step.Audit.OfLoad
	if table == "" {
		table = a.job.Step.Audit.Table
		where = cmp.Or(where, a.job.Step.Audit.Where)
	}
	s := &subject{}
	condition, err := s.expand(a.dialect, macros, table, where)
	if err == nil && ofLoad {
		condition, err = a.confineToLoad(ctx, s, condition)
	}
	for _, known := range a.subjects {
		if err == nil && known.Table == s.Table && known.Where == s.Where {
			return known
		}
	}
	if err == nil {
		s.described, err = a.reader.Describe(ctx, s.Table)
	}
	s.from, s.err = "from "+s.described.SQL+" where "+condition, err
	if err == nil && !ofLoad {
		s.slice = &digests.Subject{Table: s.Table, Dated: sqltext.Dated(table + where)}
		s.slice.Final = digests.OfOneCycle(macros, table+where)
		if s.Where != "" {
			s.slice.Where = condition
		}
	}
	a.see(s.described.Columns)
	a.subjects = append(a.subjects, s)
	return s
}

func (s *subject) expand(
	dialect warehouse.Dialect, macros calendar.Macros, table, where string,
) (condition string, err error) {
	if s.Table, err = macros.Name(table); err != nil {
		return "", fmt.Errorf("table: %w", err)
	}
	if where == "" {
		return "1 = 1", nil
	}
	if s.Where, err = macros.SQL(where, dialect.Engine, dialect.Text); err == nil {
		condition, err = sqltext.Condition(s.Where, dialect.Engine)
	}
	if err != nil {
		return "", fmt.Errorf("where: %w", err)
	}
	return condition, nil
}

// confineToLoad narrows a subject to the rows that were written by the load whose checks these are.
func (a *audit) confineToLoad(ctx context.Context, s *subject, condition string) (string, error) {
	if a.loadRows == nil {
		job := a.job
		job.ID.Name = job.Step.Needs[0]
		job.Step = job.Project.Groups[job.ID.Group].Step(job.ID.Name)
		job.Macros.Step = job.ID.Name
		target, err := publish.Open(ctx, a.site, job, nil)
		if err != nil {
			return "", err
		}
		table, err := a.reader.Describe(ctx, s.Table)
		if err != nil {
			return "", err
		}
		own, err := target.OwnRows(table)
		if err != nil {
			return "", err
		}
		a.loadRows = &own
	}
	switch own := *a.loadRows; {
	case own == "":
		return condition, nil
	case s.Where == "":
		s.Where = own
	default:
		s.Where = own + " and " + condition
	}
	return s.Where, nil
}

// column is a column with its full name in SQL.
type column struct {
	warehouse.Column
	sql string
}

// columns finds columns of the subject.
func (r reading) columns(names []string) ([]column, error) {
	var found []column
	for _, name := range names {
		one, err := r.column(r.subject.described, r.subject.Table, name)
		if err != nil {
			return nil, err
		}
		found = append(found, one)
	}
	return found, nil
}

func (r reading) column(table warehouse.Table, tableName, name string) (column, error) {
	name, err := r.macros.Name(name)
	if err != nil {
		return column{}, err
	}
	// A table that is being rendered before it exists has whatever columns the checks ask for.
	if len(table.Columns) == 0 {
		table.Columns = []warehouse.Column{{Name: r.audit.dialect.Stored(name), Type: rows.Type{Kind: rows.Other}}}
	}
	if found, ok := table.Column(name); ok {
		return column{found, table.SQL + "." + r.audit.dialect.Quote(found.Name)}, nil
	}
	return column{}, fmt.Errorf("%s has no column %q%s",
		tableName, name, suggest.Hint(name, steps.ColumnNames(table.Columns)))
}
