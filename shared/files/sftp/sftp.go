// Package sftp keeps files on a connection like sftp://user:password@host/folder?host_key=SHA256:….
package sftp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/files/remote"
)

const form = "sftp://USER:PASSWORD@HOST/FOLDER?host_key=SHA256:…"

// keyKinds has the algorithms for each kind of host key. A server shows one key at a time.
var keyKinds = [][]string{
	{ssh.KeyAlgoED25519},
	{ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521},
	{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256, ssh.KeyAlgoRSA},
}

var errUnknownKey = errors.New("unknown host key")

type server struct {
	address, user string
	auth          []ssh.AuthMethod
	// trusted holds the fingerprints of host keys.
	trusted []string
}

// Open checks a connection's URL, and does not connect yet.
func Open(address string) (*remote.Location, error) {
	parsed, err := remote.Parse(address, form, "host_key", "private_key", "passphrase")
	if err != nil {
		return nil, err
	}
	s := &server{address: remote.Address(parsed, "22"), user: parsed.User.Username()}
	if s.user == "" {
		return nil, errors.New("it needs a user, as in " + form)
	}
	for _, key := range parsed.Query()["host_key"] {
		// A fingerprint is pasted as it is, and a URL reads its + as a space.
		s.trusted = append(s.trusted,
			strings.TrimRight(strings.ReplaceAll(strings.TrimSuffix(key, "\n"), " ", "+"), "="))
	}
	if s.auth, err = credentials(parsed); err != nil {
		return nil, err
	}
	return remote.New(parsed.Path, s.dial), nil
}

func credentials(parsed *url.URL) (methods []ssh.AuthMethod, err error) {
	if key := parsed.Query().Get("private_key"); key != "" {
		signer, err := ssh.ParsePrivateKey([]byte(key))
		if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked && parsed.Query().Has("passphrase") {
			signer, err = ssh.ParsePrivateKeyWithPassphrase([]byte(key), []byte(parsed.Query().Get("passphrase")))
		}
		if err != nil {
			return nil, fmt.Errorf(
				"private_key needs the text of an OpenSSH or PEM key, and passphrase if that is locked: %w", err)
		}
		methods = append(methods, ssh.PublicKeys(signer))
	}
	if password, ok := parsed.User.Password(); ok {
		methods = append(methods, ssh.Password(password),
			ssh.KeyboardInteractive(func(_, _ string, questions []string, _ []bool) ([]string, error) {
				return slices.Repeat([]string{password}, len(questions)), nil
			}))
	}
	if len(methods) == 0 {
		return nil, errors.New("it needs a password or a private_key")
	}
	return methods, nil
}

// dial asks for each kind of host key until one is trusted. No credential is sent before that.
func (s *server) dial(ctx context.Context) (remote.Session, error) {
	var shown []string
	check := func(_ string, _ net.Addr, key ssh.PublicKey) error {
		fingerprint := ssh.FingerprintSHA256(key)
		if slices.Contains(s.trusted, fingerprint) {
			return nil
		}
		shown = append(shown, fingerprint+" ("+key.Type()+")")
		return errUnknownKey
	}
	var err error
	for _, algorithms := range keyKinds {
		var session remote.Session
		session, err = s.login(ctx, &ssh.ClientConfig{
			User: s.user, Auth: s.auth, HostKeyAlgorithms: algorithms, HostKeyCallback: check,
		})
		_, lacking := errors.AsType[*ssh.AlgorithmNegotiationError](err)
		if !lacking && !errors.Is(err, errUnknownKey) {
			return session, err
		}
	}
	keys := strings.Join(shown, ", ")
	switch {
	case len(shown) == 0:
		return nil, err
	case len(s.trusted) == 0:
		return nil, fmt.Errorf("the connection has no host_key. %s shows %s; confirm one with its owner, "+
			"and add ?host_key=SHA256:… to the URL", s.address, keys)
	default:
		return nil, fmt.Errorf("%s does not have the connection's host_key, so it may be another server. It shows %s",
			s.address, keys)
	}
}

func (s *server) login(ctx context.Context, config *ssh.ClientConfig) (remote.Session, error) {
	conn, err := remote.Dial(ctx, s.address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	secured, channels, requests, err := ssh.NewClientConn(conn, s.address, config)
	if errors.Is(err, io.EOF) {
		err = files.ErrBroken
	}
	if err != nil {
		return nil, fmt.Errorf("cannot log in to %s as %s: %w", s.address, s.user, err)
	}
	return start(ssh.NewClient(secured, channels, requests))
}
