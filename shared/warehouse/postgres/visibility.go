package postgres

import (
	"context"
	"fmt"

	"github.com/weir-etl/weir/shared/warehouse"
)

var (
	_ warehouse.TransactionLister = (*database)(nil)
	_ warehouse.RowSecurer        = (*database)(nil)
)

// openOnPrimary goes by locks, which every role sees, as it does the database and user of each session. A transaction
// holds one on its virtual id from its start, one on its real id from its first write, and one on each sequence that it
// draws from. A prepared transaction has no session, and autovacuum has no user.
const openOnPrimary = `with locks as (
		select * from pg_locks where pid is distinct from pg_backend_pid() and mode <> 'SIReadLock'
	), here as (
		select virtualtransaction from locks
		where locktype = 'relation' and mode not in ('AccessShareLock', 'RowShareLock', 'ShareUpdateExclusiveLock')
			and database = (select oid from pg_database where datname = current_database())
		or not %t and pid in (select pid from pg_stat_activity where datname = current_database() and usesysid is not null)
	)
	select coalesce(virtualxid, transactionid::text) from locks
	where locktype in ('virtualxid', 'transactionid') and mode = 'ExclusiveLock' and virtualtransaction in (select * from here)`

// openOnStandby asks after each id that the primary has given out since the oldest open one, since a standby has none
// of the primary's locks, and its snapshots list no ids. The age of an id is its distance from the next.
const openOnStandby = `select id % 4294967296 from txid_snapshot_xmin(txid_current_snapshot()) as oldest,
	generate_series(oldest, oldest + age((oldest % 4294967296)::text::xid) - 1) as id where txid_status(id) = 'in progress'`

func (db *database) Transactions(ctx context.Context, onlyWriters bool) (map[string]bool, error) {
	names := map[string]bool{}
	return names, db.Read(ctx, func(reader warehouse.Reader) error {
		standby, err := warehouse.All(ctx, reader, "select 1 where pg_is_in_recovery()")
		if err != nil {
			return err
		}
		query := fmt.Sprintf(openOnPrimary, onlyWriters)
		if len(standby) > 0 {
			query = openOnStandby
		}
		found, err := warehouse.All(ctx, reader, query)
		for _, row := range found {
			names[warehouse.Text(row[0])] = true
		}
		return err
	})
}

// refusePolicies does not bypass row-level security. It makes a query fail if one would apply.
const refusePolicies = "set local row_security = off"

func (db *database) Unfiltered() warehouse.Database {
	return &database{pool: db.pool, own: db.own, unfiltered: true, exported: db.exported}
}

func (*database) RunUnfiltered(ctx context.Context, tx warehouse.Tx, work func() error) error {
	if _, err := tx.Exec(ctx, refusePolicies); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "set local row_security to default")
	return err
}
