// Package outbox stores each alert with the change that it tells of, and sends it until every channel has taken it.
package outbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Sender delivers an alert to one of a project's channels.
type Sender interface {
	Send(ctx context.Context, project *spec.Project, channel spec.Channel, alert alerts.Alert) error
}

// sendFunc delivers an alert to one channel.
type sendFunc = func(context.Context, alerts.Alert) error

// Outbox sends the alerts that have been stored.
type Outbox struct {
	records  *state.Store
	sender   Sender
	announce sendFunc
	url      string
}

// New returns an outbox. announce, if set, is sent every alert. url is the API's address, for links.
func New(records *state.Store, sender Sender, announce func(context.Context, alerts.Alert) error, url string) *Outbox {
	return &Outbox{records: records, sender: sender, announce: announce, url: url}
}

// unsentAlerts is the partition of the alerts that some channel has yet to take.
const unsentAlerts = "unsent"

const (
	sendTimeout = 20 * time.Second
	// An alert that cannot be sent is tried at intervals that double from resendUnit up to longestResend, and is
	// given up after alertLife.
	resendUnit    = 15 * time.Second
	longestResend = 30 * time.Minute
	alertLife     = 7 * 24 * time.Hour
)

// unsentAlert is stored with the change that it tells of, until every channel has taken it.
type unsentAlert struct {
	state.Stored
	Alert alerts.Alert `json:"alert"`
	About jobs.StepID  `json:"about"`
	// Sent holds a digest of each channel that has it.
	Sent    []string  `json:"sent,omitempty"`
	Tries   int       `json:"tries,omitempty"`
	NextTry time.Time `json:"next_try,omitzero"`
}

func (u *unsentAlert) key() store.Key {
	return store.Key{Partition: unsentAlerts, Sort: state.SortableTime(u.Alert.At) + "/" + u.Alert.ID}
}

// Add puts an alert in a change, so that it is stored if and only if the change is. about has no cycle if the alert is
// about no run. next tells the reader what to do.
func Add(c *state.Change, kind spec.AlertKind, about jobs.StepID, subject string, next advice.Message) {
	unsent := unsentAlert{About: about, Alert: alerts.Alert{
		ID: rand.Text(), Kind: kind, Step: about.Name, At: state.Now(),
		Subject: subject, Text: subject + ".\n" + next.Text, Next: next.Next,
	}}
	if about.Cycle != "" {
		unsent.Alert.Run = about.RunID.String()
	}
	c.Put(unsent.key(), store.Absent, unsent)
	c.NoteAlert(state.Event{Kind: state.EventAlert, ID: about, Alert: kind, Message: subject})
}

// AddAboutAttempt adds an alert that says what an attempt has done, and returns the alert's entry for the ledger.
func AddAboutAttempt(w *state.Work, c *state.Change, kind spec.AlertKind, what string) ledger.Entry {
	Add(c, kind, w.ID, w.ID.String()+" "+what, advice.Sprintf("To see its log: %s", advice.Logs(w.ID.String())))
	entry := w.Record.Latest.Entry("alert")
	entry.Detail = what
	return entry
}

// Send tries each stored alert that is due. A channel that fails is not tried again in the same call.
func (o *Outbox) Send(ctx context.Context, at time.Time) error {
	unsent, err := state.List[unsentAlert](ctx, o.records, store.Query{Partition: unsentAlerts})
	if err != nil || len(unsent) == 0 {
		return err
	}
	_, newest, err := o.records.Newest(ctx)
	if err != nil {
		return err
	}
	down := map[string]error{}
	for _, alert := range unsent {
		if alert.NextTry.After(at) {
			continue
		}
		err := o.sendAlert(ctx, newest.Project, &alert, down)
		// A conflict means that another process is sending it.
		if err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	for _, fault := range down {
		message := "an alert was not sent, and will be tried again: " + fault.Error()
		o.records.Observe(ctx, state.Event{Kind: state.EventLeftToTick, Message: message})
	}
	return nil
}

// sendAlert makes one try at an alert. down has the fault of each channel that has failed so far, and gains any more.
func (o *Outbox) sendAlert(
	ctx context.Context, project *spec.Project, unsent *unsentAlert, down map[string]error,
) error {
	// The try is stored before it is made, so that of two processes only one makes it.
	unsent.Tries++
	unsent.NextTry = state.Now().Add(min(resendUnit<<min(unsent.Tries, 10), longestResend))
	if err := o.save(ctx, unsent); err != nil {
		return err
	}
	complete := o.deliver(ctx, project, unsent, down)
	if !complete && state.Now().Sub(unsent.Alert.At) < alertLife {
		return o.save(ctx, unsent)
	}
	var c state.Change
	c.RemoveAt(unsent.key(), unsent.Revision())
	return o.records.Commit(context.WithoutCancel(ctx), &c)
}

// save stores an alert, and reads it back to learn the revision on which it can next be written.
func (o *Outbox) save(ctx context.Context, unsent *unsentAlert) error {
	var c state.Change
	c.Put(unsent.key(), unsent.Revision(), unsent)
	if err := o.records.Commit(context.WithoutCancel(ctx), &c); err != nil {
		return err
	}
	return o.records.Get(ctx, unsent.key(), unsent)
}

// deliver sends an alert, side by side, to the channels that lack it and are not down. It notes in the alert those
// that took it, and tells whether every channel now has.
func (o *Outbox) deliver(ctx context.Context, project *spec.Project, unsent *unsentAlert, down map[string]error) bool {
	channels := o.channels(project, unsent.Alert.Kind)
	for _, name := range unsent.Sent {
		delete(channels, name)
	}
	names := slices.Sorted(maps.Keys(channels))
	alert := o.withLinks(project, unsent)

	faults := make([]error, len(names))
	var sending sync.WaitGroup
	for i, name := range names {
		if down[name] != nil {
			faults[i] = down[name]
			continue
		}
		sending.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, sendTimeout)
			defer cancel()
			faults[i] = channels[name](ctx, alert)
		})
	}
	sending.Wait()

	for i, name := range names {
		if faults[i] == nil {
			unsent.Sent = append(unsent.Sent, name)
		} else {
			down[name] = faults[i]
		}
	}
	return errors.Join(faults...) == nil
}

// channels returns the ways to send a kind of alert. A project's channel is named by a digest of its settings, which
// stays the same from one try to the next.
func (o *Outbox) channels(project *spec.Project, kind spec.AlertKind) map[string]sendFunc {
	channels := map[string]sendFunc{}
	if o.announce != nil {
		channels["runtime"] = o.announce
	}
	for _, channel := range project.Alerts {
		if !channel.Takes(kind) {
			continue
		}
		name := proof.SHA256(fmt.Appendf(nil, "%q", channel))[:12]
		channels[name] = func(ctx context.Context, alert alerts.Alert) error {
			return o.sender.Send(ctx, project, channel, alert)
		}
	}
	return channels
}

// withLinks returns the alert as it is sent: with its project's name, and a link to its run or gate in the console.
func (o *Outbox) withLinks(project *spec.Project, unsent *unsentAlert) alerts.Alert {
	alert, about := unsent.Alert, unsent.About
	alert.Project = project.Name
	if o.url == "" || about.Cycle == "" {
		return alert
	}
	alert.Link = o.url + "/runs/" + url.PathEscape(about.Group) + "/" + about.Cycle
	if alert.Kind == spec.AlertGate {
		alert.Link += "/steps/" + url.PathEscape(about.Name) + "/gate"
	}
	alert.Server = o.url
	return alert
}
