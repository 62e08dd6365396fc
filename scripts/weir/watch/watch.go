// Package watch follows runs as they go, and on the embedded runtime does their work meanwhile.
package watch

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
)

// Watcher shows a run as it goes: on a terminal as a live table, and otherwise as a line for each change.
type Watcher struct {
	term   *terminal.Terminal
	screen *screen.Screen
	live   screen.Live
	// told is the last line written about each step.
	told map[string]string
	// nudged signals any event, and ended that of a run's end.
	nudged, ended chan struct{}
}

func newWatcher(term *terminal.Terminal) *Watcher {
	return &Watcher{
		term: term, screen: term.Err, live: screen.Live{Screen: term.Err}, told: map[string]string{},
		nudged: make(chan struct{}, 1), ended: make(chan struct{}, 1),
	}
}

// nudge cuts short the wait for the next look.
func (w *Watcher) nudge(_ context.Context, event state.Event) {
	notify(w.nudged)
	if event.Kind == state.EventRunEnded {
		notify(w.ended)
	}
}

func notify(to chan<- struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// Follow returns once the run has ended or waits for a person.
func (w *Watcher) Follow(ctx context.Context, s *session.Session, id jobs.RunID) (queries.RunStatus, error) {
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
		s.Drive(id)
		if w.screen.Width > 0 {
			w.live.Draw(report.StepTable(w.term, busiest(status.Steps, w.screen.Height-3)))
		} else if !w.term.Quiet {
			w.tell(status)
		}
		if err := w.Pause(ctx, s, time.Since(began)); err != nil {
			return status, err
		}
	}
}

// Pause waits for the next look, given how long the last took.
func (w *Watcher) Pause(ctx context.Context, s *session.Session, took time.Duration) error {
	interval := 100 * time.Millisecond
	if !s.Embedded() {
		interval = 500 * time.Millisecond
	}
	// Looking must not take much of the time that the steps could use.
	select {
	case <-w.ended:
		return nil
	case <-time.After(min(16*took, 5*time.Second)):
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
func busiest(steps []queries.StepStatus, room int) []queries.StepStatus {
	if len(steps) <= room {
		return steps
	}
	rank := map[state.Status]int{state.Running: -3, state.Failed: -2, state.Waiting: -2, state.Pending: -1}
	slices.SortStableFunc(steps, func(a, b queries.StepStatus) int {
		return cmp.Compare(rank[a.Status], rank[b.Status])
	})
	return steps[:max(room, 1)]
}

func (w *Watcher) tell(status queries.RunStatus) {
	first := len(w.told) == 0
	for _, step := range status.Steps {
		line := fmt.Sprintf("%s/%s %s", status.Run, step.Name, step.Status)
		if step.Attempt > 1 {
			line += fmt.Sprintf(" (attempt %d)", step.Attempt)
		}
		if step.Held != nil {
			line += ", with its rows " + evidence.DescribeHold(step.Held, report.Clock)
		}
		news := step.Status == state.Running || !first && step.Status != state.Pending
		if news && line != w.told[step.Name] {
			w.screen.Print(screen.Plain, "%s %s", time.Now().Format(time.TimeOnly), line)
		}
		w.told[step.Name] = line
	}
}
