// Package channels delivers one alert to one channel. Storing and retrying are the engine's work.
package channels

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/advice/commands"
	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/spec"
)

// timeout limits one delivery.
const timeout = 20 * time.Second

// Sender sends alerts.
type Sender struct {
	// Resolve replaces each ${env:NAME} and ${secret:NAME}.
	Resolve func(ctx context.Context, text string) (string, error)

	// roots, if set, replace the system's certificate authorities for mail.
	roots *x509.CertPool
}

// Send returns nil once the channel has accepted the alert. Its errors never quote the channel's URL.
func (s Sender) Send(ctx context.Context, channel spec.Channel, alert alerts.Alert) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("there was no answer within %s", timeout))
	defer cancel()
	var err error
	switch {
	case channel.Webhook != "":
		err = s.post(ctx, channel, alert)
	case channel.SMTP != "":
		err = s.mail(ctx, channel, alert)
	case channel.SNS != "":
		err = s.publish(ctx, channel, alert)
	default:
		return errors.New("the channel has no webhook, smtp or sns")
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return fmt.Errorf("%s: %w", channel.Kind(), err)
}

func (s Sender) resolveURL(ctx context.Context, template string) (string, error) {
	address, err := spec.ExpandURL(template, func(reference spec.Reference) (string, error) {
		return s.Resolve(ctx, reference.String())
	})
	return strings.TrimSpace(address), err
}

// body is an alert as plain text.
func body(alert alerts.Alert) string {
	text := strings.ToValidUTF8(WithCommands(alert), "?")
	if strings.TrimSpace(text) == "" {
		text = alert.Subject
	}
	if !strings.Contains(text, alert.Link) {
		text += "\n\n" + alert.Link
	}
	return text
}

// subject is one line of at most so many bytes, whatever the alert holds.
func subject(alert alerts.Alert, limit int) string {
	words := strings.FieldsFunc(alert.Subject, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	if len(words) == 0 {
		return "Weir"
	}
	return cut(strings.Join(words, " "), limit)
}

func cut(text string, limit int) string {
	const more = "..."
	if len(text) > limit {
		text = text[:limit-len(more)] + more
	}
	return strings.ToValidUTF8(text, "")
}

// WithCommands is an alert's text, with a command in the place of each action that it names.
func WithCommands(alert alerts.Alert) string {
	return commands.ToServer(alert.Server).Word(advice.Message{Text: alert.Text, Next: alert.Next})
}
