package engine

import (
	"errors"
	"fmt"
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

// Refusal is the error of a command that changed nothing. Its message is meant for the user.
type Refusal struct {
	Ground  Ground
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func refuse(ground Ground, format string, args ...any) error {
	return &Refusal{Ground: ground, Message: fmt.Sprintf(format, args...)}
}

func refused(err error) bool {
	_, is := errors.AsType[*Refusal](err)
	return is
}

func refuseNewer(what string, found, newest int) error {
	return refuse(Conflict, "a newer Weir wrote %s (format %d; this one reads up to %d): upgrade Weir", what, found, newest)
}
