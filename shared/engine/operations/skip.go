package operations

import (
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/refusal"
)

// planSkip lets what waits for a step, or for the whole run, go on without it.
func planSkip(o *operation) error {
	o.result.Steps = o.unfinished()
	if len(o.result.Steps) == 0 {
		return refusal.Conflictf("%s has finished, so there is nothing to skip", o.decision.On)
	}
	if o.NextUndo() != "" {
		return redos.RefuseInRollback(o.View)
	}
	if o.id.Name == "" {
		return o.skipRun()
	}
	return o.skipStep(o.id.Name)
}

// skipStep only marks the step. It is skipped when its turn comes, so that its followers pass no gate before it.
func (o *operation) skipStep(name string) error {
	if err := o.checkMaySkip(name); err != nil {
		return err
	}
	if o.Standing(name) == state.StepRunning {
		return refusal.Conflictf("%s is running, so stop it first: %s", o.id, advice.Stop(o.id.String()))
	}
	skips := o.Run.Skips[name]
	if !ledger.DecidedBy(skips, o.who.Actor) {
		skips = append(skips, *o.decision)
	}
	o.result.Missing = max(0, o.Rule(name).Approvals-len(skips))
	if o.result.Missing == 0 {
		if o.HasBegun(name) {
			redos.MarkVoid(o.View, []string{name})
		}
		o.Run.Stopped = slices.DeleteFunc(o.Run.Stopped, func(stopped string) bool { return stopped == name })
	}
	if o.Run.Skips == nil {
		o.Run.Skips = map[string][]ledger.Decision{}
	}
	o.Run.Skips[name] = skips
	// A pass may already have gone past the step, as blocked.
	o.Run.NextPass()
	return nil
}

// checkMaySkip refuses anyone but an operator or, for an audit, someone who could approve it.
func (o *operation) checkMaySkip(name string) error {
	if o.Graph.Step(name).Audit != nil {
		return gates.CheckRight(o.View, o.who, name, true)
	}
	if !o.who.MayOperate {
		return refuseNonOperator(o.who)
	}
	return nil
}

// skipRun lets the runs that need this one go on. If it has written rows that an audit has yet to pass, that is as
// good as approving them.
func (o *operation) skipRun() error {
	bypassed := slices.DeleteFunc(slices.Clone(o.result.Steps), func(name string) bool {
		return !guardsWork(o.View, name)
	})
	if len(bypassed) == 0 && !o.who.MayOperate {
		return refuseNonOperator(o.who)
	}
	for _, audit := range bypassed {
		if err := o.checkMaySkip(audit); err != nil {
			return err
		}
		if needed := o.Rule(audit).Approvals; needed > 1 && !o.ToSkip(audit) {
			return refusal.Forbiddenf("%s needs %d people: have them approve or skip it first, or roll the run back",
				o.id.Step(audit), needed)
		}
	}
	o.Run.Closed = o.decision
	o.Run.ResumePass()
	return nil
}

// guardsWork tells whether a step is an audit that has held the run, or has written rows to check, unless all of the
// run's work has been rolled back.
func guardsWork(v *state.View, name string) bool {
	if v.Graph.Step(name).Audit == nil || rolledBack(v) {
		return false
	}
	return len(v.Step(name).BlockedUnder) > 0 || wroteBefore(v, name)
}

func wroteBefore(v *state.View, audit string) bool {
	before := v.Graph.Before(audit)
	return slices.ContainsFunc(v.Graph.Names(), func(name string) bool { return before[name] && v.Wrote(name) })
}

// rolledBack tells whether a rollback has left none of the run's work.
func rolledBack(v *state.View) bool {
	return v.Run.ClosedBy(ledger.ChoiceRollback) && !slices.ContainsFunc(v.Graph.Names(), v.Wrote)
}
