// Package mysql is the warehouse.Database for MySQL and MariaDB.
//
// Each Read, Transact and Session has a new connection, since the driver cannot clear a used one of its variables and
// temporary tables.
package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"github.com/go-sql-driver/mysql"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/stages"
	"github.com/weir-etl/weir/shared/warehouse/watchdog"
)

type database struct {
	stages.Notes
	settings
	connector driver.Connector
}

// Open returns a database that connects on first use. The paths of certificates start at dir.
func Open(_ context.Context, url, dir string) (warehouse.Database, error) {
	s, err := parseURL(url, dir)
	if err != nil {
		return nil, err
	}
	db := &database{settings: s}
	db.DB, s.config.DialFunc = db, db.dialWatched
	if db.connector, err = mysql.NewConnector(s.config); err != nil {
		return nil, errURL
	}
	return db, nil
}

func (*database) Dialect() warehouse.Dialect { return dialect }

func (*database) Close() error { return nil }

func (db *database) Read(ctx context.Context, work func(warehouse.Reader) error) error {
	return db.read(ctx, "repeatable read", "start transaction with consistent snapshot", work)
}

// ReadUncommitted implements warehouse.DirtyReader.
func (db *database) ReadUncommitted(ctx context.Context, work func(warehouse.Reader) error) error {
	return db.read(ctx, "read uncommitted", "start transaction", work)
}

func (db *database) read(ctx context.Context, isolation, start string, work func(warehouse.Reader) error) error {
	return db.connect(ctx, nil, func(s *session) error {
		// The whole session is read-only, since DDL would end the transaction before it ran. An average gets as many
		// digits as on PostgreSQL, and not just 4.
		err := s.script(ctx, "set div_precision_increment = 16",
			"set session transaction isolation level "+isolation+", read only", start)
		if err != nil {
			return err
		}
		return work(&snapshot{session: s})
	})
}

func (db *database) Transact(ctx context.Context, log io.Writer, work func(warehouse.Tx) error) error {
	tx := &transaction{}
	swept := false
	err := db.connect(ctx, log, func(s *session) error {
		s.sweep(ctx)
		if err := tx.begin(ctx, s); err != nil {
			return err
		}
		err := tx.end(ctx, work(tx))
		swept = tx.changes.Made && s.sweep(ctx)
		return err
	})
	if tx.changes.Made && !swept {
		// If this sweep fails too, the next transaction does it.
		cleanup, cancel := warehouse.CleanupContext(ctx)
		defer cancel()
		_ = db.connect(cleanup, nil, func(s *session) error {
			s.sweep(cleanup)
			return nil
		})
	}
	return err
}

func (db *database) Session(ctx context.Context, log io.Writer, work func(warehouse.Writer) error) error {
	return db.connect(ctx, log, func(s *session) error {
		if err := work(s); err != nil {
			return err
		}
		// Only inside a transaction does the server refuse this.
		err := s.script(ctx, "set transaction read only")
		if is(err, inTransaction) {
			return warehouse.ErrTransactionOpen
		}
		return err
	})
}

// sessionSettings makes Weir's work the same on any server. The mode allows zero dates, so that a rollback can put them
// back. MariaDB needs a join_cache_level above 2 for hash joins, and at 3 or 4 it prefers them even to an index.
const sessionSettings = `set names utf8mb4, time_zone = '+00:00', autocommit = 1, sql_safe_updates = 0, sql_auto_is_null = 0,
	sql_mode = 'STRICT_ALL_TABLES,ERROR_FOR_DIVISION_BY_ZERO,NO_ENGINE_SUBSTITUTION,NO_AUTO_VALUE_ON_ZERO',
	sql_select_limit = 18446744073709551615, group_concat_max_len = 1073741824, sql_notes = 1, completion_type = 0,
	div_precision_increment = 4, default_week_format = 0, lc_time_names = 'en_US', max_sort_length = 1024,
	sql_quote_show_create = 1, net_read_timeout = 86400, net_write_timeout = 86400, wait_timeout = 86400
	/*!80017 , explicit_defaults_for_timestamp = 1, cte_max_recursion_depth = 4294967295 */
	/*!80017 , windowing_use_high_precision = 1 */
	/*M!101002 , explicit_defaults_for_timestamp = 1 */ /*M!100202 , max_recursive_iterations = 4294967295 */
	/*M!100202 , join_cache_level = 6, join_buffer_size = 33554432, join_buffer_space_limit = 67108864 */`

func (db *database) connect(ctx context.Context, log io.Writer, work func(*session) error) error {
	s, err := db.dial(ctx)
	if err != nil {
		return err
	}
	defer s.close(ctx)
	setup := sessionSettings
	if db.lockTimeout > 0 {
		setup += fmt.Sprintf(", innodb_lock_wait_timeout = %d, lock_wait_timeout = %[1]d", db.lockTimeout)
	}
	if err := s.script(ctx, setup); err != nil {
		return err
	}
	if err := s.readSettings(ctx); err != nil {
		return err
	}
	s.log = log
	if err = work(s); errors.Is(err, warehouse.ErrLost) && s.watchdog.Stalled() {
		err = fmt.Errorf("%w: %w", err, watchdog.ErrStalled)
	}
	return err
}

func (db *database) dial(ctx context.Context) (*session, error) {
	limited, cancel := context.WithTimeout(ctx, db.config.Timeout)
	defer cancel()
	s := &session{db: db}
	opened, err := db.connector.Connect(context.WithValue(limited, dialing{}, s))
	if err != nil {
		return nil, fmt.Errorf("cannot connect to MySQL: %w", adviseOnEncryption(explain(ctx, err)))
	}
	s.conn = opened.(conn)
	return s, nil
}
