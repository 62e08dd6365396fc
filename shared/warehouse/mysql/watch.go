package mysql

import (
	"context"
	"database/sql/driver"
	"fmt"
	"net"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/watchdog"
)

// thisServer tells apart the servers behind one address.
const thisServer = "concat_ws(' ', @@hostname, @@port, @@server_id)"

// dialing is the key under which a context holds the session that is connecting.
type dialing struct{}

// dialWatched puts each connection under a watchdog.
func (db *database) dialWatched(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	s := ctx.Value(dialing{}).(*session)
	s.watchdog = watchdog.Watch(conn, db.stallTimeout)
	return s.watchdog, nil
}

// working is a watchdog.Probe. A session inside another user's procedure may be missing from the list, but has its
// nameLock.
func (s *session) working(ctx context.Context) (bool, error) {
	other, err := s.db.dial(ctx)
	if err != nil {
		return false, err
	}
	defer other.conn.Close()
	listed := "exists (select 1 from information_schema.processlist where id = " + s.id
	hangs, err := other.number(ctx,
		fmt.Sprintf(`select case when %s <> %s then 0 when is_used_lock('%s') is null then not %s)
		else %[4]s and (command = 'Sleep' or state in ('Sending to client', 'Receiving from client', 'Writing to net', 'Reading from net'))) end`,
			"cast("+thisServer+" as binary)", "cast("+literal(s.server)+" as binary)", s.nameLock, listed))
	return hangs != "1", err
}

// number runs a query that returns one number, and cuts the connection when ctx ends. It gives NULL as an empty string.
func (s *session) number(ctx context.Context, sql string) (string, error) {
	found, err := s.conn.QueryContext(ctx, sql, nil)
	if err != nil {
		return "", err
	}
	defer found.Close()
	row := make([]driver.Value, 1)
	if err := found.Next(row); err != nil || row[0] == nil {
		return "", err
	}
	return fmt.Sprint(row[0]), nil
}

// find returns a new connection, and this session's number if it is on that server. It goes by the nameLock, since
// behind a load balancer the number could be another's.
func (s *session) find(ctx context.Context) (other *session, number string) {
	other, err := s.db.dial(ctx)
	if err != nil {
		return nil, ""
	}
	if number, _ = other.number(ctx, "select is_used_lock('"+s.nameLock+"')"); number == "" {
		other.conn.Close()
	}
	return other, number
}

// endLost ends the session of a broken connection. The server may not know of the break, and would keep its locks.
func (s *session) endLost(ctx context.Context) {
	ctx, cancel := warehouse.CleanupContext(ctx)
	defer cancel()
	if killer, number := s.find(ctx); number != "" {
		defer killer.conn.Close()
		// If this fails, the server's keep-alives end the session later.
		_, _ = killer.conn.ExecContext(ctx, "kill "+number, nil)
	}
}
