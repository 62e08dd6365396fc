package watch

import (
	"context"
	"errors"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/local"
)

// ApplyAndDrive is Drive, for a command that applies the project's files first.
func ApplyAndDrive(
	ctx context.Context, term *terminal.Terminal, target *session.Target,
	work func(context.Context, *session.Session, *Watcher) error,
) error {
	return Drive(ctx, term, target, func(ctx context.Context, s *session.Session, watcher *Watcher) error {
		if err := s.ApplyFiles(ctx, term); err != nil {
			return err
		}
		return work(ctx, s, watcher)
	})
}

// Drive opens a session that does the work of runs on the embedded runtime, and calls work with a watcher of them.
func Drive(
	ctx context.Context, term *terminal.Terminal, target *session.Target,
	work func(context.Context, *session.Session, *Watcher) error,
) error {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	watcher := newWatcher(term)
	s, err := target.Open(ctx, local.Options{Drive: true, Fault: abandon, Observe: watcher.nudge})
	if err != nil {
		return err
	}
	return errors.Join(work(ctx, s, watcher), s.Close())
}

// Interrupted says what became of the work after a signal, and gives the command that goes on with it.
func Interrupted(ctx context.Context, term *terminal.Terminal, s *session.Session, again string) error {
	if !s.Embedded() {
		term.Err.Print(screen.Yellow, "Stopped watching, but what has started goes on. To watch again: %s", again)
	} else {
		term.Err.Print(screen.Yellow, "Interrupted: %s. To go on: %s", context.Cause(ctx), again)
	}
	return exit.Failed
}
