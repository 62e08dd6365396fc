package spec

import (
	"cmp"
	"net/mail"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec/decode"
)

var alertKinds = []string{
	string(AlertGate), string(AlertFailed), string(AlertStalled), string(AlertDeadline), string(AlertWorker),
	string(AlertMonitor), string(AlertMissed), string(AlertControl), string(AlertArrival), string(AlertHits),
	string(AlertNotify), string(AlertAltered), string(AlertSchema),
}

// resolveAlerts checks the channels of every environment, and gives the project those of the chosen one.
func resolveAlerts(root *decode.Node, project *Project, env string) {
	checkChannels(root.Get("alerts"), project.Alerts)
	for name, environment := range project.Environments {
		checkChannels(root.Get("environments", name, "alerts"), environment.Alerts)
	}
	if environmentNode(root, env).Has("alerts") {
		project.Alerts = project.Environments[cmp.Or(env, DefaultEnv)].Alerts
	}
}

// allChannels lists those of a project that is not yet resolved, and of all its environments.
func (p *Project) allChannels() []Channel {
	channels := slices.Clone(p.Alerts)
	for _, environment := range p.Environments {
		channels = append(channels, environment.Alerts...)
	}
	return channels
}

func checkChannels(list *decode.Node, channels []Channel) {
	for i, channel := range channels {
		n := list.Item(i)
		for j, kind := range channel.On {
			at := n.Get("on").Item(j)
			if !slices.Contains(alertKinds, string(kind)) {
				at.Fault(`there is no alert %q; choose from "%s"`, kind, strings.Join(alertKinds, `", "`))
			}
		}
		if n.Has("on") && len(channel.On) == 0 {
			n.Get("on").Fault("on needs at least one kind of alert; leave it out to send them all")
		}
		CheckChannel(n, channel)
	}
}

var topicPattern = regexp.MustCompile(`^arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+$`)

// CheckChannel checks where a channel sends its messages.
func CheckChannel(n *decode.Node, channel Channel) {
	checkAddress(n, "webhook", channel.Webhook, "a URL such as https://example.com/hook", hasScheme("https", "http"))
	checkAddress(n, "smtp", channel.SMTP, "a URL such as smtp://user:${secret:NAME}@host:587 or smtps://host", hasScheme("smtp", "smtps"))
	checkAddress(n, "sns", channel.SNS, "the ARN of a standard topic, such as arn:aws:sns:us-east-1:123456789012:alerts", func(text string) bool {
		return strings.Contains(text, "${") || topicPattern.MatchString(text)
	})
	for _, key := range []string{"from", "to"} {
		if n.Has(key) && (n.Has("webhook") || n.Has("sns")) {
			n.Key(key).Fault("%s is only for smtp", key)
		} else if n.Has("smtp") && (!n.Has(key) || key == "to" && len(channel.To) == 0) {
			n.Get(key).Fault("smtp needs a mail address in %s", key)
		}
	}
	checkMailbox := func(at *decode.Node, text string) {
		if err := checkReferences(text); err != nil {
			at.Fault("%v", err)
		} else if _, err := mail.ParseAddressList(text); err != nil && !referencePattern.MatchString(text) {
			at.Fault("%q is not a mail address such as ops@example.com", text)
		}
	}
	if n.Has("from") {
		checkMailbox(n.Get("from"), channel.From)
	}
	for i, text := range channel.To {
		checkMailbox(n.Get("to").Item(i), text)
	}
}

// checkAddress never repeats the text in a message, since any part of it may be a secret.
func checkAddress(channel *decode.Node, key, text, want string, valid func(string) bool) {
	switch n, err := channel.Get(key), checkReferences(text); {
	case !channel.Has(key):
	case err != nil:
		n.Fault("%v", err)
	case strings.Contains(text, "{{"):
		n.Fault("%s cannot hold macros; use environments, or ${env:NAME}", key)
	case splitURL(text).hasLiteralPassword():
		n.Fault("%s holds a password, which would be stored with the definitions; "+
			"put ${env:NAME} or ${secret:NAME} in its place", key)
	case !strings.HasPrefix(text, "${") && !valid(text):
		n.Fault("%s needs %s, or ${env:NAME} or ${secret:NAME}", key, want)
	}
}

func hasScheme(schemes ...string) func(string) bool {
	return func(text string) bool {
		address, err := url.Parse(referencePattern.ReplaceAllString(text, "1"))
		return err == nil && address.Host != "" && slices.Contains(schemes, address.Scheme)
	}
}

func checkMonitor(n *decode.Node, step *Step) {
	monitor := step.Monitor
	if *monitor == (Monitor{}) && len(n.Keys) == 0 {
		n.Fault("monitor needs at least one of %s",
			strings.Join(decode.Describe(reflect.TypeFor[Monitor]()).Keys(), ", "))
	}
	if n.Has("log") && n.Filled("log", monitor.Log) {
		if _, err := regexp.Compile(monitor.Log); err != nil {
			n.Get("log").Fault("log needs a regular expression: %v", err)
		}
	}
	if monitor.MinRows != nil && monitor.MaxRows != nil && *monitor.MinRows > *monitor.MaxRows {
		n.Get("max_rows").Fault("max_rows (%d) is less than min_rows (%d)", *monitor.MaxRows, *monitor.MinRows)
	}
	traits := step.Traits()
	for key, counted := range map[string]bool{
		"min_rows": traits.CountsRows, "max_rows": traits.CountsRows, "max_rejects": traits.CountsRejects,
	} {
		if n.Has(key) && !counted && step.Kind() != "" {
			n.Key(key).Fault("%s would never raise an alert, because this %s step has no such count", key, step.Kind())
		}
	}
}
