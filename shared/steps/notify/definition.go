package notify

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
)

// Notify sends a message, or the result of a query. In YAML it may be just the text.
type Notify struct {
	// Message is the text.
	Message string `json:"message,omitempty" yaml:"short" form:"common,lines,code"`
	// Subject is one line. Default: the project, run and step.
	Subject string `json:"subject,omitempty" form:"common"`
	// Connection names the database of the query.
	Connection string `json:"connection,omitempty"`
	// Query is read-only SQL whose result follows the message.
	Query string `json:"query,omitempty"`
	// Limit is the most rows that are shown. Default: 50.
	Limit int `json:"limit,omitempty"`
	// SkipEmpty sends nothing if the query finds no rows.
	SkipEmpty bool `json:"skip_empty,omitempty"`
	// To lists the channels. Default: those of the project's alerts that take notify.
	To []spec.Channel `json:"to,omitempty" yaml:"single" form:"noun=destination"`
}

// Channels lists where the message goes, in a project with these alerts.
func (notify *Notify) Channels(alerts []spec.Channel) []spec.Channel {
	if len(notify.To) > 0 {
		return notify.To
	}
	return slices.DeleteFunc(slices.Clone(alerts), func(channel spec.Channel) bool { return !channel.Takes(spec.AlertNotify) })
}

// Kind registers the step.
var Kind = steps.Kind{Definition: new(Notify), Run: Run}

// Kind implements spec.Definition.
func (*Notify) Kind() spec.Kind { return "notify" }

// Traits implements spec.Definition.
func (*Notify) Traits() spec.Traits { return spec.Traits{ReadOnly: true} }

// Uses implements spec.Definition.
func (notify *Notify) Uses() spec.Uses {
	query := spec.TableUse{
		Connection: notify.Connection, SQL: notify.Query, Details: []string{"sends the result of a query"},
	}
	return spec.Uses{Tables: []spec.TableUse{query}, Channels: notify.To}
}

const (
	defaultRows = 50
	maxRows     = 1000
)

// Resolve implements spec.Resolver.
func (notify *Notify) Resolve(c spec.Checker, n *decode.Node) {
	if strings.TrimSpace(notify.Message) == "" && !n.Has("query") && !n.Get("message").Faulty() {
		n.Fault("notify needs a message, a query or both")
	}
	if n.Has("query") && !n.Has("connection") {
		n.Key("query").Fault("a query needs a connection")
	}
	for _, key := range []string{"connection", "limit", "skip_empty"} {
		if n.Has(key) && !n.Has("query") {
			n.Key(key).Fault("%s is only for a query", key)
		}
	}
	if n.Has("limit") && (notify.Limit == 0 || notify.Limit > maxRows) {
		n.Get("limit").Fault("limit needs a number of rows from 1 to %d", maxRows)
	}
	notify.Limit = cmp.Or(notify.Limit, defaultRows)
	for i, channel := range notify.To {
		at := n.Get("to").Item(i)
		if at.Has("on") {
			at.Key("on").Fault("on is only for the project's alerts; a step's own channel always gets its message")
		}
		spec.CheckChannel(at, channel)
	}
	if len(notify.To) == 0 && !n.Get("to").Faulty() && !c.IsHeard(spec.AlertNotify) {
		n.Fault(`this message would reach nobody; give it a channel in "to", ` +
			`or give the project one in "alerts" that takes notify`)
	}
}

// Check implements spec.Definition.
func (notify *Notify) Check(c spec.Checker, n *decode.Node) {
	c.Text(n.Get("message"), notify.Message)
	c.Text(n.Get("subject"), notify.Subject)
	if n.Has("query") && n.Has("connection") {
		c.Query(n.Get("query"), notify.Query, c.Database(n.Get("connection"), notify.Connection))
	}
}
