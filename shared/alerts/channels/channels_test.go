package channels

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/spec"
)

var sample = alerts.Alert{
	ID: "1", Kind: spec.AlertGate, Project: "telecom", Run: "daily/2026-11-30", At: time.Date(2026, 12, 1, 2, 30, 0, 0, time.UTC),
	Subject: "日报 waits\r\nBcc: thief@example.com", Text: "It's \"late\".\r\n.\r\nMAIL FROM:<x@example.com>", Link: "https://weir.example.com/gate",
}

func sender(values map[string]string) Sender {
	return Sender{Resolve: func(_ context.Context, text string) (string, error) {
		return spec.ExpandReferences(text, func(reference spec.Reference) (string, error) { return values[reference.Name], nil })
	}}
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("got %v, want %q and no secret", err, want)
	}
}

func TestWebhook(t *testing.T) {
	received := make(chan alerts.Alert, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch user, password, _ := r.BasicAuth(); {
		case r.URL.Path == "/moved/s3cret":
			http.Redirect(w, r, "/", http.StatusFound)
		case user != "weir" || password != "s3cret/@#" || r.Header.Get("Content-Type") != "application/json":
			http.Error(w, "no hook at "+r.URL.Path, http.StatusForbidden)
		default:
			var alert alerts.Alert
			if err := json.NewDecoder(r.Body).Decode(&alert); err != nil {
				t.Error(err)
			}
			received <- alert
			w.WriteHeader(http.StatusNoContent)
		}
	}))
	defer server.Close()
	send := func(address string) error {
		return sender(map[string]string{"password": "s3cret/@#"}).Send(t.Context(), spec.Channel{Webhook: address}, sample)
	}
	if err := send(strings.Replace(server.URL, "//", "//weir:${secret:password}@", 1)); err != nil {
		t.Fatal(err)
	}
	want := sample
	want.Text += "\n\n" + want.Link
	if got := <-received; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	expectError(t, send(server.URL+"/s3cret"), "webhook: the server answered 403 Forbidden")
	expectError(t, send(server.URL+"/moved/s3cret"), "302")
	expectError(t, send("s3cret"), "not valid")
	server.Close()
	expectError(t, send(server.URL+"/s3cret"), "refused")
}

func TestASilentServerDoesNotHoldTheSender(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	address := listener.Addr().String()
	for _, channel := range []spec.Channel{{Webhook: "http://" + address}, mailTo("smtp://" + address), mailTo("smtps://" + address)} {
		ctx, cancel := context.WithTimeoutCause(t.Context(), 20*time.Millisecond, errors.New("time is up"))
		expectError(t, sender(nil).Send(ctx, channel, sample), "time is up")
		cancel()
	}
}

func TestSNS(t *testing.T) {
	const topic = "arn:aws:sns:eu-west-3:123456789012:alerts"
	received := make(chan url.Values, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("TopicArn") != topic || !strings.Contains(r.Header.Get("Authorization"), "/eu-west-3/sns/") {
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprint(w, "<ErrorResponse><Error><Code>NotFound</Code><Message>Topic does not exist</Message></Error></ErrorResponse>")
			return
		}
		received <- r.Form
		_, _ = io.WriteString(w, "<PublishResponse><PublishResult><MessageId>1</MessageId></PublishResult></PublishResponse>")
	}))
	defer server.Close()
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL_SNS": server.URL, "AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
		"AWS_REGION": "us-east-1", "AWS_PROFILE": "", "AWS_CONFIG_FILE": t.TempDir() + "/none", "AWS_SHARED_CREDENTIALS_FILE": t.TempDir() + "/none",
	} {
		t.Setenv(name, value)
	}
	long := sample
	long.Subject, long.Text = sample.Subject+strings.Repeat("x", 100), strings.Repeat("中", 100_000)
	if err := sender(map[string]string{"topic": topic + "\n"}).Send(t.Context(), spec.Channel{SNS: "${env:topic}"}, long); err != nil {
		t.Fatal(err)
	}
	got := <-received
	if subject := got.Get("Subject"); !strings.HasPrefix(subject, "?? waits Bcc: thief") || len(subject) > 99 {
		t.Errorf("subject %q", subject)
	}
	if message := got.Get("Message"); !strings.HasSuffix(message, "中...") || len(message) > 256<<10 {
		t.Errorf("a message of %d bytes", len(message))
	}
	expectError(t, sender(nil).Send(t.Context(), spec.Channel{SNS: topic + "2"}, sample), "Topic does not exist")
	expectError(t, sender(nil).Send(t.Context(), spec.Channel{SNS: "alerts"}, sample), "not valid")
}
