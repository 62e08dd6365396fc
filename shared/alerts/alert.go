// Package alerts defines the message that the engine stores, and that package channels delivers.
package alerts

import (
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/spec"
)

// Alert is a message for people. It may arrive more than once, with the same ID. It never quotes data, since it
// may end up in e-mail.
type Alert struct {
	ID      string         `json:"id"`
	Kind    spec.AlertKind `json:"kind"`
	Project string         `json:"project"`
	Run     string         `json:"run,omitempty"`
	Step    string         `json:"step,omitempty"`
	At      time.Time      `json:"at"`
	Subject string         `json:"subject"`
	Text    string         `json:"text"`
	Link    string         `json:"link,omitempty"`
	// Next holds the actions that Text names.
	Next []advice.Action `json:"next,omitempty"`
	// Server, if set, is the address that the commands in the alert are to be sent to.
	Server string `json:"-"`
}
