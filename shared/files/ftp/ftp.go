// Package ftp keeps files on a connection like ftp://user:password@host/folder, or ftps:// for TLS.
package ftp

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"

	"github.com/jlaffaye/ftp"

	"github.com/weir-etl/weir/shared/files/remote"
)

const implicitPort = "990"

type server struct {
	address, user, password string
	// tls is nil for plain FTP.
	tls *tls.Config
	// implicit is set if the connection starts with TLS, and so does not ask for it.
	implicit bool
}

// Open checks a connection's URL, and does not connect yet.
func Open(address string) (*remote.Location, error) {
	parsed, err := remote.Parse(address, "ftp://USER:PASSWORD@HOST/FOLDER, or ftps:// for TLS", "tls", "ca")
	if err != nil {
		return nil, err
	}
	options := parsed.Query()
	s := &server{address: remote.Address(parsed, "21"), user: cmp.Or(parsed.User.Username(), "anonymous")}
	s.password, _ = parsed.User.Password()
	if parsed.Scheme == "ftp" {
		if len(options) > 0 {
			return nil, errors.New("tls and ca need an ftps:// connection")
		}
		return remote.New(parsed.Path, s.dial), nil
	}
	// Many servers take a data connection only if it resumes the session of the control connection.
	s.tls = &tls.Config{
		ServerName: parsed.Hostname(), ClientSessionCache: tls.NewLRUClientSessionCache(0),
		MinVersion: tls.VersionTLS12,
	}
	switch options.Get("tls") {
	case "":
		s.implicit = parsed.Port() == implicitPort
	case "implicit":
		s.implicit = true
		s.address = remote.Address(parsed, implicitPort)
	case "explicit":
	default:
		return nil, errors.New("tls needs to be explicit or implicit")
	}
	if options.Has("ca") {
		s.tls.RootCAs = x509.NewCertPool()
		if !s.tls.RootCAs.AppendCertsFromPEM([]byte(options.Get("ca"))) {
			return nil, errors.New("ca needs the text of a PEM certificate")
		}
	}
	return remote.New(parsed.Path, s.dial), nil
}

func (s *server) dial(ctx context.Context) (remote.Session, error) {
	session := &session{}
	session.life, session.end = context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, session.end)()
	control := true
	options := []ftp.DialOption{ftp.DialWithDialFunc(func(_, address string) (net.Conn, error) {
		conn, err := session.connect(address, !control)
		if err == nil && s.tls != nil && (s.implicit || !control) {
			conn = tls.Client(conn, s.tls)
		}
		control = false
		return conn, err
	})}
	if s.implicit {
		options = append(options, ftp.DialWithTLS(s.tls))
	} else if s.tls != nil {
		options = append(options, ftp.DialWithExplicitTLS(s.tls))
	}
	var err error
	if session.conn, err = ftp.Dial(s.address, options...); err == nil {
		err = session.conn.Login(s.user, s.password)
	}
	if err == nil {
		session.home, err = session.conn.CurrentDir()
	}
	if err == nil {
		return session, nil
	}
	session.end()
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return nil, fmt.Errorf(
			"the certificate of %s is not trusted; if it is the server's own, give it as ?ca=${secret:NAME}: %w",
			s.address, err)
	}
	return nil, fmt.Errorf("cannot log in to %s as %s: %w", s.address, s.user, classify(err))
}
