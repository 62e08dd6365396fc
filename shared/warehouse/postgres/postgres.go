// Package postgres is the warehouse.Database for PostgreSQL.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weir-etl/weir/shared/warehouse"
)

const (
	// maxConnections caps a pool, unless the URL sets pool_max_conns.
	maxConnections = 8
	// connectTimeout applies unless the URL sets connect_timeout.
	connectTimeout = 15 * time.Second
)

var errURL = errors.New("the PostgreSQL URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
	"with any @ / ? # or % in the password percent-encoded, and check its options and the files that they name")

type database struct {
	pool *pgxpool.Pool
	// logs maps a *pgconn.PgConn to the io.Writer for its notices.
	logs sync.Map
	// unfiltered is set if an extraction refuses row-level security.
	unfiltered bool
	// exported, if set, names the snapshot that an extraction reads.
	exported string
	own      *ownTables
}

// Open returns a pool that connects on first use.
func Open(ctx context.Context, url, _ string) (warehouse.Database, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || warehouse.StrayAt(url) {
		// The driver's own message may quote a part of the password.
		return nil, errURL
	}
	if !strings.Contains(url, "pool_max_conns=") {
		config.MaxConns = maxConnections
	}
	db := &database{own: &ownTables{known: map[string]ownTable{}}}
	conn := config.ConnConfig
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	fixStartup(conn.RuntimeParams)
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "weir"
	}
	conn.OnNotice = db.notice
	conn.BuildContextWatcherHandler = func(c *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: c, DeadlineDelay: warehouse.Grace}
	}
	if err := watch(&conn.Config); err != nil {
		return nil, err
	}
	if db.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, errURL
	}
	return db, nil
}

func (db *database) notice(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if log, ok := db.logs.Load(conn); ok {
		fmt.Fprintf(log.(io.Writer), "%s: %s\n", notice.Severity, notice.Message)
	}
}

func (db *database) Dialect() warehouse.Dialect { return dialect }

func (db *database) Close() error {
	db.pool.Close()
	return nil
}

func (db *database) Read(ctx context.Context, work func(warehouse.Reader) error) error {
	return db.connect(ctx, nil, func(s *session) error {
		// Once its snapshot is fixed, the transaction cannot be made writable.
		err := s.begin(ctx, "begin isolation level repeatable read read only", "savepoint weir_read")
		if err != nil {
			return err
		}
		return work(&snapshot{session: s})
	})
}

func (db *database) Transact(ctx context.Context, log io.Writer, work func(warehouse.Tx) error) error {
	return db.connect(ctx, log, func(s *session) error {
		if err := s.begin(ctx, "begin isolation level read committed", ""); err != nil {
			return err
		}
		s.inTransaction = true
		if err := work(s); err != nil {
			return err
		}
		tag, err := s.script(ctx, strings.Join(append(s.atCommit, "commit"), "; "))
		if err == nil && tag.String() != "COMMIT" {
			return errors.New("the transaction was rolled back, because a statement in it failed")
		}
		return err
	})
}

func (db *database) Session(ctx context.Context, log io.Writer, work func(warehouse.Writer) error) error {
	return db.connect(ctx, log, func(s *session) error {
		if err := s.start(ctx, backendOf(s.conn).forSession); err != nil {
			return err
		}
		if err := work(s); err != nil {
			return err
		}
		if s.conn.TxStatus() != 'I' {
			return warehouse.ErrTransactionOpen
		}
		return nil
	})
}

// connect lends a connection, and takes it back with no transaction, setting or temporary table left on it.
func (db *database) connect(ctx context.Context, log io.Writer, work func(*session) error) error {
	pooled, err := db.pool.Acquire(ctx)
	if err != nil {
		return explain(ctx, err)
	}
	s := &session{db: db, conn: pooled.Conn().PgConn()}
	if log != nil {
		db.logs.Store(s.conn, log)
	}
	defer func() {
		db.logs.Delete(s.conn)
		cleanup, cancel := warehouse.CleanupContext(ctx)
		defer cancel()
		if s.conn.TxStatus() != 'I' {
			_, _ = s.script(cleanup, "rollback")
		}
		if _, err := s.script(cleanup, "discard all"); err != nil {
			_ = s.conn.Close(cleanup)
		}
		s.endIfLost(ctx)
		pooled.Release()
	}()
	return work(s)
}
