package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
)

// watch shows a run as it goes: on a terminal as a live table, and otherwise as a line for each change.
type watch struct {
	screen *screen.Screen
	live   screen.Live
	quiet  bool
	// told is the last line written about each step.
	told map[string]string
	// nudged signals any event, and ended that of a run's end.
	nudged, ended chan struct{}
}

func newWatch(to *screen.Screen, quiet bool) *watch {
	return &watch{
		screen: to, quiet: quiet, live: screen.Live{Screen: to}, told: map[string]string{},
		nudged: make(chan struct{}, 1), ended: make(chan struct{}, 1),
	}
}

// nudge cuts short the wait for the next look.
func (w *watch) nudge(_ context.Context, event engine.Event) {
	notify(w.nudged)
	if event.Kind == engine.EventRunEnded {
		notify(w.ended)
	}
}

func notify(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// follow returns once the run has ended or waits for a person.
func (w *watch) follow(ctx context.Context, s *session, id jobs.RunID) (engine.RunStatus, error) {
	if w.screen.Width > 0 {
		defer w.live.Draw(&screen.Table{})
	}
	for {
		began := time.Now()
		status, err := api.GetRun.Call(ctx, s, api.Run(id))
		if err != nil || !status.Active {
			return status, err
		}
		// This process may have stopped driving just before another let the run go on.
		if s.runtime != nil {
			s.runtime.Drive(id)
		}
		if w.screen.Width > 0 {
			w.live.Draw(stepTable(busiest(status.Steps, w.screen.Height-3)))
		} else if !w.quiet {
			w.tell(status)
		}
		if err := w.pause(ctx, s, time.Since(began)); err != nil {
			return status, err
		}
	}
}

// pause waits for the next look, given how long the last took.
func (w *watch) pause(ctx context.Context, s *session, took time.Duration) error {
	interval := 100 * time.Millisecond
	if s.runtime == nil {
		interval = 500 * time.Millisecond
	}
	// Looking must not take much of the time that the steps could use.
	select {
	case <-w.ended:
		return nil
	case <-time.After(min(8*took, time.Second)):
	}
	select {
	case <-ctx.Done():
	case <-w.ended:
	case <-w.nudged:
	case <-time.After(interval):
	}
	return ctx.Err()
}

// busiest picks the steps to show when not all fit the window: those that run, and then the next to come.
func busiest(steps []engine.StepStatus, room int) []engine.StepStatus {
	if len(steps) <= room {
		return steps
	}
	rank := map[engine.Status]int{engine.Running: -3, engine.Failed: -2, engine.Waiting: -2, engine.Pending: -1}
	slices.SortStableFunc(steps, func(a, b engine.StepStatus) int { return cmp.Compare(rank[a.Status], rank[b.Status]) })
	return steps[:max(room, 1)]
}

func (w *watch) tell(status engine.RunStatus) {
	first := len(w.told) == 0
	for _, step := range status.Steps {
		line := fmt.Sprintf("%s/%s %s", status.Run, step.Name, step.Status)
		if step.Attempt > 1 {
			line += fmt.Sprintf(" (attempt %d)", step.Attempt)
		}
		if step.Held != nil {
			line += ", with its rows " + evidence.DescribeHold(step.Held, clock)
		}
		news := step.Status == engine.Running || !first && step.Status != engine.Pending
		if news && line != w.told[step.Name] {
			w.screen.Print(screen.Plain, "%s %s", time.Now().Format(time.TimeOnly), line)
		}
		w.told[step.Name] = line
	}
}
