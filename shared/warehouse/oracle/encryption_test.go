package oracle

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
)

func readPacket(conn net.Conn) []byte {
	var packet bytes.Buffer
	if _, err := io.CopyN(&packet, conn, 2); err == nil {
		_, _ = io.CopyN(&packet, conn, int64(binary.BigEndian.Uint16(packet.Bytes()))-2) // a short packet fails the test
	}
	return packet.Bytes()
}

func writePacket(conn net.Conn, kind byte, body ...byte) {
	header := binary.BigEndian.AppendUint16(nil, uint16(8+len(body)))
	_, _ = conn.Write(slices.Concat(header, []byte{0, 0, kind, 0, 0, 0}, body)) // the client may have left
}

// listen accepts a connection as Oracle does, and answers the negotiation of encryption with reply. With none, it does
// not negotiate. It returns all that the client sent.
func listen(conn net.Conn, reply []byte) []byte {
	defer conn.Close()
	const acceptPacket, dataPacket = 2, 6
	sent := readPacket(conn)
	// A long description of the connection follows in a packet of its own.
	if !bytes.Contains(sent, []byte("DESCRIPTION")) {
		sent = readPacket(conn)
	}
	// The protocol's version is 314, and packets may have 8 KB.
	accept := append([]byte{1, 58, 0, 0, 32, 0, 32, 0, 0, 1, 0, 0, 0, 32}, make([]byte, 10)...)
	if reply == nil {
		writePacket(conn, acceptPacket, accept...)
		return append(sent, readPacket(conn)...)
	}
	accept[14] = 1
	writePacket(conn, acceptPacket, accept...)
	sent = append(sent, readPacket(conn)...)
	// The reply has one service, which is encryption.
	writePacket(conn, dataPacket, slices.Concat([]byte{0, 0, 0xde, 0xad, 0xbe, 0xef, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 2, 0, 2}, reply)...)
	return append(sent, readPacket(conn)...)
}

func TestNothingIsSentWithoutEncryption(t *testing.T) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	var (
		noAlgorithm = []byte{0, 0, 0, 0, 0, 4, 0, 5, 0, 0, 0, 0, 0, 1, 0, 2, 0}
		refusal     = binary.BigEndian.AppendUint32(nil, 12660)
	)
	for _, c := range []struct {
		options string
		tls     bool
		reply   []byte
		// advice is empty if the client is to go on.
		advice string
	}{
		{reply: nil, advice: "encryption=accepted"},
		{reply: noAlgorithm, advice: "encryption=accepted"},
		{reply: refusal, advice: "encryption=accepted"},
		{options: "encryption=accepted", reply: noAlgorithm},
		{options: "ssl=true", tls: true, advice: "ssl+verify=false"},
		{options: "ssl=true&ssl+verify=false", tls: true, reply: noAlgorithm},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		if c.tls {
			listener = tls.NewListener(listener, &tls.Config{Certificates: lender.TLS.Certificates})
		}
		sent := make(chan []byte, 1)
		go func() {
			defer close(sent)
			conn, err := listener.Accept()
			listener.Close()
			if err == nil {
				sent <- listen(conn, c.reply)
			}
		}()
		db, err := Open(t.Context(), fmt.Sprintf("oracle://weir:hush@%s/dw?%s", listener.Addr(), c.options), "")
		if err != nil {
			t.Fatal(err)
		}
		err = db.Read(t.Context(), func(warehouse.Reader) error { return nil })
		if wentOn := bytes.HasSuffix(<-sent, greeting); wentOn != (c.advice == "") || !strings.Contains(fmt.Sprint(err), c.advice) {
			t.Errorf("with %q and the reply %v the client went on: %t, and the error is %v", c.options, c.reply, wentOn, err)
		}
	}
}

func TestEncryptionIsAskedForUnlessThereIsTLS(t *testing.T) {
	for options, want := range map[string]bool{"": true, "ssl=true": false, "ENCRYPTION=accepted": false} {
		db, err := Open(t.Context(), "oracle://weir:hush@127.0.0.1/dw?"+options, "")
		if err != nil || strings.Contains(db.(*database).dsn, "encryption=required") != want {
			t.Errorf("%q gave %v, %v", options, db, err)
		}
	}
}
