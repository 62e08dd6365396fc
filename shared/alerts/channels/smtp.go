package channels

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/weir-etl/weir/shared/alerts"

	netmail "net/mail"
	"net/url"
	"strconv"
	"strings"

	"github.com/wneessen/go-mail"

	"github.com/weir-etl/weir/shared/spec"
)

const maxMailSubject = 200

var errMailURL = errors.New("the URL is not valid: write smtp://USER:PASSWORD@HOST:PORT or smtps://..., " +
	"with any @ / ? # or % in the password percent-encoded; its one option is ?tls=on or ?tls=off")

// mailServer is what an smtp:// or smtps:// URL says.
type mailServer struct {
	host string
	port int
	user *url.Userinfo
	// implicitTLS encrypts from the first byte. startTLS switches to TLS before any password or address is sent.
	implicitTLS, startTLS bool
}

func parseMailServer(address string) (mailServer, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || strings.Trim(parsed.Path, "/") != "" || parsed.Fragment != "" {
		return mailServer{}, errMailURL
	}
	server := mailServer{host: parsed.Hostname(), user: parsed.User}
	defaultPort := "587"
	switch parsed.Scheme + "?" + parsed.RawQuery {
	case "smtps?", "smtps?tls=on":
		server.implicitTLS, defaultPort = true, "465"
	case "smtp?":
		server.startTLS = server.host != "localhost" && !net.ParseIP(server.host).IsLoopback()
	case "smtp?tls=on":
		server.startTLS = true
	case "smtp?tls=off":
	default:
		return mailServer{}, errMailURL
	}
	if !server.implicitTLS && !server.startTLS {
		defaultPort = "25"
	}
	if server.port, err = strconv.Atoi(cmp.Or(parsed.Port(), defaultPort)); err != nil {
		return mailServer{}, errMailURL
	}
	return server, nil
}

func (s Sender) mail(ctx context.Context, channel spec.Channel, alert alerts.Alert) error {
	address, err := s.resolveURL(ctx, channel.SMTP)
	if err != nil {
		return err
	}
	server, err := parseMailServer(address)
	if err != nil {
		return err
	}
	message, err := s.compose(ctx, channel, alert)
	if err != nil {
		return err
	}
	client, err := mail.NewClient(server.host, s.mailOptions(ctx, server)...)
	if err != nil {
		return err
	}
	err = client.DialAndSendWithContext(ctx, message)
	if message.IsDelivered() {
		return nil
	}
	return err
}

func (s Sender) mailOptions(ctx context.Context, server mailServer) []mail.Option {
	secure := &tls.Config{ServerName: server.host, RootCAs: s.roots, MinVersion: tls.VersionTLS12}
	dial := func(dialing context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{}).DialContext(dialing, network, address)
		if err != nil {
			return nil, err
		}
		// The client heeds a context only while it dials, and leaves the connection open if the greeting fails.
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		if server.implicitTLS {
			return tls.Client(conn, secure), nil
		}
		return conn, nil
	}
	policy := mail.NoTLS
	if server.startTLS {
		policy = mail.TLSMandatory
	}
	options := []mail.Option{
		mail.WithPort(server.port), mail.WithTimeout(timeout), mail.WithDialContextFunc(dial),
		mail.WithTLSConfig(secure), mail.WithTLSPolicy(policy),
	}
	if server.user == nil {
		return options
	}
	// Without TLS, this method sends a password only to the same machine.
	method := mail.SMTPAuthPlain
	if server.startTLS {
		method = mail.SMTPAuthAutoDiscover
	}
	password, _ := server.user.Password()
	return append(options, mail.WithSMTPAuth(method), mail.WithUsername(server.user.Username()),
		mail.WithPassword(password))
}

func (s Sender) compose(ctx context.Context, channel spec.Channel, alert alerts.Alert) (*mail.Msg, error) {
	from, err := s.mailboxes(ctx, channel.From)
	if err != nil {
		return nil, fmt.Errorf("from: %w", err)
	}
	to, err := s.mailboxes(ctx, strings.Join(channel.To, ", "))
	if err != nil {
		return nil, fmt.Errorf("to: %w", err)
	}
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.FromMailAddress(from[0])
	message.ToMailAddress(to...)
	message.Subject(subject(alert, maxMailSubject))
	message.SetGenHeader("Auto-Submitted", "auto-generated")
	message.SetBodyString(mail.TypeTextPlain, body(alert))
	return message, nil
}

func (s Sender) mailboxes(ctx context.Context, template string) ([]*netmail.Address, error) {
	text, err := s.Resolve(ctx, template)
	if err != nil {
		return nil, err
	}
	list, err := netmail.ParseAddressList(strings.TrimSpace(text))
	if err != nil || len(list) == 0 {
		return nil, fmt.Errorf("%q does not give mail addresses such as ops@example.com", template)
	}
	return list, nil
}
