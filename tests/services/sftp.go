package services

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/url"
	"os/exec"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/weir-etl/weir/tests/skip"
)

// SFTPServer is a FileServer whose URL has a private key and the first host key.
type SFTPServer struct {
	FileServer
	// HostKeys are fingerprints, of two kinds of key.
	HostKeys []string
	// Passwords counts those that clients have sent.
	Passwords *atomic.Int32
}

// SFTP serves a folder with OpenSSH's sftp-server. Go's SSH library does the login, since sshd knows only the
// machine's own accounts.
func SFTP(t testing.TB) SFTPServer {
	t.Helper()
	program, err := exec.LookPath("sftp-server")
	if err != nil {
		skip.Missing(t, "SFTP", getFileServers)
	}
	server := SFTPServer{FileServer: FileServer{Dir: t.TempDir()}, Passwords: &atomic.Int32{}}
	_, userKey, _ := ed25519.GenerateKey(nil)
	user, err := ssh.NewSignerFromKey(userKey)
	must(t, err)
	admit := func(known bool) (*ssh.Permissions, error) {
		if !known {
			return nil, errors.New("unknown user")
		}
		return &ssh.Permissions{}, nil
	}
	config := &ssh.ServerConfig{
		PasswordCallback: func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			server.Passwords.Add(1)
			return admit(string(password) == Password)
		},
		PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			return admit(bytes.Equal(key.Marshal(), user.PublicKey().Marshal()))
		},
	}
	_, first, _ := ed25519.GenerateKey(nil)
	second, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	for _, key := range []any{first, second} {
		signer, err := ssh.NewSignerFromKey(key)
		must(t, err)
		config.AddHostKey(signer)
		server.HostKeys = append(server.HostKeys, ssh.FingerprintSHA256(signer.PublicKey()))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serveSFTP(conn, config, exec.Command(program, "-d", server.Dir))
		}
	}()
	block, err := ssh.MarshalPrivateKey(userKey, "")
	must(t, err)
	options := url.Values{"host_key": server.HostKeys[:1], "private_key": {string(pem.EncodeToMemory(block))}}
	server.URL = &url.URL{
		Scheme: "sftp", User: url.User("weir"), Host: listener.Addr().String(), RawQuery: options.Encode(),
	}
	return server
}

// serveSFTP leaves it to the client to report what goes wrong.
func serveSFTP(conn net.Conn, config *ssh.ServerConfig, server *exec.Cmd) {
	defer conn.Close()
	_, channels, global, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(global)
	for asked := range channels {
		channel, requests, err := asked.Accept()
		if err != nil {
			return
		}
		if subsystem := <-requests; subsystem == nil || subsystem.Reply(true, nil) != nil {
			return
		}
		input, err := server.StdinPipe()
		server.Stdout = channel
		if err != nil || server.Start() != nil {
			return
		}
		_, _ = io.Copy(input, channel)
		input.Close()
		_ = server.Wait()
	}
}
