// Package example is the kind of step that CONTRIBUTING.md walks through. Only its own tests register it.
package example

import (
	"context"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/sql"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Kind registers the step.
var Kind = steps.Kind{Definition: new(Purge), Run: run}

// Purge deletes the rows of a table that meet a condition.
type Purge struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Table is the one to delete from.
	Table string `json:"table"`
	// Where is SQL that picks the rows.
	Where string `json:"where"`
}

// Kind is the YAML key.
func (*Purge) Kind() spec.Kind { return "purge" }

// Check reports what the types of the settings do not rule out.
func (p *Purge) Check(c spec.Checker, n *decode.Node) {
	engines := c.Database(n.Get("connection"), p.Connection)
	c.TableAndWhere(n, p.Table, p.Where, engines)
}

// Traits leaves out Undoable, since deleted rows are gone.
func (*Purge) Traits() spec.Traits {
	return spec.Traits{Transactional: true, Repeatable: true, CountsRows: true}
}

// Uses names all that the step touches.
func (p *Purge) Uses() spec.Uses {
	return spec.Uses{Tables: []spec.TableUse{{Connection: p.Connection, Table: p.Table, Where: p.Where, Writes: true}}}
}

func run(ctx context.Context, site steps.Site, job jobs.Job) (jobs.Result, error) {
	p := job.Step.Definition.(*Purge)
	db, err := site.Database(ctx, p.Connection)
	if err != nil {
		return jobs.Result{}, err
	}
	table, err := job.Macros.Name(p.Table)
	if err != nil {
		return jobs.Result{}, err
	}
	where, err := steps.Bracketed(job.Macros, db.Dialect(), p.Where)
	if err != nil {
		return jobs.Result{}, err
	}
	// Once commits the work with a receipt, which is what makes the step Transactional.
	before := jobs.Result{Target: steps.Place(p.Connection, table)}
	return sql.Once(ctx, db, job, before, "", func(tx warehouse.Tx, result *jobs.Result) error {
		deleted, err := tx.Exec(ctx, "delete from "+db.Dialect().Table(table)+" where "+where)
		result.Changed = &deleted
		result.Summary = "deleted " + steps.Count(deleted, "row")
		return err
	})
}
