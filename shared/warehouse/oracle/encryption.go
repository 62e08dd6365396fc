package oracle

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/sijms/go-ora/v2/configurations"

	"github.com/weir-etl/weir/shared/warehouse/sqlconn"
)

var errPlain = errors.New("the server did not agree to encrypt the connection. " +
	"Use TLS, with ssl=true in the URL, or add encryption=accepted to connect without encryption")

// requireEncryption asks for Oracle's native encryption, unless the URL has TLS or makes its own choice. A server
// accepts it by default, but Oracle's clients do not ask. It tells whether encryption is then required.
func requireEncryption(options url.Values, config *configurations.ConnectionConfig) bool {
	overTLS := config.SSL || slices.ContainsFunc(config.Servers, func(server configurations.ServerAddr) bool {
		return strings.EqualFold(server.Protocol, "tcps")
	})
	// A server may refuse to use both at once.
	if !options.Has("encryption") && !overTLS {
		options.Set("encryption", "required")
	}
	return overTLS || strings.EqualFold(options.Get("encryption"), "required")
}

// encryptedSocket dials connections on which the driver cannot log in without encryption. The driver itself only tells the
// server that encryption is required, and goes on whatever the answer.
type encryptedSocket struct{ *sqlconn.Socket }

func (s encryptedSocket) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := s.Socket.DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return encryptedConn{conn}, nil
}

type encryptedConn struct{ net.Conn }

// greeting ends the first message that the driver sends once encryption has been negotiated, before the login.
var greeting = []byte("\x01\x06\x00OracleClientGo\x00")

func (c encryptedConn) Write(packet []byte) (int, error) {
	if bytes.HasSuffix(packet, greeting) {
		return 0, errPlain
	}
	return c.Conn.Write(packet)
}

// adviseOnEncryption names the options that mend a failure to connect.
func adviseOnEncryption(err error) error {
	if _, unverified := errors.AsType[*tls.CertificateVerificationError](err); unverified {
		return fmt.Errorf("%w. In the URL, give wallet=FOLDER, with the authority that signed the server's certificate. "+
			"To trust any server, add ssl+verify=false", err)
	}
	// With 12650 the two sides have no algorithm in common, and with 12660 one of them refuses encryption.
	if message := strings.ToLower(err.Error()); strings.Contains(message, "ora-12650") || strings.Contains(message, "ora-12660") {
		return fmt.Errorf("%w: %w", err, errPlain)
	}
	return err
}
