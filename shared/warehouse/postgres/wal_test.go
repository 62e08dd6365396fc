package postgres_test

import (
	"io"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/postgres"
	"github.com/weir-etl/weir/tests/services"
)

func TestALongCopyWakesTheWALWriterIfAConnectionIsFree(t *testing.T) {
	for poolSize, wakes := range map[string]bool{"1": false, "2": true} {
		ctx := t.Context()
		db, err := postgres.Open(ctx, services.Postgres(t)+"?pool_max_conns="+poolSize, "")
		if err != nil {
			t.Fatal(err)
		}
		defer db.Close()
		err = db.Transact(ctx, nil, func(tx warehouse.Tx) error {
			table, err := warehouse.Create(ctx, tx, "t", "create table t (b bytea)")
			if err != nil {
				return err
			}
			// A wake is not waited for, so it may take several copies to see one.
			for deadline := time.Now().Add(time.Minute); ; {
				if taken, err := tx.Insert(ctx, megabytes(table, 8)); err != nil || taken != 8 {
					t.Errorf("took %d rows: %v", taken, err)
					return err
				}
				if _, err := tx.Exec(ctx, "select pg_stat_clear_snapshot()"); err != nil {
					return err
				}
				woke, err := warehouse.Any(ctx, tx, "pg_stat_activity", "datname = current_database() and query = 'select txid_current()'")
				if err != nil || woke == wakes {
					return err
				}
				if time.Now().After(deadline) {
					t.Errorf("with %s connections: woke is %t", poolSize, woke)
					return nil
				}
			}
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func megabytes(into warehouse.Table, count int) warehouse.Insertion {
	return warehouse.Insertion{Table: into.SQL, Columns: into.Columns, Next: func() (*rows.Batch, error) {
		count--
		if count < 0 {
			return nil, io.EOF
		}
		return &rows.Batch{Width: 1, Values: []rows.Value{{Text: make([]byte, 1<<20)}}}, nil
	}}
}
