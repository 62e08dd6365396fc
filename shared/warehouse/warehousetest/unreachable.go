package warehousetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/warehouse"
)

// Unreachable tests what an engine says of bad URLs and of servers that fail it. It needs no real one.
func Unreachable(
	t *testing.T, scheme string, open func(ctx context.Context, url, dir string) (warehouse.Database, error),
) {
	attempt := func(ctx context.Context, rest string) error {
		db, err := open(ctx, scheme+"://weir:"+rest, "")
		if err == nil {
			err = db.Read(ctx, func(warehouse.Reader) error { return nil })
		}
		if err == nil || strings.Contains(err.Error(), "hush") {
			t.Fatalf("%s gave %v", rest, err)
		}
		return err
	}
	closed := listen(t, nil)
	for _, password := range []string{
		"hush/hush", "1/hush", "hush?hush", "hush#hush", "1#hush", "hush%zz", "hush@hush", "hush hush",
	} {
		if err := attempt(t.Context(), password+"@"+closed+"/dw"); !strings.Contains(err.Error(), "URL is not valid") {
			t.Errorf("%s gave %v", password, err)
		}
	}
	if err := attempt(t.Context(), "hush%40@"+closed+"/dw"); !strings.Contains(err.Error(), "refused") {
		t.Errorf("a closed port gave %v", err)
	}
	if err := attempt(t.Context(), "hush@"+listen(t, func(net.Conn) {})+"/dw"); !strings.HasPrefix(err.Error(),
		"cannot connect to") {
		t.Errorf("a server that hangs up gave %v", err)
	}
	silent := listen(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	cause := errors.New("the step timed out")
	ctx, cancel := context.WithTimeoutCause(t.Context(), 100*time.Millisecond, cause)
	defer cancel()
	if err := attempt(ctx, "hush@"+silent+"/dw"); !errors.Is(err, cause) {
		t.Errorf("a silent server gave %v", err)
	}
	other := listen(t, func(conn net.Conn) { fmt.Fprint(conn, "HTTP/1.1 400 Bad Request\r\n\r\n") })
	if err := attempt(t.Context(), "hush@"+other+"/dw"); !strings.HasPrefix(err.Error(), "cannot connect to") {
		t.Errorf("another kind of server gave %v", err)
	}
}

// listen returns a loopback address at which serve gets each connection. With no serve, nothing listens there.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	if serve == nil {
		listener.Close()
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(conn)
			conn.Close()
		}
	}()
	return listener.Addr().String()
}
