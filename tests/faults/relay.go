package faults

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
	"time"
)

// keepAlive stands for the time that a server takes to find that a silent client has gone.
const keepAlive = 30 * time.Second

// harm is what befalls a connection.
type harm int

const (
	// cut closes both ends.
	cut harm = iota + 1
	// halfCut closes the client's end, and tells the server nothing.
	halfCut
	// stall leaves both ends open, and passes nothing more.
	stall
)

// relay stands between Weir and a database server.
type relay struct {
	address string
	mutex   sync.Mutex
	trap    *trap
}

// trap waits for a packet, and harms its connection in place of passing it on.
type trap struct {
	harm harm
	// atCommit counts only the replies to commits.
	atCommit bool
	skip     int
	sprung   chan struct{}
}

func newRelay(t *testing.T, server string) *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	r := &relay{address: listener.Addr().String()}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.carry(t.Context(), client, server)
		}
	}()
	return r
}

func (r *relay) faults() []Fault {
	if r == nil {
		return nil
	}
	fault := func(name string, weight int, harm harm, atCommit bool, most float64) Fault {
		return Fault{Name: name, Weight: weight, Strike: func(ctx context.Context, dice *rand.Rand) bool {
			return r.await(ctx, &trap{
				harm: harm, atCommit: atCommit, skip: Spread(dice, 1, most) - 1, sprung: make(chan struct{}),
			})
		}}
	}
	return []Fault{
		fault("cut a connection", 3, cut, false, 200),
		fault("cut a connection at Weir's end only", 1, halfCut, false, 200),
		fault("stall a connection", 2, stall, false, 200),
		fault("lose the reply to a commit", 3, cut, true, 8),
	}
}

func (r *relay) set(trap *trap) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.trap = trap
}

func (r *relay) await(ctx context.Context, trap *trap) bool {
	r.set(trap)
	select {
	case <-trap.sprung:
		return true
	case <-ctx.Done():
		r.set(nil)
		return false
	}
}

// judge says what befalls a packet, if anything.
func (r *relay) judge(answersCommit bool) harm {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	trap := r.trap
	if trap == nil || trap.atCommit && !answersCommit {
		return 0
	}
	trap.skip--
	if trap.skip >= 0 {
		return 0
	}
	r.trap = nil
	close(trap.sprung)
	return trap.harm
}

// link is one connection through the relay.
type link struct {
	relay      *relay
	mutex      sync.Mutex
	harm       harm
	committing bool
	ended      chan struct{}
}

func (r *relay) carry(ctx context.Context, client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	l := &link{relay: r, ended: make(chan struct{}, 2)}
	go l.pass(server, client)
	go l.pass(client, server)
	<-l.ended
	l.mutex.Lock()
	harm := l.harm
	l.mutex.Unlock()
	if harm == stall {
		defer context.AfterFunc(ctx, func() { client.Close() })()
		_, _ = io.Copy(io.Discard, client) // until Weir gives up
	}
	client.Close()
	if harm == stall || harm == halfCut {
		Sleep(ctx, keepAlive)
	}
}

func (l *link) pass(to, from net.Conn) {
	defer func() { l.ended <- struct{}{} }()
	for buffer := make([]byte, 32<<10); ; {
		size, err := from.Read(buffer)
		if err != nil || l.harms(buffer[:size]) {
			return
		}
		if _, err := to.Write(buffer[:size]); err != nil {
			return
		}
	}
}

func (l *link) harms(packet []byte) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.harm == 0 {
		l.harm = l.relay.judge(l.committing)
	}
	// In either protocol a statement has five bytes before it.
	l.committing = len(packet) > 5 && bytes.HasPrefix(packet[5:], []byte("commit"))
	return l.harm != 0
}
