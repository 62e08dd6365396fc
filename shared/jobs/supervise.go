package jobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-etl/weir/shared/advice"
)

// Halt is a reason to end an attempt early that is no fault of the step's.
type Halt string

// The reasons to halt.
const (
	HaltStopped    Halt = "stopped"
	HaltVoid       Halt = "stopped: the step is being redone"
	HaltSuperseded Halt = "stopped: another attempt has taken over"
	HaltShutDown   Halt = "interrupted: Weir was stopped"
	HaltCutOff     Halt = "interrupted: the worker could not reach the API"
)

func (h Halt) Error() string { return string(h) }

var errOutOfTime = advice.Sprintf("the step outlasted the time limit of the function that ran it. "+
	"Give it a host, and run it with %s", advice.Worker("")).Err()

// Pulse is what a running attempt says at each heartbeat.
type Pulse struct {
	Progress Progress `json:"progress"`
	// Active is set if there has been output or progress since the last one.
	Active bool `json:"stirred,omitempty"`
}

// Contact ties a running attempt to the engine, in this process or over the API.
type Contact struct {
	Log    io.Writer
	Reject func(Reject) error
	// Close is called after the last of the output.
	Close func() error
	// Beat is called at each Interval. It returns an empty Halt to let the attempt go on.
	Beat     func(Pulse) Halt
	Interval time.Duration
}

// WorkReport is how an attempt's work ended.
type WorkReport struct {
	Result     Result    `json:"result"`
	Findings   *Findings `json:"findings,omitempty"`
	Release    *Release  `json:"release,omitempty"`
	Undone     bool      `json:"undone,omitempty"`
	Checkpoint []byte    `json:"checkpoint,omitempty"`
	ResumeAt   time.Time `json:"resume_at,omitzero"`
	Error      string    `json:"error,omitempty"`
	Halt       Halt      `json:"halt,omitempty"`
	// Next holds the actions that Error names.
	Next []advice.Action `json:"next,omitempty"`
	// UndoneLater names the later cycles of the step whose undo has been run.
	UndoneLater []StepID `json:"undone_later,omitempty"`
	// Unsettled is set if the work may have left something behind, although it failed.
	Unsettled bool `json:"unsettled,omitempty"`
}

// StepRunner does the work of steps.
type StepRunner interface {
	Run(ctx context.Context, job Job) (Result, error)
}

// Supervise runs an assignment within its time limits, keeping its lease and its output. If outer has a deadline,
// the step pauses or fails in time.
func Supervise(outer context.Context, runner StepRunner, assignment Assignment, contact Contact) WorkReport {
	job, err := assignment.Job()
	if err != nil {
		return WorkReport{Error: errors.Join(err, contact.Close()).Error(), Next: advice.Of(err).Next}
	}
	ctx, stop := context.WithCancelCause(context.WithoutCancel(outer))
	defer stop(nil)
	defer context.AfterFunc(outer, func() { stop(HaltShutDown) })()
	if timeout := time.Duration(job.Step.Timeout); timeout > 0 {
		defer time.AfterFunc(timeout-assignment.Elapsed, func() { stop(fmt.Errorf("timed out after %s", timeout)) }).Stop()
	}
	if deadline, ok := outer.Deadline(); ok {
		// Publishing takes time too, and so does recording a failure.
		left := time.Until(deadline)
		job.PauseAt = deadline.Add(-min(left/3, 2*time.Minute))
		defer time.AfterFunc(left-min(left/10, 10*time.Second), func() { stop(errOutOfTime) }).Stop()
	}

	signs := &signsOfLife{log: contact.Log}
	job.Log, job.Reject, job.Progress = signs, contact.Reject, signs.report
	job.unsettled = &atomic.Bool{}
	defer signs.beat(contact, stop)()
	var result Result
	undone, err := undoLater(ctx, runner, job)
	if err == nil {
		result, err = runner.Run(ctx, job)
	}

	report := WorkReport{Result: result, UndoneLater: undone, Findings: result.Findings, Release: result.Release, Undone: result.Undone}
	if cause := context.Cause(ctx); err != nil && cause != nil {
		report.Halt, _ = errors.AsType[Halt](cause)
		err = cause
	}
	if err != nil {
		report.Error, report.Unsettled = err.Error(), job.unsettled.Load()
		report.Next = advice.Of(err).Next
		fmt.Fprintln(contact.Log, "error:", err)
	} else {
		report.Checkpoint, report.ResumeAt = result.Checkpoint, result.ResumeAt
	}
	// Work that has committed stands, so a log that could not be kept does not fail it.
	if err := contact.Close(); err != nil {
		report.Result.Warnings = append(report.Result.Warnings, "the log or the rejected rows could not all be kept: "+err.Error())
	}
	return report
}

// signsOfLife notes an attempt's output and progress, for its heartbeats.
type signsOfLife struct {
	log      io.Writer
	progress atomic.Pointer[Progress]
	active   atomic.Bool
}

func (s *signsOfLife) Write(data []byte) (int, error) {
	s.active.Store(true)
	return s.log.Write(data)
}

func (s *signsOfLife) report(progress Progress) {
	s.active.Store(true)
	s.progress.Store(&progress)
}

// beat goes on until the function that it returns is called.
func (s *signsOfLife) beat(contact Contact, stopWork context.CancelCauseFunc) (end func()) {
	s.progress.Store(&Progress{})
	quit := make(chan struct{})
	var beating sync.WaitGroup
	beating.Go(func() {
		for {
			select {
			case <-quit:
				return
			case <-time.After(contact.Interval):
				if halt := contact.Beat(Pulse{Progress: *s.progress.Load(), Active: s.active.Swap(false)}); halt != "" {
					stopWork(halt)
				}
			}
		}
	})
	return func() {
		close(quit)
		beating.Wait()
	}
}

// undoLater runs the undos that a step with no transaction of its own is to run first, and names those that it has.
func undoLater(ctx context.Context, runner StepRunner, job Job) (undone []StepID, err error) {
	if job.Step.Transactional() {
		return nil, nil
	}
	for _, later := range job.TakeBack {
		later.Log, later.Reject, later.Progress = job.Log, job.Reject, job.Progress
		fmt.Fprintf(job.Log, "Undoing %s.\n", later.ID)
		if _, err := runner.Run(ctx, later); err != nil {
			return undone, fmt.Errorf("cannot undo %s: %w", later.ID, err)
		}
		undone = append(undone, later.ID)
	}
	return undone, nil
}
