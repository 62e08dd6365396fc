package sql

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/warehouse"
)

// refuseLasting keeps a trial from work that a rollback would leave, on a database where some statements commit by
// themselves: a routine may do so, and a table may have no transactions.
func refuseLasting(ctx context.Context, tx warehouse.Tx, job jobs.Job) error {
	_, run, undo := job.Step.Script()
	d := tx.Dialect()
	for _, text := range []string{run, undo} {
		statements, err := prepare(job, d, text, "", "run")
		if err != nil {
			return err
		}
		for _, statement := range statements {
			parsed, _ := sqltext.Query(statement.sql, d.Engine) // the database has the better words for bad SQL
			if verb := parsed.Verb(); verb == "call" || verb == "execute" {
				return fmt.Errorf("%w: what it calls may commit", warehouse.ErrCannotBeTried)
			}
			for _, mention := range sqltext.Mentions(statement.sql, d.Engine) {
				if mention.Verb == "" {
					continue
				}
				if _, err := warehouse.Find(ctx, tx, mention.Table); err != nil {
					return fmt.Errorf("%w: %w", warehouse.ErrCannotBeTried, err)
				}
			}
		}
	}
	return nil
}
