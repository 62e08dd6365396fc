package worker

import (
	"sync"
	"time"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

const (
	// partBytes keeps a dispatch well within what a function accepts.
	partBytes = 512 << 10
	// cutOff is how long a step runs on without the API. It ends before its lease does, when another may start it.
	cutOff = engine.WorkerLease * 6 / 10
	// patience is how long a result is offered to an API that is away.
	patience = 10 * time.Minute
)

// line carries one attempt's output, heartbeats and result to the API.
type line struct {
	send func(engine.Dispatch) (jobs.Halt, error)

	mutex sync.Mutex
	// filling gathers output. sealed has been sent without an answer, and so must be sent again unchanged.
	filling engine.Dispatch
	size    int
	sealed  *engine.Dispatch
	parts   int
	pulse   jobs.Pulse
	heard   time.Time
	halt    jobs.Halt
}

func (l *line) Write(data []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.filling.Log = append(l.filling.Log, data...)
	return len(data), l.grow(len(data))
}

func (l *line) reject(row jobs.Reject) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.filling.Rejects = append(l.filling.Rejects, row)
	return l.grow(len(row.File) + len(row.Value) + len(row.Reason) + len(row.Record) + 100)
}

// grow holds the step up while its output is ahead of the API, which bounds memory.
func (l *line) grow(bytes int) error {
	for l.size += bytes; l.size > partBytes; {
		if err := l.flush(); err != nil && l.halt != "" {
			return err
		} else if err != nil {
			time.Sleep(time.Second)
		}
	}
	return nil
}

func (l *line) flush() error {
	if l.sealed == nil {
		l.parts++
		l.sealed, l.filling, l.size = new(l.filling), engine.Dispatch{}, 0
		l.sealed.Part = l.parts
	}
	l.sealed.Pulse = l.pulse
	asked := time.Now()
	halt, err := l.send(*l.sealed)
	switch {
	case err == nil:
		l.sealed, l.heard, l.halt, l.pulse.Active = nil, asked, halt, false
	case time.Since(l.heard) > cutOff:
		l.halt = jobs.HaltCutOff
	}
	return err
}

func (l *line) beat(pulse jobs.Pulse) jobs.Halt {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.pulse = jobs.Pulse{Progress: pulse.Progress, Active: pulse.Active || l.pulse.Active}
	_ = l.flush() // the next beat tries again, until the line is cut off
	return l.halt
}

func (l *line) finish(report jobs.WorkReport) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.filling.Report = &report
	for began := time.Now(); l.filling.Report != nil || l.sealed != nil; {
		if err := l.flush(); refused(err) || err != nil && time.Since(began) > patience {
			return err
		} else if err != nil {
			time.Sleep(time.Second)
		}
	}
	return nil
}
