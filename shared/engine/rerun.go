package engine

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
)

func (e *Engine) planRerun(ctx context.Context, o *operation) (err error) {
	through, err := o.cycleEnd(o.request.Through)
	if err != nil {
		return err
	}
	redo := o.named()
	if !through.IsZero() {
		if through.Before(o.run.Ends) {
			return refuse(Invalid, "the cycle to go through, %s, comes before %s", o.request.Through, o.id.Cycle)
		}
		if redo, err = e.withReplaced(ctx, o.view, redo); err != nil {
			return err
		}
	}
	if o.result.Affected, err = e.redo(ctx, o.view, renewal{redo: redo, newParams: o.request.Params}); err != nil {
		return err
	}
	if err := o.substituteFile(); err != nil {
		return err
	}
	if o.id.Name == "" {
		o.awaitNeeds()
	}
	o.voids, o.run.Through = true, through
	c, err := e.firstClash(ctx, o.view, o.result.Steps, through)
	if c == nil || err != nil {
		return err
	}
	return e.refuseClash(ctx, o, c)
}

// firstClash finds what stands in the way of voided steps, if the later runs up to through are redone too.
func (e *Engine) firstClash(ctx context.Context, v *view, steps []string, through time.Time) (*clash, error) {
	for _, name := range steps {
		if c, err := e.outOfTurn(ctx, v, name, func(later runSummary) bool { return !later.Ends.After(through) }); c != nil || err != nil {
			return c, err
		}
	}
	return nil, nil
}

// rerunToSuggest is that of a step or, with no step name, a run. It goes through later cycles if it has to.
func (e *Engine) rerunToSuggest(ctx context.Context, id jobs.StepID) (advice.Action, error) {
	v, err := e.viewAlone(ctx, id.RunID)
	if err != nil {
		return advice.Action{}, err
	}
	o := &operation{view: v, id: id}
	target := strings.TrimSuffix(id.String(), "/")
	steps := v.graph.withFollowers(o.named()...)
	v.markVoid(steps)
	v.run.Through = time.Time{}
	if c, err := e.firstClash(ctx, v, steps, time.Time{}); c == nil || err != nil {
		return advice.Rerun(target, advice.RerunOptions{}), err
	}
	last, err := e.lastReplacer(ctx, v, v.run.summary())
	return advice.Rerun(target, advice.RerunOptions{Through: last.ID.Cycle}), err
}

// refuseClash names the user's own rerun, made to go through as many cycles as it has to.
func (e *Engine) refuseClash(ctx context.Context, o *operation, c *clash) error {
	last, err := e.lastReplacer(ctx, o.view, o.run.summary())
	if err != nil {
		return err
	}
	options := advice.RerunOptions{Params: o.request.Params, File: o.request.File}
	return refuse(Conflict, "%s", c.explain(o.view, strings.TrimSuffix(o.id.String(), "/"), options, last))
}

// substituteFile lasts through later redos, which would otherwise bring the bad file back unnoticed.
func (o *operation) substituteFile() error {
	file := o.request.File
	hidden := slices.ContainsFunc(strings.Split(file, "/"), func(part string) bool { return strings.HasPrefix(part, ".") })
	switch step := o.graph.byName[o.id.Name]; {
	case file == "":
		return nil
	case step == nil || step.LoadedFile() == "":
		return refuse(Invalid, "a file can stand in only for that of a load: name that step, as in %s/land", o.id.RunID)
	case o.group().Watch() != nil && (jobs.Input{File: path.Base(file)}).Matches(path.Base(o.group().Watch().File)):
		return refuse(Invalid, "the watch would take %s as a new file too. Give it a name that %s does not match; or, if the load failed, "+
			"mend the file where it is and run again", path.Base(file), o.group().Watch().File)
	// Otherwise an operator could read any file of the server's through the rejected rows.
	case o.who.Verified && (hidden || !filepath.IsLocal(file)):
		return refuse(Invalid, "name a file within the load's own location, with no leading / and no part that starts with a dot")
	}
	o.run.Files = merged(o.run.Files, map[string]string{o.id.Name: file})
	return nil
}

// cycleEnd is zero if name is empty.
func (v *view) cycleEnd(name string) (time.Time, error) {
	if name == "" {
		return time.Time{}, nil
	}
	calendar, err := v.version.Project.Calendar(v.run.ID.Group)
	if err != nil {
		return time.Time{}, err
	}
	cycle, err := calendar.Parse(name)
	if err != nil {
		return time.Time{}, refuse(Invalid, "%s", err)
	}
	return cycle.End, nil
}

// redo is renew for a person who wants the run to go on, even if it had been stopped.
func (e *Engine) redo(ctx context.Context, v *view, wanted renewal) (Affected, error) {
	approved := v.approved()
	if _, err := v.reopen(); err != nil {
		return Affected{}, err
	}
	steps, err := e.renew(ctx, v, wanted)
	return v.affected(steps, approved), err
}

// reopen lifts a stop, and tells whether there was one.
func (v *view) reopen() (bool, error) {
	if v.nextUndo() != "" {
		return false, v.refuseInRollback()
	}
	stopped := v.run.Closed != nil || len(v.run.Stopped) > 0
	v.run.Closed, v.run.Stopped, v.run.Undoing = nil, nil, nil
	clear(v.standings)
	return stopped, nil
}

func (v *view) refuseInRollback() error {
	return refuse(Conflict, "the rollback of %s is unfinished. To finish it: %s. To give it up: %s",
		v.run.Closed.On, advice.Rollback(v.run.Closed.On), advice.Stop(v.run.ID.String()))
}
