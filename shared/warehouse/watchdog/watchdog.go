// Package watchdog ends a connection to a database that hangs. Silence alone proves nothing, since a query may take
// hours, and TCP's keep-alives miss a hang behind a proxy or tunnel. So it asks the server, on another connection, what
// the session is doing. If each side is waiting for the other, neither will ever go on.
package watchdog

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"
)

const (
	// DefaultTimeout is long enough for a slow network to empty its buffers.
	DefaultTimeout = time.Minute
	// looks is how many checks in a row must find the connection hanging.
	looks = 4
	// handshakeTime is the least time that a server has to say who it is, however short the timeout.
	handshakeTime = 10 * time.Second
)

// ErrStalled is what a connection fails with once it has been ended.
var ErrStalled = errors.New("nothing passed for the time of stall_timeout, and the server was not at work on it")

// Probe asks the server about a session. It returns false only if that waits for its client, or has gone.
type Probe func(context.Context) (working bool, err error)

// Conn is a connection that is watched until it is closed.
type Conn struct {
	net.Conn
	probe  atomic.Pointer[Probe]
	stop   context.CancelFunc
	opened time.Time
	// waiting counts the reads and writes under way, and events the times that one began or ended.
	waiting, events atomic.Int64
	stalled         atomic.Bool
}

// Watch starts on a new connection. Until Ask is called, a silent server is taken to hang.
func Watch(conn net.Conn, timeout time.Duration) *Conn {
	ctx, stop := context.WithCancel(context.Background())
	c := &Conn{Conn: conn, stop: stop, opened: time.Now()}
	go c.watch(ctx, timeout/looks)
	return c
}

// Ask sets the probe by which the watchdog asks the server about this connection's session.
func (c *Conn) Ask(probe Probe) { c.probe.Store(&probe) }

// IgnoreRead is for a driver that listens for errors while it fetches more to send. Until the function that it returns
// is called, that one read is no sign of waiting for the server.
func (c *Conn) IgnoreRead() func() {
	c.shift(-1)
	return func() { c.shift(1) }
}

// Stalled tells whether the watchdog has ended the connection.
func (c *Conn) Stalled() bool { return c.stalled.Load() }

func (c *Conn) shift(waiting int64) {
	c.waiting.Add(waiting)
	c.events.Add(1)
}

func (c *Conn) Read(p []byte) (int, error) { return c.carry(c.Conn.Read, p) }

// Write goes in pieces, so that a long one on a slow line shows its progress.
func (c *Conn) Write(p []byte) (written int, err error) {
	const piece = 256 << 10
	for written < len(p) && err == nil {
		var n int
		n, err = c.carry(c.Conn.Write, p[written:min(written+piece, len(p))])
		written += n
	}
	return written, err
}

func (c *Conn) carry(move func([]byte) (int, error), p []byte) (int, error) {
	c.shift(1)
	defer c.shift(-1)
	n, err := move(p)
	if err != nil && c.Stalled() {
		err = ErrStalled
	}
	return n, err
}

// Close ends the watch too.
func (c *Conn) Close() error {
	c.stop()
	return c.Conn.Close()
}

func (c *Conn) watch(ctx context.Context, interval time.Duration) {
	for hangs := 0; hangs < looks; {
		seen := c.events.Load()
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		silent := func() bool { return c.waiting.Load() > 0 && c.events.Load() == seen }
		hangs++
		if !silent() || c.mayBeWorking(ctx) || !silent() {
			hangs = 0
		}
	}
	c.stalled.Store(true)
	c.Close()
}

// mayBeWorking gives a server that refuses to say, as when it has too many connections, the benefit of the doubt. One
// that does not answer at all gets none.
func (c *Conn) mayBeWorking(ctx context.Context) bool {
	probe := c.probe.Load()
	if probe == nil {
		return time.Since(c.opened) < handshakeTime
	}
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	working, err := (*probe)(ctx)
	if err == nil {
		return working
	}
	silence, ok := errors.AsType[net.Error](err)
	return ctx.Err() == nil && (!ok || !silence.Timeout())
}
