package files

import (
	"context"
	"errors"
	"io"
	"net"
	"time"
)

// ErrBroken means that the connection to a location failed, so that the same work may succeed on a new one.
var ErrBroken = errors.New("the connection broke")

// pauses are how long Retry waits before each further try.
var pauses = []time.Duration{0, 250 * time.Millisecond, time.Second, 4 * time.Second}

// Broken tells a failure of the connection from a refusal.
func Broken(err error) bool {
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, ErrBroken) || errors.Is(err, io.ErrUnexpectedEOF)
}

// retriesExhausted hides its cause, so that a Retry around another does not multiply the tries.
type retriesExhausted struct{ cause error }

func (e retriesExhausted) Error() string { return e.cause.Error() }

// Retry repeats work while its connection breaks, a few times.
func Retry(ctx context.Context, work func() error) error {
	err := work()
	for _, pause := range pauses {
		if !Broken(err) {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
		err = work()
	}
	if Broken(err) {
		return retriesExhausted{err}
	}
	return err
}
