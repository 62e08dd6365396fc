package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/shell"
	"github.com/weir-etl/weir/shared/warehouse"
)

var errOnlyRendered = errors.New("the query was only rendered")

// Render logs the query with which each check and report starts. It reads the tables' columns, and none of their rows.
func Render(ctx context.Context, site steps.Site, job jobs.Job) error {
	a := &audit{site: site, job: job, source: &source{}, sources: map[string]*source{}}
	for _, name := range job.Step.Connections() {
		db, err := site.Database(ctx, name)
		if err != nil {
			return err
		}
		a.sources[name] = &source{db: db, reader: describer{warehouse.OrBlank(db)}, dialect: db.Dialect(), log: job.Log}
	}
	if own := a.sources[job.Step.Audit.Connection]; own != nil {
		a.source = own
	}
	a.plan(ctx)
	for _, s := range a.subjects {
		if s.err == nil {
			fmt.Fprintf(job.Log, "-- the rows of %s%s\n", s.Table, a.namesOfTests(s))
			_ = a.scanFor(ctx, s, s.tests) // it is logged, and then refused
		}
	}
	for _, c := range a.checks {
		if _, shared := c.Definition.(rowCondition); *c.Enabled && (!shared || c.err != nil) {
			a.renderPart(c.Name, func() error { return c.render(ctx) })
		}
	}
	for _, r := range a.reports {
		a.renderPart(r.Name, func() error {
			_, err := r.run(ctx)
			return err
		})
	}
	return ctx.Err()
}

// namesOfTests lists the checks that share a subject's scan.
func (a *audit) namesOfTests(s *subject) (names string) {
	for _, c := range a.checks {
		if slices.Contains(s.tests, &c.test) {
			names += ", " + c.Name
		}
	}
	return names
}

func (a *audit) renderPart(name string, render func() error) {
	fmt.Fprintf(a.job.Log, "-- %s\n", name)
	if err := render(); err != nil && !errors.Is(err, errOnlyRendered) {
		fmt.Fprintf(a.job.Log, "-- cannot be written yet: %q\n", err)
	}
}

func (c *check) render(ctx context.Context) error {
	job := c.audit.job
	job.Macros = c.macros
	switch test := c.Definition.(type) {
	case *ShellCheck:
		return shell.RenderCommand(job, &test.Shell)
	case *Dbt:
		return shell.RenderCommand(job, &test.Shell)
	case *CallCheck:
		return test.Render(job)
	}
	// A check stops at its first query, so those that it would go on to are logged here.
	if len(c.queries) > 0 && c.err == nil {
		for _, q := range c.queries {
			fmt.Fprintf(job.Log, "%s;\n", q.Text)
		}
		return nil
	}
	_, err := c.run(ctx)
	return err
}

// describer is a Reader that runs no query. It gives a table that does not exist yet no columns.
type describer struct{ db warehouse.Database }

func (d describer) Dialect() warehouse.Dialect { return d.db.Dialect() }

func (describer) Query(context.Context, string) (warehouse.Rows, error) { return nil, errOnlyRendered }

func (d describer) Describe(ctx context.Context, name string) (table warehouse.Table, err error) {
	err = d.db.Read(ctx, func(reader warehouse.Reader) (err error) {
		table, err = reader.Describe(ctx, name)
		return err
	})
	if errors.Is(err, warehouse.ErrNoTable) {
		return warehouse.Table{SQL: d.Dialect().Table(name)}, nil
	}
	return table, err
}
