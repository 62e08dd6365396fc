package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/watchdog"
)

// watch puts each connection that config makes under a watchdog.
func watch(config *pgconn.Config) error {
	timeout := watchdog.DefaultTimeout
	if given, ok := config.RuntimeParams["stall_timeout"]; ok {
		seconds, err := strconv.ParseUint(given, 10, 24)
		if err != nil || seconds == 0 {
			return errors.New("in the PostgreSQL URL, stall_timeout needs a number of seconds")
		}
		timeout = time.Duration(seconds) * time.Second
		delete(config.RuntimeParams, "stall_timeout")
	}
	plain := config.Copy()
	plain.OnNotice, plain.BuildContextWatcherHandler = nil, giveUpAtOnce
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := plain.DialFunc(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchdog.Watch(conn, timeout), nil
	}
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error {
		b := &backend{config: plain}
		conn.CustomData()[backendKey] = b
		defer watchdogOf(conn).Ask(b.working)
		b.trySettings(ctx, &session{conn: conn})
		if err := b.chooseSettings(ctx, &session{conn: conn}); err != nil {
			return err
		}
		return b.identify(ctx, &session{conn: conn})
	}
	return nil
}

func giveUpAtOnce(conn *pgconn.PgConn) ctxwatch.Handler {
	return &pgconn.DeadlineContextWatcherHandler{Conn: conn.Conn()}
}

func watchdogOf(conn *pgconn.PgConn) *watchdog.Conn {
	if secure, ok := conn.Conn().(*tls.Conn); ok {
		return secure.NetConn().(*watchdog.Conn)
	}
	return conn.Conn().(*watchdog.Conn)
}

const backendKey = "backend"

// backend is the server's end of a connection.
type backend struct {
	config *pgconn.Config
	// server is a condition that is true only on the same server, and activity is the FROM clause of the backend's row.
	// Behind a pooler, which may give each statement another backend, they are empty.
	server, activity string
	// watchClient makes the server stop a statement, and free its locks, soon after Weir is killed or its machine has
	// gone.
	watchClient string
	// forSession and forTransaction are statements that fix the settings for so long.
	forSession, forTransaction string
}

func backendOf(conn *pgconn.PgConn) *backend { return conn.CustomData()[backendKey].(*backend) }

// trySettings finds those of watchClient that the server takes. Before version 14, and on Windows, it lacks the second.
func (b *backend) trySettings(ctx context.Context, s *session) {
	for _, settings := range []string{
		"set tcp_keepalives_idle = 60; set tcp_keepalives_interval = 10; set tcp_keepalives_count = 6; ",
		"set client_connection_check_interval = 500; ",
	} {
		if _, err := s.script(ctx, settings); err == nil {
			b.watchClient += settings
		}
	}
}

func (b *backend) identify(ctx context.Context, s *session) error {
	found, err := warehouse.All(ctx, s,
		`select pid, extract(epoch from backend_start)::text, extract(epoch from pg_postmaster_start_time())::text
		from pg_stat_get_activity(pg_backend_pid()) where backend_start is not null`)
	if _, refused := errors.AsType[*pgconn.PgError](err); refused {
		return nil
	}
	if err == nil && len(found) == 1 && *found[0][0] == fmt.Sprint(s.conn.PID()) {
		b.activity = fmt.Sprintf("pg_stat_get_activity(%s) where extract(epoch from backend_start)::text = %s",
			*found[0][0], literal(*found[0][1]))
		b.server = "extract(epoch from pg_postmaster_start_time())::text = " + literal(*found[0][2])
	}
	return err
}

func (b *backend) ask(ctx context.Context, sql string) ([][]*string, error) {
	conn, err := pgconn.ConnectConfig(ctx, b.config)
	if err != nil {
		return nil, err
	}
	defer conn.Close(ctx)
	return warehouse.All(ctx, &session{conn: conn}, sql)
}

// working is a watchdog.Probe.
func (b *backend) working(ctx context.Context) (bool, error) {
	if b.server == "" {
		return true, nil
	}
	hangs, err := b.ask(ctx, "select 1 where "+b.server+" and not exists (select from "+b.activity+
		" and wait_event_type is distinct from 'Client')")
	return len(hangs) == 0, err
}

// endIfLost ends the backend of a broken connection. The server may not know of the break, and would keep its locks.
func (s *session) endIfLost(ctx context.Context) {
	if b := backendOf(s.conn); s.conn.IsClosed() && b.server != "" {
		cleanup, cancel := warehouse.CleanupContext(ctx)
		defer cancel()
		// If this fails, the server's keep-alives end the backend later.
		_, _ = b.ask(cleanup, "select pg_terminate_backend(pid) from "+b.activity+" and "+b.server)
	}
}

// copySource is what a COPY reads. The driver listens for errors meanwhile, which the watchdog must not take for
// waiting on the server.
type copySource struct {
	source io.Reader
	conn   *watchdog.Conn
}

func (e copySource) Read(p []byte) (int, error) {
	defer e.conn.IgnoreRead()()
	return e.source.Read(p)
}
