package postgres

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
)

// ExportSnapshot implements warehouse.SnapshotExporter. Its connection is not one of the pool's, which the work may need.
func (db *database) ExportSnapshot(ctx context.Context, work func(warehouse.Database) error) error {
	const export = "select pg_export_snapshot(), set_config('idle_in_transaction_session_timeout', '0', true)"
	return db.extract(ctx, export, func(s *session, _ []warehouse.Column) error {
		found, err := warehouse.All(ctx, s, export)
		if err != nil {
			return err
		}
		return work(&database{pool: db.pool, own: db.own, exported: warehouse.Text(found[0][0])})
	})
}

// rewrittenQuery finds the tables that the transaction has read, and whose files are not those of its snapshot.
const rewrittenQuery = `select relname from pg_locks join pg_class c on c.oid = relation
	where pid = pg_backend_pid() and relkind in ('r', 'm') and relfilenode <> 0 and relfilenode <> pg_relation_filenode(c.oid)`

// refuseRewritten is needed because TRUNCATE, and an ALTER that rewrites a table, make it look empty to an older snapshot.
func (s *session) refuseRewritten(ctx context.Context) error {
	found, err := warehouse.All(ctx, s, rewrittenQuery)
	if err != nil || len(found) == 0 {
		return err
	}
	return fmt.Errorf("%s was truncated or rewritten after the snapshot was taken; run the step again",
		warehouse.Text(found[0][0]))
}
