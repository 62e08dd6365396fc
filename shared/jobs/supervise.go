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

// Error lets a Halt be the cause with which an attempt's context is cancelled.
func (h Halt) Error() string { return string(h) }

var errOutOfTime = advice.Sprintf("the step outlasted the time limit of the function that ran it. "+
	"Give it a host, and run it with %s", advice.Worker("")).Err()

// Pulse is what a running attempt says at each heartbeat.
type Pulse struct {
	Progress Progress `json:"progress"`
	// Active is set if there has been output or progress since the last heartbeat.
	Active bool `json:"stirred,omitempty"`
}

// Contact is how a running attempt reaches the engine, in this process or over the API.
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

// Worder is a StepRunner that puts commands in the place of a message's actions. A log is only text, so the error
// that ends it is worded as it is written.
type Worder interface {
	Word(message advice.Message) string
}

// Supervise runs an assignment within its time limits, keeping its lease and its output. If outer has a deadline,
// the step pauses or fails in time.
func Supervise(outer context.Context, runner StepRunner, assignment Assignment, contact Contact) WorkReport {
	job, err := assignment.Job()
	if err != nil {
		return WorkReport{Error: errors.Join(err, contact.Close()).Error(), Next: advice.Of(err).Next}
	}

	// The work has a context of its own, whose cause says why the work was ended early.
	ctx, stop := context.WithCancelCause(context.WithoutCancel(outer))
	defer stop(nil)
	stopWatchingOuter := context.AfterFunc(outer, func() { stop(HaltShutDown) })
	defer stopWatchingOuter()
	if timeout := time.Duration(job.Step.Timeout); timeout > 0 {
		timer := time.AfterFunc(timeout-assignment.Elapsed, func() { stop(fmt.Errorf("timed out after %s", timeout)) })
		defer timer.Stop()
	}
	if deadline, ok := outer.Deadline(); ok {
		// Publishing takes time too, and so does recording a failure.
		left := time.Until(deadline)
		job.PauseAt = deadline.Add(-min(left/3, 2*time.Minute))
		timer := time.AfterFunc(left-min(left/10, 10*time.Second), func() { stop(errOutOfTime) })
		defer timer.Stop()
	}

	signs := &signsOfLife{log: contact.Log}
	job.Log = signs
	job.Reject = contact.Reject
	job.Progress = signs.report
	job.unsettled = &atomic.Bool{}
	endHeartbeats := signs.beat(contact, stop)
	defer endHeartbeats()

	report := work(ctx, runner, job, contact.Log)
	// Work that has committed stands, so a log that could not be kept does not fail it.
	if err := contact.Close(); err != nil {
		warning := "the log or the rejected rows could not all be kept: " + err.Error()
		report.Result.Warnings = append(report.Result.Warnings, warning)
	}
	return report
}

// work runs a job, and reports how that ended. It adds any error to the log.
func work(ctx context.Context, runner StepRunner, job Job, log io.Writer) WorkReport {
	result, undoneLater, err := undoAndRun(ctx, runner, job)
	report := WorkReport{
		Result:      result,
		Findings:    result.Findings,
		Release:     result.Release,
		Undone:      result.Undone,
		UndoneLater: undoneLater,
	}
	if err == nil {
		report.Checkpoint = result.Checkpoint
		report.ResumeAt = result.ResumeAt
		return report
	}
	// Why the work was ended says more than the error with which it gave up.
	if cause := context.Cause(ctx); cause != nil {
		report.Halt, _ = errors.AsType[Halt](cause)
		err = cause
	}
	report.Error = err.Error()
	report.Next = advice.Of(err).Next
	report.Unsettled = job.unsettled.Load()
	logged := report.Error
	if worder, ok := runner.(Worder); ok {
		logged = worder.Word(advice.Of(err))
	}
	fmt.Fprintln(log, "error:", logged)
	return report
}

// undoAndRun runs a job after the undos that have to come first, and names the steps that it undid.
func undoAndRun(ctx context.Context, runner StepRunner, job Job) (Result, []StepID, error) {
	undone, err := undoLater(ctx, runner, job)
	if err != nil {
		return Result{}, undone, err
	}
	result, err := runner.Run(ctx, job)
	return result, undone, err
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

// beat sends a heartbeat at each interval, and stops the work if the engine answers with a halt. It goes on until the
// function that it returns is called.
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
				pulse := Pulse{Progress: *s.progress.Load(), Active: s.active.Swap(false)}
				if halt := contact.Beat(pulse); halt != "" {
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

// undoLater runs the undos of the job's TakeBack, and names the steps that it undid. A step that has a transaction
// takes that work back there instead.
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
