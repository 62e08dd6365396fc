package channels

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"mime"
	"mime/quotedprintable"
	"net"
	"net/http/httptest"
	"net/mail"
	"strings"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/weir-etl/weir/shared/spec"
)

const mailPassword = "s3cret/@#"

func mailTo(server string) spec.Channel {
	return spec.Channel{SMTP: server, From: "Weir <weir@example.com>", To: []string{"ops@example.com"}}
}

// delivery is a server's session.
type delivery struct {
	user, from string
	to         []string
	encrypted  bool
	data       []byte
	done       chan<- delivery
}

func (*delivery) Reset()                   {}
func (*delivery) Logout() error            { return nil }
func (*delivery) AuthMechanisms() []string { return []string{sasl.Plain} }

func (d *delivery) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		d.user = user
		if password != mailPassword {
			return errors.New("wrong password")
		}
		return nil
	}), nil
}

func (d *delivery) Mail(from string, _ *smtp.MailOptions) error {
	d.from = from
	return nil
}

func (d *delivery) Rcpt(to string, _ *smtp.RcptOptions) error {
	d.to = append(d.to, to)
	if strings.HasPrefix(to, "gone@") {
		return errors.New("no such mailbox")
	}
	return nil
}

func (d *delivery) Data(message io.Reader) (err error) {
	d.data, err = io.ReadAll(message)
	d.done <- *d
	return err
}

// mailbox starts a server whose security is "plain", "starttls" or "tls", and returns a sender that trusts it.
func mailbox(t *testing.T, security string) (trusting Sender, address string, deliveries chan delivery) {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	trusting = sender(map[string]string{"password": mailPassword, "team": "a@example.com, B <b@example.com>", "forged": "a@example.com\r\nBcc: c@example.com"})
	trusting.roots = x509.NewCertPool()
	trusting.roots.AddCert(certified.Certificate())

	deliveries = make(chan delivery, 1)
	server := smtp.NewServer(smtp.BackendFunc(func(conn *smtp.Conn) (smtp.Session, error) {
		_, encrypted := conn.TLSConnectionState()
		return &delivery{encrypted: encrypted, done: deliveries}, nil
	}))
	server.AllowInsecureAuth, server.ErrorLog = true, log.New(io.Discard, "", 0)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	secure := (&tls.Config{Certificates: certified.TLS.Certificates})
	switch security {
	case "starttls":
		server.TLSConfig = secure
	case "tls":
		listener = tls.NewListener(listener, secure)
	}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
	return trusting, listener.Addr().String(), deliveries
}

func TestMail(t *testing.T) {
	for security, form := range map[string]string{"plain": "smtp://%s", "starttls": "smtp://%s?tls=on", "tls": "smtps://%s"} {
		trusting, address, deliveries := mailbox(t, security)
		channel := mailTo(fmt.Sprintf(form, "weir:${secret:password}@"+address))
		channel.To = append(channel.To, "${env:team}")
		if err := trusting.Send(t.Context(), channel, sample); err != nil {
			t.Fatalf("%s: %v", security, err)
		}
		got := <-deliveries
		if envelope := fmt.Sprint(got.user, " ", got.from, got.to); envelope != "weir weir@example.com[ops@example.com a@example.com b@example.com]" || got.encrypted == (security == "plain") {
			t.Errorf("%s: %s, encrypted: %v", security, envelope, got.encrypted)
		}
		message, err := mail.ReadMessage(bytes.NewReader(got.data))
		if err != nil {
			t.Fatal(err)
		}
		subject, _ := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
		text, _ := io.ReadAll(quotedprintable.NewReader(message.Body))
		if subject != "日报 waits Bcc: thief@example.com" || message.Header.Get("Bcc") != "" || strings.TrimSpace(string(text)) != sample.Text+"\r\n\r\n"+sample.Link {
			t.Errorf("%s:\n%s", security, got.data)
		}
	}
}

func TestMailThatIsNotSent(t *testing.T) {
	trusting, plain, deliveries := mailbox(t, "plain")
	_, secure, _ := mailbox(t, "tls")
	_, upgrading, _ := mailbox(t, "starttls")
	to := func(recipient string) spec.Channel {
		return spec.Channel{SMTP: "smtp://" + plain, From: "weir@example.com", To: []string{recipient}}
	}
	for want, channel := range map[string]spec.Channel{
		"STARTTLS":                     mailTo("smtp://" + plain + "?tls=on"),
		"wrong password":               mailTo("smtp://weir:s3cret@" + plain),
		"the URL is not valid":         mailTo("smtp://weir:s3cret/x@" + plain),
		"its one option":               mailTo("smtp://" + plain + "?tls=maybe"),
		"no such mailbox":              to("gone@example.com"),
		"does not give mail addresses": to("${env:forged}"),
	} {
		expectError(t, trusting.Send(t.Context(), channel, sample), want)
	}
	expectError(t, sender(nil).Send(t.Context(), mailTo("smtps://"+secure), sample), "certificate")
	expectError(t, sender(nil).Send(t.Context(), mailTo("smtp://"+upgrading+"?tls=on"), sample), "certificate")
	if len(deliveries) > 0 {
		t.Errorf("delivered %s", (<-deliveries).data)
	}
}

func TestMailToAnotherMachineNeedsTLS(t *testing.T) {
	for address, want := range map[string]mailServer{
		"smtp://mail.example.com":         {host: "mail.example.com", port: 587, startTLS: true},
		"smtp://mail.example.com:25":      {host: "mail.example.com", port: 25, startTLS: true},
		"smtp://mail.example.com?tls=off": {host: "mail.example.com", port: 25},
		"smtps://mail.example.com":        {host: "mail.example.com", port: 465, implicitTLS: true},
		"smtp://localhost":                {host: "localhost", port: 25},
	} {
		if got, err := parseMailServer(address); got != want || err != nil {
			t.Errorf("%s: %+v, %v", address, got, err)
		}
	}
}
