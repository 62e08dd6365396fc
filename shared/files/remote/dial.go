package remote

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"
)

// IdleTimeout is how long a server may stay silent before its connection counts as broken.
const IdleTimeout = 2 * time.Minute

// Parse reads a connection's URL. Its errors never repeat the URL, which may hold a password.
func Parse(address, form string, options ...string) (*url.URL, error) {
	parsed, err := url.Parse(address)
	if err == nil {
		_, err = url.ParseQuery(parsed.RawQuery)
	}
	if err != nil || parsed.Hostname() == "" || parsed.Fragment != "" {
		return nil, fmt.Errorf("write it as %s", form)
	}
	for option := range parsed.Query() {
		if !slices.Contains(options, option) {
			return nil, fmt.Errorf("it has no option %q, only %s", option, strings.Join(options, ", "))
		}
	}
	return parsed, nil
}

// Address gives a URL's host and port.
func Address(parsed *url.URL, defaultPort string) string {
	return net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), defaultPort))
}

// Dial opens a connection on which no read or write waits longer than IdleTimeout.
func Dial(ctx context.Context, address string) (Conn, error) {
	conn, err := (&net.Dialer{Timeout: 15 * time.Second}).DialContext(ctx, "tcp", address)
	if err != nil {
		return Conn{}, err
	}
	return Conn{conn}, nil
}

// Conn is a TCP connection that does not wait for ever.
type Conn struct{ net.Conn }

// CloseWrite tells the server that nothing more will be sent.
func (c Conn) CloseWrite() error { return c.Conn.(*net.TCPConn).CloseWrite() }

func (c Conn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(IdleTimeout)) // it fails only on a closed connection, as the read then does
	return c.Conn.Read(p)
}

func (c Conn) Write(p []byte) (int, error) {
	_ = c.SetWriteDeadline(time.Now().Add(IdleTimeout))
	return c.Conn.Write(p)
}
