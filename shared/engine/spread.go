package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// A redo spreads to the later cycles that were built on it, and to the runs that need it. It is stored with a notice,
// which spreadRedos acts on. A preview goes through just the same notices, in memory.

// redoNotice stays until the runs that were built on a redone one have been voided too.
type redoNotice struct {
	stored
	Run runSummary `json:"run"`
	// Starter, if set, counts as having rerun them.
	Starter *Actor `json:"starter,omitempty"`
	// Steps are to be done again. It is empty if the group's later runs have been seen to by another notice.
	Steps []string `json:"steps,omitempty"`
	// Through, if set, is the end of the last cycle in which to redo Named too: a step or, if it is empty, the whole run.
	Through time.Time `json:"through,omitzero"`
	Named   string    `json:"named,omitempty"`
}

func (n redoNotice) id() string { return n.Run.ID.String() + "/" + sortable(n.Run.Pass) }

func (n redoNotice) key() store.Key { return store.Key{Partition: redoneRuns, Sort: n.id()} }

func (n redoNotice) voids(run *runRecord) bool {
	pass, built := run.Built[n.Run.ID.String()]
	return built && pass < n.Run.Pass
}

// outdated tells whether a notice has yet to void the run, or the later ones whose work it is to take back.
func (e *Engine) outdated(ctx context.Context, run *runRecord) (bool, error) {
	notices, err := list[redoNotice](ctx, e, store.Query{Partition: redoneRuns})
	return slices.ContainsFunc(notices, func(notice redoNotice) bool {
		return notice.voids(run) || notice.Run.ID.Group == run.ID.Group && len(notice.Steps) > 0
	}), err
}

// notice is for a run in which steps have just been voided.
func (v *view) notice(starter *Actor, steps []string) redoNotice {
	if starter != nil {
		v.run.addStarter(*starter)
	}
	v.run.Redone = now()
	return redoNotice{Run: v.run.summary(), Starter: starter, Steps: steps}
}

// putRedone is putRun with a notice.
func (c *change) putRedone(run *runRecord, notice redoNotice, entries ...Entry) {
	c.putRun(run, entries...)
	c.put(notice.key(), store.Any, notice)
	c.put(store.Key{Partition: changedPartition(run.ID.Group), Sort: run.place()}, store.Any, run.summary())
}

// knockOn is a run that a notice has voided, in memory.
type knockOn struct {
	*view
	affected Affected
	notice   redoNotice
	// refusal says why the run could not take the newest version. It has then been voided on its own.
	refusal error
}

// spreading takes notices one step further.
type spreading struct {
	*Engine
	open func(jobs.RunID) (*view, error)
	// voided is given each run that a notice voids. unadmitted is given each that needs the redone run and has yet to
	// begin, and stale, if set, each later one with steps that Weir cannot tell to be right.
	voided     func(knockOn) error
	unadmitted func(*view) error
	stale      func(*view)
}

func (s *spreading) spread(ctx context.Context, notice redoNotice) error {
	if err := s.spreadToLater(ctx, notice); err != nil {
		return err
	}
	dependents, err := s.dependents(ctx, notice.Run)
	for _, dependent := range dependents {
		v, err := s.open(dependent.ID)
		switch {
		case err != nil:
		case !v.run.Admitted:
			err = s.unadmitted(v)
		case notice.voids(v.run):
			err = s.voidDependent(ctx, v, notice)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (s *spreading) voidDependent(ctx context.Context, v *view, notice redoNotice) error {
	k, err := s.void(ctx, v, v.graph.names())
	if err != nil {
		return err
	}
	v.awaitNeeds()
	k.notice = v.notice(notice.Starter, k.affected.Steps)
	return s.voided(k)
}

// void has steps done again: on the newest version if the run can take that, and otherwise on its own.
func (e *Engine) void(ctx context.Context, v *view, redo []string) (knockOn, error) {
	k, approved := knockOn{view: v}, v.approved()
	steps, err := e.renew(ctx, v, renewal{redo: redo})
	if refused(err) {
		k.refusal, steps, err = err, v.graph.withFollowers(redo...), nil
		v.markVoid(steps)
	}
	k.affected = v.affected(steps, approved)
	return k, err
}

// dependents lists the runs that need a run, directly.
func (e *Engine) dependents(ctx context.Context, of runSummary) (found []runSummary, err error) {
	_, newest, err := e.newest(ctx)
	if err != nil {
		return nil, err
	}
	for _, group := range slices.Sorted(maps.Keys(newest.Project.Groups)) {
		if !slices.Contains(newest.Project.Groups[group].Needs, of.ID.Group) {
			continue
		}
		runs, err := e.runsWithin(ctx, group, of.Begins, of.Ends)
		if err != nil {
			return nil, err
		}
		found = append(found, runs...)
	}
	return found, nil
}

// spreadRedos acts on the stored notices, and on those that this brings about.
func (e *Engine) spreadRedos(ctx context.Context) error {
	for {
		notices, err := list[redoNotice](ctx, e, store.Query{Partition: redoneRuns})
		if err != nil || len(notices) == 0 {
			return err
		}
		for _, notice := range notices {
			if err := e.spreadStored(ctx, notice); err != nil {
				return err
			}
		}
	}
}

func (e *Engine) spreadStored(ctx context.Context, notice redoNotice) error {
	var voided []jobs.RunID
	s := &spreading{
		Engine: e,
		open:   func(id jobs.RunID) (*view, error) { return e.viewAlone(ctx, id) },
		voided: func(k knockOn) error {
			var c change
			c.putRedone(k.run, k.notice, Entry{
				Actor: weir, Event: "redo", Version: k.run.Version, Detail: fmt.Sprintf("%s, since %s is being redone", k.voidedSteps(k.affected.Steps), notice.Run.ID),
			})
			voided = append(voided, k.run.ID)
			return e.commit(ctx, &c)
		},
		unadmitted: func(v *view) error {
			// This spoils an admission that is on its way, and that read the needed run before its redo.
			var c change
			c.putRun(v.run)
			return e.commit(ctx, &c)
		},
	}
	if err := untilSettled(func() error { return s.spread(ctx, notice) }); err != nil {
		return err
	}
	if err := e.discard(ctx, notice.key(), notice.revision); err != nil {
		return err
	}
	for _, id := range voided {
		e.leaveToTick(ctx, id, e.carryOn(ctx, id))
	}
	return nil
}

func (v *view) voidedSteps(steps []string) string {
	if len(steps) == len(v.graph.steps) {
		return "every step"
	}
	return nameSome(steps)
}
