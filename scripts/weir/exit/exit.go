// Package exit has the errors that decide weir's exit code.
package exit

import (
	"fmt"

	"github.com/weir-etl/weir/shared/engine/state"
)

// Code, as an error, ends a command that has already said why.
type Code int

// The exit codes.
const (
	Done Code = iota
	Failed
	Usage
	Waiting
)

func (code Code) Error() string { return fmt.Sprint("exit code ", int(code)) }

// For is the result of a command that leaves a run in a status. It is nil if the run is done.
func For(status state.Status) error {
	switch status {
	case state.Succeeded, state.Skipped:
		return nil
	case state.Waiting, state.Pending:
		return Waiting
	}
	return Failed
}

// UsageError is a command that could never work as it was typed.
type UsageError struct{ error }

// Usagef makes a UsageError.
func Usagef(format string, args ...any) error { return UsageError{fmt.Errorf(format, args...)} }
