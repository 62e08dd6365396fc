package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/watchdog"
)

// No error shows a part of the URL, since any part of a malformed one may be a password.
var errURL = errors.New("the MySQL URL is not valid: write mysql://USER:PASSWORD@HOST:PORT/DATABASE, " +
	"with any @ / ? # or % in the password percent-encoded")

var options = []string{
	"ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "socket", "connect_timeout", "lock_timeout", "stall_timeout",
	"local_infile",
}

// settings are what a URL says.
type settings struct {
	config *mysql.Config
	// lockTimeout is in seconds. With 0 the server's own limits hold.
	lockTimeout  int
	stallTimeout time.Duration
	// streams is set if LOAD DATA LOCAL may be used.
	streams bool
}

func parseURL(address, dir string) (s settings, err error) {
	u, err := url.Parse(address)
	if err != nil || warehouse.StrayAt(address) || u.Fragment != "" || len(u.Path) < 2 {
		return s, errURL
	}
	query, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return s, errURL
	}
	for name := range query {
		if !slices.Contains(options, name) {
			return s, fmt.Errorf("the MySQL URL has an unknown option; the options are %s", strings.Join(options, ", "))
		}
	}
	c := mysql.NewConfig()
	c.User = u.User.Username()
	c.DBName = u.Path[1:]
	c.Addr = net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "3306"))
	c.Passwd, _ = u.User.Password()
	c.Net = "tcp"
	c.ClientFoundRows = true
	c.MaxAllowedPacket = 0
	c.Logger = &mysql.NopLogger{}
	c.ConnectionAttributes = "program_name:weir"
	if query.Has("socket") {
		c.Net, c.Addr = "unix", query.Get("socket")
	}
	// MariaDB's own client checks the certificate of a server on another machine. MySQL's does not.
	if u.Scheme == "mariadb" && c.Net == "tcp" && !query.Has("ssl-mode") && !isLoopback(u.Hostname()) {
		query.Set("ssl-mode", "verify_identity")
	}
	s.config = c
	connectTimeout, err := seconds(query, "connect_timeout")
	if err != nil {
		return s, err
	}
	c.Timeout = time.Duration(cmp.Or(connectTimeout, 15)) * time.Second
	stallTimeout, err := seconds(query, "stall_timeout")
	if err != nil {
		return s, err
	}
	s.stallTimeout = cmp.Or(time.Duration(stallTimeout)*time.Second, watchdog.DefaultTimeout)
	if s.lockTimeout, err = seconds(query, "lock_timeout"); err != nil {
		return s, err
	}
	if s.streams, err = strconv.ParseBool(cmp.Or(query.Get("local_infile"), "true")); err != nil {
		return s, errors.New("in the MySQL URL, local_infile needs true or false")
	}
	return s, errors.Join(c.Apply(mysql.TinyInt1IsBool(false)),
		secure(c, query, cmp.Or(u.Hostname(), "localhost"), dir))
}

func isLoopback(host string) bool {
	return host == "" || strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// adviseOnEncryption names the options that mend a failure to connect.
func adviseOnEncryption(err error) error {
	switch {
	case errors.Is(err, mysql.ErrNoTLS):
		return fmt.Errorf("%w. To connect without it, put ssl-mode=preferred in the URL", err)
	case strings.Contains(err.Error(), "x509:"):
		return fmt.Errorf("%w. In the URL, give ssl-ca=FILE, with the PEM of the authority that signed the server's "+
			"certificate. To trust any server, put ssl-mode=required", err)
	}
	return err
}

func seconds(query url.Values, name string) (int, error) {
	n, err := strconv.ParseUint(cmp.Or(query.Get(name), "0"), 10, 24)
	if err != nil {
		return 0, fmt.Errorf("in the MySQL URL, %s needs a number of seconds", name)
	}
	return int(n), nil
}

// secure follows the mysql client's options. With ssl-ca and no ssl-mode, it verifies the server's identity.
func secure(c *mysql.Config, query url.Values, host, dir string) error {
	read := func(option string) ([]byte, error) {
		path := query.Get(option)
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		return os.ReadFile(path)
	}
	mode := strings.ToLower(query.Get("ssl-mode"))
	c.TLS = &tls.Config{ServerName: host}
	if query.Has("ssl-ca") {
		mode, c.TLS.RootCAs = cmp.Or(mode, "verify_identity"), x509.NewCertPool()
		if pem, err := read("ssl-ca"); err != nil || !c.TLS.RootCAs.AppendCertsFromPEM(pem) {
			return errors.New("in the MySQL URL, ssl-ca needs a readable file of PEM certificates")
		}
	}
	if query.Has("ssl-cert") || query.Has("ssl-key") {
		certificate, certificateErr := read("ssl-cert")
		key, keyErr := read("ssl-key")
		pair, err := tls.X509KeyPair(certificate, key)
		if cmp.Or(certificateErr, keyErr, err) != nil {
			return errors.New("in the MySQL URL, ssl-cert and ssl-key need readable PEM files of a certificate " +
				"and its key")
		}
		c.TLS.Certificates = []tls.Certificate{pair}
	}
	switch mode {
	case "disabled":
		c.TLS = nil
	case "", "preferred":
		c.TLS.InsecureSkipVerify, c.AllowFallbackToPlaintext = true, true
	case "required":
		c.TLS.InsecureSkipVerify = true
	case "verify_ca":
		c.TLS.InsecureSkipVerify = true
		c.TLS.VerifyConnection = signedBy(c.TLS.RootCAs)
	case "verify_identity":
	default:
		return errors.New("in the MySQL URL, ssl-mode needs disabled, preferred, required, " +
			"verify_ca or verify_identity")
	}
	return nil
}

// signedBy verifies all but the host's name, which a server's own generated certificate lacks.
func signedBy(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		between := x509.NewCertPool()
		for _, certificate := range state.PeerCertificates[1:] {
			between.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots, Intermediates: between})
		return err
	}
}
