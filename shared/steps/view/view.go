// Package view is the step that makes a view of a SELECT.
package view

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
)

// maker makes the view of one job.
type maker struct {
	job     jobs.Job
	dialect warehouse.Dialect
	// name and query have their macros expanded, and text is the query with the comments around it.
	name, query, text string
}

func newMaker(job jobs.Job, d warehouse.Dialect) (m maker, err error) {
	definition := job.Step.Definition.(*View)
	m = maker{job: job, dialect: d}
	if m.name, err = job.Macros.Name(definition.Table); err != nil {
		return m, fmt.Errorf("table: %w", err)
	}
	if m.text, err = job.Macros.SQL(definition.Run, d.Engine, d.Text); err != nil {
		return m, err
	}
	statement, err := sqltext.Query(m.text, d.Engine)
	m.query = statement.Text
	return m, err
}

// Run does a view step.
func Run(ctx context.Context, site steps.Site, job jobs.Job) (jobs.Result, error) {
	definition := job.Step.Definition.(*View)
	db, err := site.Database(ctx, definition.Connection)
	if err != nil {
		return jobs.Result{}, err
	}
	m, err := newMaker(job, db.Dialect())
	if err != nil {
		return jobs.Result{}, err
	}
	result := jobs.Result{Target: steps.Place(definition.Connection, m.name), Summary: "made the view " + m.name}
	fmt.Fprintf(job.Log, "%s;\n", m.statement("create view"))
	err = db.Read(ctx, func(reader warehouse.Reader) error {
		if err := m.logFormer(ctx, reader); err != nil {
			return err
		}
		return steps.CheckUnions(ctx, reader, m.query)
	})
	switch {
	case err != nil:
	case m.dialect.DDLCommits:
		err = db.Session(ctx, job.Log, func(writer warehouse.Writer) error { return m.replace(ctx, writer) })
	default:
		err = db.Transact(ctx, job.Log, func(tx warehouse.Tx) error { return m.make(ctx, tx) })
	}
	if err == nil {
		return result, nil
	}
	place := cmp.Or(definition.File, "run")
	if line, known := warehouse.LineOfFault(err, m.text); known {
		place = fmt.Sprintf("%s:%d", place, line)
	}
	return jobs.Result{Target: result.Target}, fmt.Errorf("%s: cannot make the view %s: %w", place, m.name, err)
}

// RollBack leaves the view, which shows whatever its tables go back to.
func RollBack(context.Context, steps.Site, jobs.Job) (jobs.Result, error) {
	return jobs.Result{Undone: true, Summary: "the view stays"}, nil
}

func (m maker) statement(start string) string {
	return start + " " + m.dialect.Table(m.name) + " as\n" + m.query
}

// logFormer keeps the SQL of the view that is to be replaced, since someone else may have made it and have no copy.
func (m maker) logFormer(ctx context.Context, reader warehouse.Reader) error {
	if m.dialect.Reshaping.ViewText == nil {
		return nil
	}
	former, err := warehouse.All(ctx, reader, m.dialect.Reshaping.ViewText(m.dialect.Table(m.name)))
	if len(former) > 0 {
		m.logf("Until now, the view %s was:\n%s", m.name, warehouse.Text(former[0][0]))
	}
	return err
}

// find describes the view, if it exists, and refuses a table in its place.
func (m maker) find(ctx context.Context, reader warehouse.Reader) (*warehouse.Table, error) {
	found, err := warehouse.FindTarget(ctx, reader, m.name)
	if warehouse.HasNamesake(err) {
		return nil, err
	}
	if found == nil || err != nil {
		// A view that no longer works cannot be described, and can still be replaced.
		return nil, ctx.Err()
	}
	view, err := warehouse.IsView(ctx, reader, *found)
	if !view && err == nil {
		err = fmt.Errorf("it is a table. If its rows are no longer needed, remove it with: drop table %s", m.name)
	}
	return found, err
}

func (m maker) replace(ctx context.Context, writer warehouse.Writer) error {
	if _, err := m.find(ctx, writer); err != nil {
		return err
	}
	return warehouse.ExecAll(ctx, writer, m.statement(m.dialect.Reshaping.ReplaceView))
}

// make drops the view, with those that are built on it, only if it cannot be changed where it stands.
func (m maker) make(ctx context.Context, tx warehouse.Tx) error {
	if err := tx.Lock(ctx, steps.LockName(m.dialect, m.name)); err != nil {
		return err
	}
	if m.dialect.Reshaping.ReplaceView != "" {
		err := warehouse.Attempt(ctx, tx, func() error { return m.replace(ctx, tx) })
		if err == nil || m.dialect.Reshaping.Views == nil {
			return err
		}
	}
	found, err := m.find(ctx, tx)
	if err != nil {
		return err
	}
	rebuild := warehouse.Rebuild{Table: m.dialect.Table(m.name), Remade: steps.ViewQueries(m.job, m.dialect), Logf: m.logf}
	if found != nil {
		rebuild.Table = found.SQL
	}
	rebuild.Change = func() error {
		if err := warehouse.ExecAll(ctx, tx, m.statement("create view")); err != nil {
			return err
		}
		_, err := warehouse.Any(ctx, tx, m.dialect.Table(m.name), "1 = 0")
		return err
	}
	return rebuild.Run(ctx, tx)
}

func (m maker) logf(format string, args ...any) { fmt.Fprintf(m.job.Log, format+"\n", args...) }
