package leaks

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// script plays a server as far as the login. If it rejects that, it is careless enough to quote what it was sent.
// Otherwise it hangs up.
type script func(conn net.Conn, in *bufio.Reader, reject bool)

func listen(t *testing.T, talk script, reject bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				_ = conn.SetDeadline(time.Now().Add(time.Minute))
				talk(conn, bufio.NewReader(conn), reject)
			}()
		}
	}()
	return listener.Addr().String()
}

// Refusing holds a port on which nothing listens.
func Refusing(t *testing.T) string {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { syscall.Close(socket) })
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}}); err != nil {
		t.Fatal(err)
	}
	bound, err := syscall.Getsockname(socket)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint("127.0.0.1:", bound.(*syscall.SockaddrInet4).Port)
}

func packet(in *bufio.Reader) string {
	buffer := make([]byte, 4096)
	size, _ := in.Read(buffer) // a client that has gone sent nothing
	return string(buffer[:size])
}

func postgres(conn net.Conn, in *bufio.Reader, reject bool) {
	send := func(kind byte, body string) {
		fmt.Fprintf(conn, "%s%s", binary.BigEndian.AppendUint32([]byte{kind}, uint32(len(body)+4)), body)
	}
	packet(in)
	send('R', "\x00\x00\x00\x03") // asks for the password in the clear
	if password := packet(in); reject && len(password) > 5 {
		send('E', "SFATAL\x00C28P01\x00Mwrong password "+password[5:]+"\x00")
	}
}

// mysql is sent only a digest, so it quotes what it was never sent.
func mysql(conn net.Conn, in *bufio.Reader, reject bool) {
	send := func(sequence byte, body string) {
		fmt.Fprintf(conn, "%s%s", []byte{byte(len(body)), 0, 0, sequence}, body)
	}
	send(0, "\x0a8.4.0\x00\x01\x00\x00\x0012345678\x00\x09\x82\x2d\x02\x00\x08\x00\x15"+
		strings.Repeat("\x00", 10)+"123456789012\x00mysql_native_password\x00")
	packet(in)
	if reject {
		send(2, "\xff\x15\x04#28000wrong password "+Password)
	}
}

// parrot stands in for the servers whose logins take more than a few lines.
func parrot(conn net.Conn, in *bufio.Reader, reject bool) {
	heard := packet(in)
	if reject {
		fmt.Fprint(conn, heard)
	}
}

func ftp(conn net.Conn, in *bufio.Reader, reject bool) {
	fmt.Fprint(conn, "220 ready\r\n")
	packet(in)
	fmt.Fprint(conn, "331 go on\r\n")
	password := packet(in)
	if reject {
		fmt.Fprint(conn, "530 wrong password: "+password)
	}
}

func smtp(conn net.Conn, in *bufio.Reader, reject bool) {
	fmt.Fprint(conn, "220 ready\r\n")
	packet(in)
	fmt.Fprint(conn, "250-hello\r\n250 AUTH PLAIN\r\n")
	login := packet(in)
	if reject {
		fmt.Fprint(conn, "535 wrong password: "+login)
	}
}

func web(conn net.Conn, in *bufio.Reader, reject bool) {
	request, err := http.ReadRequest(in)
	if err != nil {
		return
	}
	_, _ = io.Copy(io.Discard, request.Body)
	_, password, _ := request.BasicAuth()
	if reject {
		fmt.Fprintf(conn, "HTTP/1.1 403 wrong password %s\r\nConnection: close\r\n\r\n%[1]s %s", password, request.URL)
	}
}

// Bucket stands in for S3. It refuses the bucket denied, and hangs up on any other.
func Bucket(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/denied") {
			panic(http.ErrAbortHandler)
		}
		http.Error(w, "<Error><Code>SignatureDoesNotMatch</Code></Error>", http.StatusForbidden)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// inbox searches the alerts that it is sent, and wants at least one.
func inbox(t *testing.T) string {
	var alerts atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		alert, _ := io.ReadAll(r.Body) // what did arrive is searched
		Search(t, "an alert", string(alert))
		alerts.Add(1)
	}))
	t.Cleanup(func() {
		server.Close()
		if alerts.Load() == 0 {
			t.Error("no alert came")
		}
	})
	return server.URL
}
