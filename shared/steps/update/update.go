// Package update is the step that mends rows in place, by rules.
package update

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/sql"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Run does an update step.
func Run(ctx context.Context, site steps.Site, job jobs.Job) (jobs.Result, error) {
	definition := job.Step.Definition.(*Update)
	failure := jobs.Result{Target: definition.To.Connection}
	db, err := site.Database(ctx, definition.To.Connection)
	switch {
	case err != nil || job.Discard:
		return failure, err
	case job.HeldBy != nil:
		return tryOut(ctx, site, db, job)
	}
	return sql.Once(ctx, db, job, failure, definition.Undo, applyRules(ctx, job))
}

func applyRules(ctx context.Context, job jobs.Job) sql.Work {
	definition := job.Step.Definition.(*Update)
	return func(tx warehouse.Tx, result *jobs.Result) error {
		var total int64
		var tables, shares []string
		for _, written := range definition.Rules {
			r, err := compile(ctx, tx, job.Macros, written, definition.To.Where)
			var changed int64
			if err == nil {
				changed, err = r.run(ctx, tx)
			}
			if err != nil {
				return fmt.Errorf("%s: %w. No rule changed anything", written.Name, err)
			}
			fmt.Fprintf(job.Log, "%s: %s changed in %s\n", written.Name, steps.Count(changed, "row"), r.name)
			result.Rules = append(result.Rules, jobs.RuleCount{Name: written.Name, Table: r.name, Changed: changed})
			total += changed
			shares = append(shares, fmt.Sprintf("%s: %d", written.Name, changed))
			if !slices.Contains(tables, r.name) {
				tables = append(tables, r.name)
			}
		}
		result.Changed = &total
		result.Target = definition.To.Connection + ":" + strings.Join(tables, ", ")
		result.Summary = fmt.Sprintf("%s changed (%s)", steps.Count(total, "row"), strings.Join(shares, ", "))
		return nil
	}
}
