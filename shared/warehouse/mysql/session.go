package mysql

import (
	"context"
	"crypto/rand"
	"database/sql/driver"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/watchdog"
)

const (
	// killEvery repeats a KILL, which is lost if it overtakes its statement.
	killEvery = 200 * time.Millisecond
)

// conn is the driver's connection, which is used without database/sql's pool and copying.
type conn interface {
	driver.Conn
	driver.ExecerContext
	driver.QueryerContext
	driver.ConnPrepareContext
}

// session is one connection.
type session struct {
	db   *database
	conn conn
	log  io.Writer
	// nameLock is a lock with a random name, which this connection holds so that another can find it.
	nameLock string
	// id is the connection's number, and server identifies the server that gave it.
	id, server string
	watchdog   *watchdog.Conn
	// materializedInstants names the columns of the held table that have the instantType. The catalogue lacks that
	// table.
	materializedInstants []string

	// foldsTables is set if the server takes the names of tables in any case, and takesFiles if it allows LOAD DATA
	// LOCAL.
	foldsTables, takesFiles bool
	maxPacket               int
}

func (s *session) readSettings(ctx context.Context) error {
	nameLock := "weir " + rand.Text()
	found, err := s.all(ctx, "select @@lower_case_table_names, @@local_infile, @@max_allowed_packet, get_lock('"+
		nameLock+"', 0), cast(connection_id() as char), "+thisServer)
	if err != nil {
		return err
	}
	s.nameLock = nameLock
	s.foldsTables = *found[0][0] != "0"
	s.takesFiles = s.db.streams && *found[0][1] != "0"
	s.id, s.server = *found[0][4], *found[0][5]
	s.watchdog.Ask(s.working)
	s.maxPacket, err = strconv.Atoi(*found[0][2])
	return err
}

// close gives up the locks itself, so that they are free by the time that it returns.
func (s *session) close(ctx context.Context) {
	cleanup, cancel := warehouse.CleanupContext(ctx)
	defer cancel()
	_, _ = s.conn.ExecContext(cleanup, "rollback", nil)
	_, err := s.conn.ExecContext(cleanup, "do release_all_locks()", nil)
	s.conn.Close()
	if err != nil && s.nameLock != "" {
		s.endLost(ctx)
	}
}

// watch stops the coming statement in the server once ctx ends. Pass driverCtx to the driver, which would otherwise
// just drop the connection, and call done after the statement.
func (s *session) watch(ctx context.Context) (driverCtx context.Context, done func()) {
	driverCtx, cut := context.WithCancel(context.WithoutCancel(ctx))
	finished, stopped := make(chan struct{}), make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(stopped)
		if !s.kill(ctx, finished) {
			cut()
		}
	})
	return driverCtx, func() {
		close(finished)
		if !unwatch() {
			<-stopped
		}
		cut()
	}
}

// kill stops the running statement from another connection, and tells whether it has finished.
func (s *session) kill(ctx context.Context, finished <-chan struct{}) bool {
	ctx, cancel := warehouse.CleanupContext(ctx)
	defer cancel()
	killer, number := s.find(ctx)
	if number == "" {
		return false
	}
	defer killer.conn.Close()
	for {
		if _, err := killer.conn.ExecContext(ctx, "kill query "+number, nil); err != nil {
			return false
		}
		select {
		case <-finished:
			return true
		case <-time.After(killEvery):
		}
	}
}

func (s *session) exec(ctx context.Context, sql string) (int64, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	driverCtx, done := s.watch(ctx)
	result, err := s.conn.ExecContext(driverCtx, sql, nil)
	done()
	if err != nil {
		return 0, explain(ctx, err)
	}
	return result.RowsAffected()
}

// script runs Weir's own statements.
func (s *session) script(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := s.exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// all runs one of Weir's own queries, in one round trip.
func (s *session) all(ctx context.Context, sql string) ([][]*string, error) {
	r, err := s.query(ctx, sql, false)
	if err != nil {
		return nil, err
	}
	var all [][]*string
	for r.Next() {
		all = append(all, r.texts())
	}
	return all, r.Close()
}

func (*session) Dialect() warehouse.Dialect { return dialect }

func (s *session) Exec(ctx context.Context, sql string) (int64, error) {
	changed, err := s.exec(ctx, sql)
	if ctx.Err() != nil {
		// A SLEEP that is killed ends without an error.
		return 0, context.Cause(ctx)
	}
	if err != nil || s.log == nil {
		return changed, err
	}
	warnings, err := s.all(ctx, "show warnings limit 20")
	for _, warning := range warnings {
		fmt.Fprintf(s.log, "%s: %s\n", *warning[0], *warning[2])
	}
	return changed, err
}

func (s *session) Query(ctx context.Context, sql string) (warehouse.Rows, error) {
	r, err := s.query(ctx, sql, true)
	if err != nil {
		return nil, err
	}
	return r, nil
}
