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
	asking    map[string]bool
	replies   chan reply
}

// drive returns once the run has ended or waits for a person, with the runs whose changes may let it go on. If
// callBack is set, it also returns while only those keep it waiting.
func drive(ctx context.Context, e *engine.Engine, id jobs.RunID, callBack bool) ([]jobs.RunID, error) {
	d := driver{engine: e, asking: map[string]bool{}, replies: make(chan reply)}
	for {
		began := time.Now()
		switch err := d.look(ctx, id); {
		case err != nil:
			return nil, errors.Join(err, d.drain())
		case len(d.asking) > 0:
		case len(d.outlook.WaitsOn) > 0 && d.outlook.Idle && callBack && d.outlook.Active:
			return d.outlook.WaitsOn, nil
		case !d.outlook.Active:
			_, err := e.Passes.EndPass(ctx, passes.Ask{Pass: d.outlook.Pass})
			return d.outlook.WaitsOn, err
		}
		// A look at a run of thousands of steps takes long enough to matter.
		if err := d.workUntil(ctx, time.After(max(poll, 20*time.Since(began)))); err != nil {
			return nil, errors.Join(err, d.drain())
		}
	}
}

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

// workUntil returns early if it runs out of work that it knows of.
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

func (d *driver) askDue(ctx context.Context) {
	for due := &d.outlook.Due; len(*due) > 0 && len(d.asking) < maxParallel; *due = (*due)[1:] {
		ask := passes.Ask{Pass: d.outlook.Pass, Step: (*due)[0]}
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

func (d *driver) release(done string) {
	for _, step := range d.followers[done] {
		d.outlook.Unmet[step] = slices.DeleteFunc(d.outlook.Unmet[step], func(need string) bool { return need == done })
		if len(d.outlook.Unmet[step]) == 0 {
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
