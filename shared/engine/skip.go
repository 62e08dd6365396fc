package engine

import (
	"context"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
)

func (e *Engine) planSkip(_ context.Context, o *operation) error {
	if o.result.Steps = o.unfinished(); len(o.result.Steps) == 0 {
		return refuse(Conflict, "%s has finished, so there is nothing to skip", o.decision.On)
	}
	if o.nextUndo() != "" {
		return o.refuseInRollback()
	}
	if o.id.Name == "" {
		return o.skipRun()
	}
	return o.skipStep(o.id.Name)
}

// skipStep only marks the step. It is skipped when its turn comes, so that its followers pass no gate before it.
func (o *operation) skipStep(name string) error {
	if err := o.checkSkip(name); err != nil {
		return err
	}
	if o.standing(name) == running {
		return refuse(Conflict, "%s is running, so stop it first: %s", o.id, advice.Stop(o.id.String()))
	}
	skips := o.run.Skips[name]
	if !decidedBy(skips, o.who.Actor) {
		skips = append(skips, *o.decision)
	}
	if o.result.Missing = max(0, o.rule(name).Approvals-len(skips)); o.result.Missing == 0 && o.hasBegun(name) {
		o.markVoid([]string{name})
	}
	if o.result.Missing == 0 {
		o.run.Stopped = slices.DeleteFunc(o.run.Stopped, func(stopped string) bool { return stopped == name })
	}
	if o.run.Skips == nil {
		o.run.Skips = map[string][]Decision{}
	}
	o.run.Skips[name] = skips
	// A pass may already have gone past the step, as blocked.
	o.run.nextPass()
	return nil
}

func (o *operation) checkSkip(name string) error {
	if o.graph.byName[name].Audit != nil {
		return o.checkRight(o.who, name, true)
	}
	if !o.who.MayOperate {
		return refuseNonOperator(o.who)
	}
	return nil
}

// skipRun lets the runs that need this one go on. If it has written rows that an audit has yet to pass, that is as
// good as approving them.
func (o *operation) skipRun() error {
	var audits int
	for _, name := range o.result.Steps {
		if o.graph.byName[name].Audit == nil || len(o.step(name).Held) == 0 && !o.wroteBefore(name) || o.rolledBack() {
			continue
		}
		if err := o.checkSkip(name); err != nil {
			return err
		}
		if needed := o.rule(name).Approvals; needed > 1 && !o.toSkip(name) {
			return refuse(Forbidden, "%s needs %d people: have them approve or skip it first, or roll the run back", o.id.Step(name), needed)
		}
		audits++
	}
	if audits == 0 && !o.who.MayOperate {
		return refuseNonOperator(o.who)
	}
	o.run.Closed = o.decision
	o.run.resumePass()
	return nil
}

func (v *view) wrote(name string) bool {
	return v.graph.byName[name].ChangesData() && v.step(name).mayHaveWritten()
}

func (s *stepRecord) mayHaveWritten() bool { return s.Undo || s.Unsettled || s.Lease != nil }

func (v *view) wroteBefore(audit string) bool {
	before := v.graph.before(audit)
	return slices.ContainsFunc(v.graph.names(), func(name string) bool { return before[name] && v.wrote(name) })
}

// rolledBack tells whether a rollback has left none of the run's work.
func (v *view) rolledBack() bool {
	return v.run.closedBy(ChoiceRollback) && !slices.ContainsFunc(v.graph.names(), v.wrote)
}
