package spec

import (
	"cmp"
	"net/mail"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

var alertKinds = []string{
	string(AlertGate), string(AlertFailed), string(AlertStalled), string(AlertDeadline), string(AlertWorker),
	string(AlertMonitor), string(AlertMissed), string(AlertControl), string(AlertArrival), string(AlertHits), string(AlertNotify),
}

// resolveAlerts checks those of every environment, and applies the chosen one.
func (p *parser) resolveAlerts(env string) {
	p.checkChannels(p.root.get("alerts"), p.project.Alerts)
	for name, environment := range p.project.Environments {
		p.checkChannels(p.root.get("environments", name, "alerts"), environment.Alerts)
	}
	p.ownAlerts = p.project.Alerts
	if p.environmentNode(env).has("alerts") {
		p.project.Alerts = p.project.Environments[cmp.Or(env, DefaultEnv)].Alerts
	}
}

func (p *parser) checkChannels(list *node, channels []Channel) {
	for i, channel := range channels {
		n := list.item(i)
		for j, kind := range channel.On {
			at := n.get("on").item(j)
			if !slices.Contains(alertKinds, string(kind)) {
				p.fault(at, `there is no alert %q; choose from "%s"`, kind, strings.Join(alertKinds, `", "`))
			}
		}
		if n.has("on") && len(channel.On) == 0 {
			p.fault(n.get("on"), "on needs at least one kind of alert; leave it out to send them all")
		}
		p.checkChannel(n, channel)
	}
}

var topicPattern = regexp.MustCompile(`^arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+$`)

func (p *parser) checkChannel(n *node, channel Channel) {
	p.checkAddress(n, "webhook", channel.Webhook, "a URL such as https://example.com/hook", hasScheme("https", "http"))
	p.checkAddress(n, "smtp", channel.SMTP, "a URL such as smtp://user:${secret:NAME}@host:587 or smtps://host", hasScheme("smtp", "smtps"))
	p.checkAddress(n, "sns", channel.SNS, "the ARN of a standard topic, such as arn:aws:sns:us-east-1:123456789012:alerts", func(text string) bool {
		return strings.Contains(text, "${") || topicPattern.MatchString(text)
	})
	for _, key := range []string{"from", "to"} {
		if n.has(key) && (n.has("webhook") || n.has("sns")) {
			p.fault(n.key(key), "%s is only for smtp", key)
		} else if n.has("smtp") && (!n.has(key) || key == "to" && len(channel.To) == 0) {
			p.fault(n.get(key), "smtp needs a mail address in %s", key)
		}
	}
	checkMailbox := func(at *node, text string) {
		if err := checkReferences(text); err != nil {
			p.fault(at, "%v", err)
		} else if _, err := mail.ParseAddressList(text); err != nil && !referencePattern.MatchString(text) {
			p.fault(at, "%q is not a mail address such as ops@example.com", text)
		}
	}
	if n.has("from") {
		checkMailbox(n.get("from"), channel.From)
	}
	for i, text := range channel.To {
		checkMailbox(n.get("to").item(i), text)
	}
}

// checkAddress never repeats the text in a message, since any part of it may be a secret.
func (p *parser) checkAddress(channel *node, key, text, want string, valid func(string) bool) {
	switch n, err := channel.get(key), checkReferences(text); {
	case !channel.has(key):
	case err != nil:
		p.fault(n, "%v", err)
	case strings.Contains(text, "{{"):
		p.fault(n, "%s cannot hold macros; use environments, or ${env:NAME}", key)
	case splitURL(text).hasLiteralPassword():
		p.fault(n, "%s holds a password, which would be stored with the definitions; put ${env:NAME} or ${secret:NAME} in its place", key)
	case !strings.HasPrefix(text, "${") && !valid(text):
		p.fault(n, "%s needs %s, or ${env:NAME} or ${secret:NAME}", key, want)
	}
}

func hasScheme(schemes ...string) func(string) bool {
	return func(text string) bool {
		address, err := url.Parse(referencePattern.ReplaceAllString(text, "1"))
		return err == nil && address.Host != "" && slices.Contains(schemes, address.Scheme)
	}
}

func (p *parser) checkMonitor(n *node, step *Step) {
	monitor := step.Monitor
	if *monitor == (Monitor{}) && len(n.keys) == 0 {
		p.fault(n, "monitor needs at least one of %s", strings.Join(shapeOf(monitorType).keys, ", "))
	}
	if n.has("log") && p.filled(n, "log", monitor.Log) {
		if _, err := regexp.Compile(monitor.Log); err != nil {
			p.fault(n.get("log"), "log needs a regular expression: %v", err)
		}
	}
	if monitor.MinRows != nil && monitor.MaxRows != nil && *monitor.MinRows > *monitor.MaxRows {
		p.fault(n.get("max_rows"), "max_rows (%d) is less than min_rows (%d)", *monitor.MaxRows, *monitor.MinRows)
	}
	writes := step.AsLoad() != nil || step.SQL != nil || step.Update != nil
	for key, counted := range map[string]bool{
		"min_rows": writes, "max_rows": writes, "max_rejects": step.Load != nil,
	} {
		if n.has(key) && !counted && step.Kind() != "" {
			p.fault(n.key(key), "%s would never raise an alert, because this %s step has no such count", key, step.Kind())
		}
	}
}
