package engine

import (
	"errors"

	"github.com/weir-etl/weir/shared/advice"
)

// Ground is why a command was refused.
type Ground int

// The grounds for refusal.
const (
	// Invalid means that the command could never work as it was written.
	Invalid Ground = iota
	NotFound
	Forbidden
	// Conflict means that the command does not fit the present state.
	Conflict
)

// Refusal is the error of a command that changed nothing. Its message is meant for the user, and Next holds the
// actions that the message names.
type Refusal struct {
	Ground  Ground
	Message string
	Next    []advice.Action
}

func (r *Refusal) Error() string { return r.Message }

// Actions implements advice.Adviser.
func (r *Refusal) Actions() []advice.Action { return r.Next }

// refuse keeps the actions among its arguments, as advice.Sprintf does.
func refuse(ground Ground, format string, args ...any) error {
	message := advice.Sprintf(format, args...)
	return &Refusal{Ground: ground, Message: message.Text, Next: message.Next}
}

func refused(err error) bool {
	_, is := errors.AsType[*Refusal](err)
	return is
}

func refuseNewer(what string, found, newest int) error {
	return refuse(Conflict, "a newer Weir wrote %s (format %d; this one reads up to %d): upgrade Weir", what, found, newest)
}
