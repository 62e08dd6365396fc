package worker

import (
	"sync"
	"time"

	"github.com/weir-etl/weir/shared/engine/attempts"
	"github.com/weir-etl/weir/shared/jobs"
)

const (
	// partBytes is how much output to gather before sending it. It is well within the request that Lambda accepts.
	partBytes = 512 << 10
	// cutOffAfter is how long a step runs on while the API cannot be reached. It is shorter than the lease, so that the
	// step has ended before another worker may start it again.
	cutOffAfter = attempts.WorkerLease * 6 / 10
	// resultTimeout is how long the worker goes on trying to deliver a result.
	resultTimeout = 10 * time.Minute
)

// reporter carries one attempt's output, heartbeats and result to the API.
type reporter struct {
	send func(attempts.Dispatch) (jobs.Halt, error)

	mutex sync.Mutex
	// pending gathers the output that has not been sent, of which there are size bytes.
	pending attempts.Dispatch
	size    int
	// unanswered was sent and got no answer. The API may have stored it, so it is sent again with the same part number.
	unanswered *attempts.Dispatch
	parts      int
	pulse      jobs.Pulse
	lastAnswer time.Time
	halt       jobs.Halt
}

func (r *reporter) Write(data []byte) (int, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.pending.Log = append(r.pending.Log, data...)
	return len(data), r.noteOutput(len(data))
}

func (r *reporter) reject(row jobs.Reject) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.pending.Rejects = append(r.pending.Rejects, row)
	return r.noteOutput(len(row.File) + len(row.Value) + len(row.Reason) + len(row.Record) + 100)
}

// noteOutput sends the pending output once there is enough. It blocks the step until that succeeds, which bounds
// memory.
func (r *reporter) noteOutput(bytes int) error {
	for r.size += bytes; r.size > partBytes; {
		if err := r.flush(); err != nil && r.halt != "" {
			return err
		} else if err != nil {
			time.Sleep(time.Second)
		}
	}
	return nil
}

func (r *reporter) flush() error {
	if r.unanswered == nil {
		r.parts++
		r.unanswered = new(r.pending)
		r.pending = attempts.Dispatch{}
		r.size = 0
		r.unanswered.Part = r.parts
	}
	r.unanswered.Pulse = r.pulse
	asked := time.Now()
	halt, err := r.send(*r.unanswered)
	switch {
	case err == nil:
		r.unanswered = nil
		r.lastAnswer = asked
		r.halt = halt
		r.pulse.Active = false
	case time.Since(r.lastAnswer) > cutOffAfter:
		r.halt = jobs.HaltCutOff
	}
	return err
}

func (r *reporter) beat(pulse jobs.Pulse) jobs.Halt {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.pulse = jobs.Pulse{Progress: pulse.Progress, Active: pulse.Active || r.pulse.Active}
	_ = r.flush() // After a failure the next beat tries again, until cutOffAfter halts the step.
	return r.halt
}

func (r *reporter) finish(report jobs.WorkReport) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.pending.Report = &report
	for began := time.Now(); r.pending.Report != nil || r.unanswered != nil; {
		if err := r.flush(); refused(err) || err != nil && time.Since(began) > resultTimeout {
			return err
		} else if err != nil {
			time.Sleep(time.Second)
		}
	}
	return nil
}
