package spec

import "slices"

// Overlap is a group's rule for runs of different cycles.
type Overlap string

// The rules. An empty one means wait.
const (
	OverlapWait  Overlap = "wait"
	OverlapSkip  Overlap = "skip"
	OverlapAllow Overlap = "allow"
)

// AlertKind names a reason to tell someone.
type AlertKind string

// The kinds of alert.
const (
	AlertGate     AlertKind = "gate"
	AlertFailed   AlertKind = "failed"
	AlertStalled  AlertKind = "stalled"
	AlertDeadline AlertKind = "deadline"
	AlertWorker   AlertKind = "worker"
	AlertMonitor  AlertKind = "monitor"
	AlertControl  AlertKind = "control"
	AlertArrival  AlertKind = "arrival"
	AlertMissed   AlertKind = "missed"
	AlertHits     AlertKind = "hits"
	// AlertAltered tells that what a seal covers is no longer as it was sealed.
	AlertAltered AlertKind = "altered"
	// AlertSchema tells that a source's tables are not those that the definitions copy.
	AlertSchema AlertKind = "schema"
	// AlertNotify is the message of a notify step.
	AlertNotify AlertKind = "notify"
)

// Channel is a place to send messages. Exactly one of Webhook, SMTP and SNS is set.
type Channel struct {
	// Webhook is a URL that is sent each message as JSON.
	Webhook string `json:"webhook,omitempty" yaml:"oneof" form:"code"`
	// SMTP is a mail server's URL.
	SMTP string `json:"smtp,omitempty" yaml:"oneof" form:"code"`
	// From is the sender of mail.
	From string `json:"from,omitempty"`
	// To lists who gets mail.
	To []string `json:"to,omitempty"`
	// SNS is a topic's ARN.
	SNS string `json:"sns,omitempty" yaml:"oneof"`
	// On lists the kinds of alert to send. Default: all.
	On []AlertKind `json:"on,omitempty" form:"common"`
}

// Kind is the key of the channel's address.
func (c Channel) Kind() string {
	switch {
	case c.Webhook != "":
		return "webhook"
	case c.SMTP != "":
		return "smtp"
	}
	return "sns"
}

// Takes reports whether alerts of a kind go to the channel.
func (c Channel) Takes(kind AlertKind) bool { return len(c.On) == 0 || slices.Contains(c.On, kind) }

// Monitor holds limits that raise an alert, and do not fail the step.
type Monitor struct {
	// Duration is the longest that an attempt should take.
	Duration Duration `json:"duration,omitempty"`
	// MinRows is the fewest rows that a load should load, or an sql step change.
	MinRows *int `json:"min_rows,omitempty"`
	// MaxRows is the most.
	MaxRows *int `json:"max_rows,omitempty"`
	// MaxRejects is the most rows that a load should reject.
	MaxRejects *int `json:"max_rejects,omitempty"`
	// Log is a regular expression that no line of the log should match.
	Log string `json:"log,omitempty"`
}
