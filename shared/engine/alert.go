package engine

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
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

const (
	sendTimeout = 20 * time.Second
	// An alert that cannot be sent is tried at growing intervals, and given up after alertLife.
	longestResend = 30 * time.Minute
	alertLife     = 7 * 24 * time.Hour
)

// unsentAlert is stored with the change that it tells of, until every channel has taken it.
type unsentAlert struct {
	stored
	Alert alerts.Alert `json:"alert"`
	About jobs.StepID  `json:"about"`
	// Sent holds a digest of each channel that has it.
	Sent    []string  `json:"sent,omitempty"`
	Tries   int       `json:"tries,omitempty"`
	NextTry time.Time `json:"next_try,omitzero"`
}

func (u *unsentAlert) key() store.Key {
	return store.Key{Partition: unsentAlerts, Sort: sortableTime(u.Alert.At) + "/" + u.Alert.ID}
}

// alert adds one to a change. about has no cycle if the alert is of no run.
func (c *change) alert(kind spec.AlertKind, about jobs.StepID, subject string, next advice.Message) {
	unsent := unsentAlert{About: about, Alert: alerts.Alert{
		ID: rand.Text(), Kind: kind, Step: about.Name, At: now(),
		Subject: subject, Text: subject + ".\n" + next.Text, Next: next.Next,
	}}
	if about.Cycle != "" {
		unsent.Alert.Run = about.RunID.String()
	}
	c.put(unsent.key(), store.Absent, unsent)
	c.alerts = append(c.alerts, Event{Kind: EventAlert, ID: about, Alert: kind, Message: subject})
}

// sendAlerts tries each stored alert that is due. A channel that fails is not tried again in the same call.
func (e *Engine) sendAlerts(ctx context.Context, at time.Time) error {
	unsent, err := list[unsentAlert](ctx, e, store.Query{Partition: unsentAlerts})
	if err != nil || len(unsent) == 0 {
		return err
	}
	_, newest, err := e.newest(ctx)
	if err != nil {
		return err
	}
	down := map[string]error{}
	for _, alert := range unsent {
		if alert.NextTry.After(at) {
			continue
		}
		// A conflict means that another process is sending it.
		if err := e.sendAlert(ctx, newest.Project, &alert, down); err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	for _, fault := range down {
		e.options.Observe(ctx, Event{Kind: EventLeftToTick, Message: "an alert was not sent, and will be tried again: " + fault.Error()})
	}
	return nil
}

func (e *Engine) sendAlert(ctx context.Context, project *spec.Project, unsent *unsentAlert, down map[string]error) error {
	save := func(keep bool) error {
		var c change
		if keep {
			c.put(unsent.key(), unsent.revision, unsent)
		} else {
			c.removeAt(unsent.key(), unsent.revision)
		}
		if err := e.commit(context.WithoutCancel(ctx), &c); err != nil || !keep {
			return err
		}
		return e.get(ctx, unsent.key(), unsent)
	}
	unsent.Tries++
	unsent.NextTry = now().Add(min(15*time.Second<<min(unsent.Tries, 10), longestResend))
	if err := save(true); err != nil {
		return err
	}

	channels, alert := e.channels(project, unsent.Alert.Kind), e.addressed(project, unsent)
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(channels)), func(name string) bool { return slices.Contains(unsent.Sent, name) })
	faults := make([]error, len(names))
	var sending sync.WaitGroup
	for i, name := range names {
		if faults[i] = down[name]; faults[i] == nil {
			sending.Go(func() {
				ctx, cancel := context.WithTimeout(ctx, sendTimeout)
				defer cancel()
				faults[i] = channels[name](ctx, alert)
			})
		}
	}
	sending.Wait()
	for i, name := range names {
		if faults[i] == nil {
			unsent.Sent = append(unsent.Sent, name)
		} else {
			down[name] = faults[i]
		}
	}
	complete := errors.Join(faults...) == nil
	return save(!complete && now().Sub(unsent.Alert.At) < alertLife)
}

// channels returns the ways to send a kind of alert, each under a lasting name.
func (e *Engine) channels(project *spec.Project, kind spec.AlertKind) map[string]func(context.Context, alerts.Alert) error {
	ways := map[string]func(context.Context, alerts.Alert) error{}
	if e.options.Announce != nil {
		ways["runtime"] = e.options.Announce
	}
	for _, channel := range project.Alerts {
		if channel.Takes(kind) {
			ways[digestOf(fmt.Appendf(nil, "%q", channel))[:12]] = func(ctx context.Context, alert alerts.Alert) error {
				return e.options.Runner.Send(ctx, project, channel, alert)
			}
		}
	}
	return ways
}

func (e *Engine) addressed(project *spec.Project, unsent *unsentAlert) alerts.Alert {
	alert, about := unsent.Alert, unsent.About
	alert.Project = project.Name
	if e.options.URL == "" || about.Cycle == "" {
		return alert
	}
	alert.Link = e.options.URL + "/runs/" + url.PathEscape(about.Group) + "/" + about.Cycle
	if alert.Kind == spec.AlertGate {
		alert.Link += "/steps/" + url.PathEscape(about.Name) + "/gate"
	}
	alert.Server = e.options.URL
	return alert
}
