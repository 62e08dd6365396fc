package sqlserver

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/warehouse"
)

// packets carries a stream in TDS packets, as the pre-login and the TLS handshake are carried.
type packets struct {
	net.Conn
	kind   byte
	unread bytes.Buffer
}

func (p *packets) Read(to []byte) (int, error) {
	if p.unread.Len() == 0 {
		header := make([]byte, 8)
		if _, err := io.ReadFull(p.Conn, header); err != nil {
			return 0, err
		}
		if _, err := io.CopyN(&p.unread, p.Conn, int64(binary.BigEndian.Uint16(header[2:]))-8); err != nil {
			return 0, err
		}
	}
	return p.unread.Read(to)
}

func (p *packets) Write(data []byte) (int, error) {
	header := binary.BigEndian.AppendUint16([]byte{p.kind, 1}, uint16(len(data)+8))
	_, err := p.Conn.Write(append(append(header, 0, 0, 1, 0), data...))
	return len(data), err
}

const (
	replyPacket, preloginPacket = 4, 18
	encryptionOn, noEncryption  = 1, 2
)

// reachesLogin answers a pre-login, and tells whether the client then goes on to log in.
func reachesLogin(conn net.Conn, config *tls.Config, encryption byte) bool {
	defer conn.Close()
	stream := &packets{Conn: conn, kind: replyPacket}
	if _, err := stream.Read(make([]byte, 4096)); err != nil {
		return false
	}
	// The one option, ENCRYPTION, is a byte at offset 6.
	if _, err := stream.Write([]byte{1, 0, 6, 0, 1, 0xff, encryption}); err != nil {
		return false
	}
	stream.kind = preloginPacket
	if encryption == encryptionOn && tls.Server(stream, config).Handshake() != nil {
		return false
	}
	_, err := conn.Read(make([]byte, 1))
	return err == nil
}

func TestTheServersCertificateIsChecked(t *testing.T) {
	// Its certificate is self-signed, for 127.0.0.1 and example.com.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	config := &tls.Config{Certificates: lender.TLS.Certificates, MaxVersion: tls.VersionTLS12}
	dir := t.TempDir()
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})
	if err := os.WriteFile(filepath.Join(dir, "ca.pem"), certificate, 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		options    string
		encryption byte
		// advice is empty if the client is to log in.
		advice string
	}{
		{"", encryptionOn, "trustservercertificate=true"},
		{"certificate=ca.pem&hostnameincertificate=db.test", encryptionOn, "hostnameincertificate=NAME"},
		{"", noEncryption, "encrypt=disable"},
		{"certificate=ca.pem", encryptionOn, ""},
		{"servercertificate=ca.pem", encryptionOn, ""},
		{"trustservercertificate=true", encryptionOn, ""},
		{"encrypt=disable", noEncryption, ""},
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		reached := make(chan bool, 1)
		go func() {
			conn, err := listener.Accept()
			listener.Close()
			reached <- err == nil && reachesLogin(conn, config, c.encryption)
		}()
		db, err := Open(t.Context(), fmt.Sprintf("sqlserver://weir:hush@%s/dw?%s", listener.Addr(), c.options), dir)
		if err != nil {
			t.Fatal(err)
		}
		err = db.Read(t.Context(), func(warehouse.Reader) error { return nil })
		if login := <-reached; login != (c.advice == "") || !strings.Contains(fmt.Sprint(err), c.advice) {
			t.Errorf("with %q the login was sent: %t, and the error is %v", c.options, login, err)
		}
	}
}
