package services

import (
	"bufio"
	"crypto/x509"
	_ "embed"
	"encoding/pem"
	"io"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/tests/skip"
)

const getFileServers = "run make test with micromamba on PATH, or install OpenSSH's sftp-server, " +
	"and pyftpdlib and pyOpenSSL for python3"

// Password is that of the user weir on every file server.
const Password = "p@ss word"

// FileServer is a server on loopback, which stops when the test ends.
type FileServer struct {
	URL *url.URL
	// Dir is the local folder that URL leads to.
	Dir string
}

//go:embed ftpd.py
var ftpd string

// FTP starts pyftpdlib's server. The scheme is "ftp", or "ftps" for one that insists on TLS.
func FTP(t testing.TB, scheme string) FileServer {
	t.Helper()
	python := os.Getenv("WEIR_TEST_FTP_PYTHON")
	if python == "" {
		python = "python3"
		if exec.Command(python, "-c", "import pyftpdlib.handlers, OpenSSL").Run() != nil {
			skip.Missing(t, "FTP", getFileServers)
		}
	}
	dir := t.TempDir()
	options := url.Values{}
	server := exec.Command(python, "-c", ftpd, dir)
	if scheme == "ftps" {
		// This is a ready-made certificate for 127.0.0.1.
		lender := httptest.NewTLSServer(nil)
		lender.Close()
		key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw})
		options.Set("ca", string(certificate))
		file := filepath.Join(t.TempDir(), "server.pem")
		must(t, err, os.WriteFile(file,
			append(certificate, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600))
		server.Args = append(server.Args, file)
	}
	address := startUntil(t, server, "listening on")
	return FileServer{
		&url.URL{
			Scheme: scheme, User: url.UserPassword("weir", Password), Host: address, RawQuery: options.Encode(),
		}, dir,
	}
}

// startUntil starts a server, waits for a line of its standard error, and returns the rest of that line.
func startUntil(t testing.TB, server *exec.Cmd, ready string) string {
	t.Helper()
	output, err := server.StderrPipe()
	must(t, err)
	must(t, server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill() // it may have ended by itself
		_ = server.Wait()
	})
	defer time.AfterFunc(time.Minute, func() { output.Close() }).Stop()
	var said []string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if _, rest, found := strings.Cut(lines.Text(), ready); found {
			go func() {
				_, _ = io.Copy(io.Discard, output) // a full pipe would stop the server
			}()
			return strings.TrimSpace(rest)
		}
		said = append(said, lines.Text())
	}
	t.Fatalf("%s did not start:\n%s", server.Path, strings.Join(said, "\n"))
	return ""
}
