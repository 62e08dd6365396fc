// Package refusal is the error of a command that changed nothing, with what its user can do next.
package refusal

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
	// NotFound means that the command names something which does not exist.
	NotFound
	// Forbidden means that this actor may not give the command.
	Forbidden
	// Conflict means that the command does not fit the present state.
	Conflict
)

// Error is the error of a command that changed nothing. Its message is meant for the user, and Next holds the
// actions that the message names.
type Error struct {
	Ground  Ground
	Message string
	Next    []advice.Action
}

// Error returns the message.
func (e *Error) Error() string { return e.Message }

// Actions implements advice.Adviser.
func (e *Error) Actions() []advice.Action { return e.Next }

// refuse keeps the actions among its arguments, as advice.Sprintf does.
func refuse(ground Ground, format string, args ...any) error {
	message := advice.Sprintf(format, args...)
	return &Error{Ground: ground, Message: message.Text, Next: message.Next}
}

// Invalidf refuses a command on the ground Invalid.
func Invalidf(format string, args ...any) error { return refuse(Invalid, format, args...) }

// NotFoundf refuses a command on the ground NotFound.
func NotFoundf(format string, args ...any) error { return refuse(NotFound, format, args...) }

// Forbiddenf refuses a command on the ground Forbidden.
func Forbiddenf(format string, args ...any) error { return refuse(Forbidden, format, args...) }

// Conflictf refuses a command on the ground Conflict.
func Conflictf(format string, args ...any) error { return refuse(Conflict, format, args...) }

// Is tells whether an error is a refusal, and not a fault.
func Is(err error) bool {
	_, is := errors.AsType[*Error](err)
	return is
}

// Newer refuses to read what was stored in a format that this Weir does not know.
func Newer(what string, found, newest int) error {
	return refuse(Conflict, "a newer Weir wrote %s (format %d; this one reads up to %d): upgrade Weir",
		what, found, newest)
}
