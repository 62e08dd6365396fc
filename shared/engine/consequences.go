package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/store"
)

// Affected is what an operation does to one run.
type Affected struct {
	Run   string   `json:"run"`
	Steps []string `json:"steps"`
	// Approvals names the audits among Steps whose approval is voided.
	Approvals []string `json:"approvals,omitempty"`
	// NoUndo names the commands that are run again without their work being taken back first.
	NoUndo []string `json:"no_undo,omitempty"`
	advice.Remarks
}

// approved names the audits that have an approval, or part of one.
func (v *view) approved() []string {
	return slices.DeleteFunc(v.graph.names(), func(name string) bool {
		attempt := v.step(name).Latest
		return v.void(name) || attempt.Evidence == "" || attempt.rejected() || attempt.Decision == nil && len(attempt.Approvals) == 0
	})
}

// affected describes steps that have been voided, given what was approved before that.
func (v *view) affected(steps, approved []string) Affected {
	return Affected{
		Run: v.run.ID.String(), Steps: steps,
		Approvals: slices.DeleteFunc(approved, func(name string) bool { return !slices.Contains(steps, name) }),
	}
}

// foresee is the one preview of a redo. It refuses if any run would then be wrong. Otherwise it completes own, which
// describes the run of v, and lists the other runs that will be done again, in order. It stores nothing.
func (e *Engine) foresee(ctx context.Context, v *view, notice redoNotice, own *Affected) (others []Affected, err error) {
	views, queue := map[jobs.RunID]*view{v.run.ID: v}, []redoNotice{notice}
	stale := map[string]*staleness{}
	var closed []string
	s := &spreading{
		Engine: e,
		open: func(id jobs.RunID) (_ *view, err error) {
			if views[id] == nil {
				views[id], err = e.viewAlone(ctx, id)
			}
			return views[id], err
		},
		voided: func(k knockOn) error {
			queue = append(queue, k.notice)
			if k.run.Closed != nil {
				closed = appendNew(closed, fmt.Sprintf("%s (%s)", k.run.ID, k.run.Closed.Choice.Past()))
				return nil
			}
			others = withAffected(others, k.affected)
			return k.refusal
		},
		unadmitted: func(*view) error { return nil },
		stale: func(later *view) {
			group := later.run.ID.Group
			if stale[group] == nil {
				stale[group] = &staleness{corrected: queue[0].Run.ID}
			}
			stale[group].add(later)
		},
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if err := s.spread(ctx, queue[0]); err != nil {
			return nil, err
		}
	}
	if v.run.Closed == nil {
		if err := e.examine(ctx, v, own, true); err != nil {
			return nil, err
		}
	}
	for i := range others {
		id, _ := jobs.ParseID(others[i].Run) // it was written from a RunID
		first := id.Group != v.run.ID.Group && !slices.ContainsFunc(others[:i], func(a Affected) bool { return strings.HasPrefix(a.Run, id.Group+"/") })
		if err := e.examine(ctx, views[id.RunID], &others[i], first); err != nil {
			return nil, err
		}
	}
	if len(closed) > 0 {
		own.Notices = append(own.Notices, "These runs are not redone unless they are started again, and their rows may be replaced or taken back: "+nameSome(closed)+".")
	}
	for _, group := range slices.Sorted(maps.Keys(stale)) {
		sentence, err := e.describeStale(ctx, *stale[group])
		if err != nil {
			return nil, err
		}
		own.Remark("Afterwards %s", sentence)
	}
	return others, nil
}

// withAffected adds to a list, in which a run stands once.
func withAffected(all []Affected, more Affected) []Affected {
	at := slices.IndexFunc(all, func(a Affected) bool { return a.Run == more.Run })
	if at < 0 {
		return append(all, more)
	}
	for _, name := range more.Steps {
		all[at].Steps = appendNew(all[at].Steps, name)
	}
	all[at].Approvals = append(all[at].Approvals, more.Approvals...)
	return all
}

// examine refuses to redo a step on top of its own work, and notes what the others will read. What holds for every
// cycle is noted only for a group's first.
func (e *Engine) examine(ctx context.Context, v *view, a *Affected, first bool) error {
	var live []string
	for _, step := range v.graph.steps {
		name := step.Name
		if !v.void(name) && !slices.Contains(a.Steps, name) || !*step.Enabled || v.toSkip(name) {
			continue
		}
		if v.step(name).Undo && v.repeatHarms(name) {
			return e.refuseRepeat(ctx, v, name)
		}
		if err := e.refuseReadingAhead(ctx, v, name); err != nil {
			return err
		}
		if step.RepeatsBlindly() && v.wrote(name) {
			a.NoUndo = append(a.NoUndo, name)
		}
		if file := v.run.Files[name]; file != "" {
			a.Notices = append(a.Notices, fmt.Sprintf("%s reads the corrected file %s, not its own.", v.run.ID.Step(name), file))
		} else if sources := v.graph.redo()[name].Live; len(sources) > 0 && first {
			live = append(live, fmt.Sprintf("%s (%s)", strings.Join(sources, ", "), name))
		}
	}
	if len(live) == 0 {
		return nil
	}
	old, err := e.hasLaterRuns(ctx, v)
	if old {
		a.Notices = append(a.Notices, fmt.Sprintf("%s is an old cycle, but reads these as they are today: %s.", v.run.ID, nameSome(live)))
	}
	return err
}

// repeatHarms tells whether a step, done again, would build on its earlier work.
func (v *view) repeatHarms(name string) bool {
	redo := v.graph.redo()[name]
	cleared := len(redo.With) > 0 && !slices.ContainsFunc(redo.With, func(earlier string) bool {
		return !v.void(earlier) && !v.holds(earlier) && !v.step(earlier).publishedAt().After(v.step(name).publishedAt())
	})
	return redo.Harm != "" && !cleared
}

func (e *Engine) refuseRepeat(ctx context.Context, v *view, name string) error {
	redo := v.graph.redo()[name]
	var way advice.Message
	if len(redo.With) == 1 {
		rerun, err := e.rerunToSuggest(ctx, v.run.ID.Step(redo.With[0]))
		if err != nil {
			return err
		}
		way = advice.Sprintf(". Or redo it from the step that clears its work: %s", rerun)
	}
	return refuse(Conflict, "nothing was changed, since %s %s, and nothing takes back what it did before. Give it an undo, or repeatable: true if doing it twice is harmless%s",
		v.run.ID.Step(name), redo.Harm, way)
}

// refuseReadingAhead refuses to redo a step that would take in the rows of later cycles, as it did not the first time.
func (e *Engine) refuseReadingAhead(ctx context.Context, v *view, name string) error {
	whole := v.graph.redo()[name].Whole
	if len(whole) == 0 || !v.step(name).Undo {
		return nil
	}
	for run, err := range scan[runSummary](ctx, e, store.Query{Partition: groupPartition(v.run.ID.Group), After: v.run.place()}) {
		if err != nil {
			return err
		}
		later, err := e.viewAlone(ctx, run.ID)
		if err != nil {
			return err
		}
		for _, writer := range later.graph.names() {
			if table, shared := whole.Shared(later.graph.access()[writer].Writes.Named()); shared && later.step(writer).Undo {
				return refuse(Conflict, "nothing was changed, since %s reads %s with no last cycle, and would now find the rows of %s there. "+
					"Give its SQL a condition on the cycle, such as etl_cycle <= '{{cycle}}'", v.run.ID.Step(name), table.Name, run.ID)
			}
		}
	}
	return nil
}
