package local

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/passes"
	"github.com/weir-etl/weir/shared/jobs"
)

const (
	// maxParallel is the most steps of one run that one process runs at once.
	maxParallel = 32
	// poll is how soon a driver sees what others did, such as an approval, or that a back-off is over.
	poll = 100 * time.Millisecond
)

// reply is the engine's answer about one step.
type reply struct {
	step   string
	answer passes.Answer
	err    error
}

// driver works through one run. Between looks at the whole run, it starts the followers of what it finishes itself.
type driver struct {
	engine  *engine.Engine
	outlook passes.Outlook
	// followers is outlook.Unmet the other way round.
	followers map[string][]string
	// asking has the steps whose reply has yet to come.
	asking  map[string]bool
	replies chan reply
}

// drive returns once the run has ended or waits for a person, with the runs whose changes may let it go on. If
// calledBack is set, the caller will drive it again after such a change, so it also returns when it waits only for one.
func drive(ctx context.Context, e *engine.Engine, id jobs.RunID, calledBack bool) ([]jobs.RunID, error) {
	d := driver{engine: e, asking: map[string]bool{}, replies: make(chan reply)}
	for {
		began := time.Now()
		if err := d.look(ctx, id); err != nil {
			return nil, errors.Join(err, d.drain())
		}
		switch {
		case len(d.asking) > 0:
			// The driver stays until its steps have replied.
		case !d.outlook.Active:
			_, err := e.Passes.EndPass(ctx, passes.Ask{Pass: d.outlook.Pass})
			return d.outlook.WaitsOn, err
		case calledBack && d.outlook.Idle && len(d.outlook.WaitsOn) > 0:
			return d.outlook.WaitsOn, nil
		}
		// A look at a run of thousands of steps is slow, so the time between looks grows with the time that one takes.
		nextLook := time.After(max(poll, 20*time.Since(began)))
		if err := d.workUntil(ctx, nextLook); err != nil {
			return nil, errors.Join(err, d.drain())
		}
	}
}

// look reads the whole run afresh.
func (d *driver) look(ctx context.Context, id jobs.RunID) (err error) {
	d.outlook, err = d.engine.Passes.Outlook(ctx, id)
	d.followers = map[string][]string{}
	for step, needs := range d.outlook.Unmet {
		for _, need := range needs {
			d.followers[need] = append(d.followers[need], step)
		}
	}
	return err
}

// workUntil runs steps until it is time for the next look. It returns early if the last step that it knows of ends.
func (d *driver) workUntil(ctx context.Context, nextLook <-chan time.Time) error {
	d.askDue(ctx)
	for {
		select {
		case <-nextLook:
			return nil
		case reply := <-d.replies:
			delete(d.asking, reply.step)
			if reply.err != nil {
				return reply.err
			}
			if reply.answer.Outcome == passes.OutcomeDone {
				d.release(reply.step)
			}
			d.askDue(ctx)
			if len(d.asking) == 0 {
				return nil
			}
		}
	}
}

// askDue asks the engine to advance as many of the due steps as there is room for.
func (d *driver) askDue(ctx context.Context) {
	for len(d.outlook.Due) > 0 && len(d.asking) < maxParallel {
		ask := passes.Ask{Pass: d.outlook.Pass, Step: d.outlook.Due[0]}
		d.outlook.Due = d.outlook.Due[1:]
		if d.asking[ask.Step] {
			continue
		}
		d.asking[ask.Step] = true
		go func() {
			answer, err := d.engine.Passes.Advance(ctx, ask)
			d.replies <- reply{ask.Step, answer, err}
		}()
	}
}

// release makes due each step whose last unmet need has just been done.
func (d *driver) release(done string) {
	for _, step := range d.followers[done] {
		unmet := slices.DeleteFunc(d.outlook.Unmet[step], func(need string) bool { return need == done })
		d.outlook.Unmet[step] = unmet
		if len(unmet) == 0 {
			d.outlook.Due = append(d.outlook.Due, step)
		}
	}
}

// drain lets the running steps record their results.
func (d *driver) drain() error {
	var err error
	for range len(d.asking) {
		err = errors.Join(err, (<-d.replies).err)
	}
	return err
}
