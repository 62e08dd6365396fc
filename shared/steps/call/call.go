// Package call is the step that calls a stored procedure or function.
package call

import (
	"context"
	"errors"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/sql"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Run does a call step. A procedure may commit, so there is no transaction and no receipt.
func Run(ctx context.Context, site steps.Site, job jobs.Job) (jobs.Result, error) {
	definition := job.Step.Definition.(*Call)
	result := jobs.Result{Target: definition.Connection}
	db, err := site.Database(ctx, definition.Connection)
	if err != nil {
		return result, err
	}
	if result.Undone, err = sql.UndoInSession(ctx, db, job, definition.Undo); err != nil || job.Rollback {
		return result, err
	}
	name, err := job.Macros.Name(definition.Routine())
	if err != nil {
		return result, err
	}
	var outcome Outcome
	err = db.Session(ctx, job.Log, func(writer warehouse.Writer) (err error) {
		outcome, err = Invoke(ctx, writer, job.Macros, definition, 0)
		return err
	})
	if err != nil {
		return result, fmt.Errorf("%s: %w", name, err)
	}
	result.Code = outcome.Code
	result.Message = outcome.Message
	result.Summary = name + " returned"
	if outcome.Code != nil {
		result.Summary += fmt.Sprintf(" %d", *outcome.Code)
	}
	if outcome.Message != "" {
		result.Summary += ": " + outcome.Message
	}
	fmt.Fprintln(job.Log, result.Summary)
	if outcome.Code != nil && *outcome.Code != 0 {
		return result, errors.New(result.Summary)
	}
	return result, nil
}
