// Package definitions makes versions of a project: from files that are applied, or from edits in the console. It sees to
// it that neither loses the other's changes, and publishes each group's machine.
package definitions

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// Machines are what an orchestrator runs groups as.
type Machines interface {
	// Plan returns the definition of a group's machine, or why the group cannot run here. It has no effects.
	// An empty definition means that the group needs no machine.
	Plan(project *spec.Project, group string) (definition string, err error)
	// Publish makes a machine that never changes, and returns its name.
	Publish(ctx context.Context, group, definition string) (machine string, err error)
	// Retire removes a machine that no run uses. It may be gone already.
	Retire(ctx context.Context, machine string) error
}

// Querier gives the rows over which a for_each repeats a step.
type Querier interface {
	// Rows runs a read-only query, and returns at most one row more than spec.MaxForEach.
	Rows(ctx context.Context, project *spec.Project, connection, sql string) (columns []string, rows [][]*string, err error)
}

// Library holds every version of a project.
type Library struct {
	records  *state.Store
	querier  Querier
	machines Machines
}

// New returns the library of a store.
func New(records *state.Store, querier Querier, machines Machines) *Library {
	return &Library{records: records, querier: querier, machines: machines}
}

// ApplyRequest offers a project's files as its newest version.
type ApplyRequest struct {
	Files  spec.Files `json:"files"`
	Env    string     `json:"env,omitempty"`
	DryRun bool       `json:"dry_run,omitempty"`
	Note   string     `json:"note,omitempty" maxLength:"4000"`
	Seen   string     `json:"seen,omitempty" doc:"The last edit that was pulled into the files."`
	// Without either of these, files that lack an edit are refused.
	KeepEdits bool   `json:"keep_edits,omitempty" doc:"Make the edits that the files lack in the new version too."`
	Overwrite string `json:"overwrite,omitempty" doc:"Give up the edits that the files lack, if this is still the newest version."`
}

// Applied says how a version differs from the one before it.
type Applied struct {
	Version string `json:"version"`
	// Previous equals Version if the files are unchanged.
	Previous string       `json:"previous,omitempty"`
	Changes  []FileChange `json:"changes"`
	// Published names the groups that get a new machine.
	Published []string `json:"published,omitempty"`
	// Unseen lists the edits that the files lacked.
	Unseen []Version `json:"unseen,omitempty"`
	// Withheld says why, with KeepEdits, the files could not be applied. The newest version then stays.
	Withheld string          `json:"withheld,omitempty"`
	Next     []advice.Action `json:"next,omitempty" doc:"The actions that withheld names."`
}

// FileChange has no Before for a new file, and no After for a removed one.
type FileChange struct {
	File   string  `json:"file"`
	Before *string `json:"before,omitempty"`
	After  *string `json:"after,omitempty"`
}

// Apply checks the files and makes them the newest version. Invalid ones give decode.Problems, and those that lack an
// edit are refused. An apply that is cut short changes no run, and the next one goes on from where it stopped.
func (l *Library) Apply(ctx context.Context, actor ledger.Actor, request ApplyRequest) (applied Applied, err error) {
	offered, err := l.newVersion(ctx, request.Files, cmp.Or(request.Env, spec.DefaultEnv))
	if err != nil {
		return Applied{}, err
	}
	err = state.RetryConflicts(func() error {
		s, err := l.succession(ctx)
		if err != nil {
			return err
		}
		if err := s.checkEnv(offered.Env); err != nil {
			return err
		}
		s.next, s.entry = offered, ledger.Entry{Actor: actor, Event: eventApplied, Note: request.Note}
		unseen, err := l.guardEdits(ctx, s, request)
		if request.KeepEdits && refusal.Is(err) {
			applied = Applied{Version: s.last.ID, Previous: s.last.ID, Changes: []FileChange{}, Withheld: err.Error()}
			applied.Next = advice.Of(err).Next
			return nil
		}
		if err != nil {
			return err
		}
		applied, err = l.succeed(ctx, s, request.DryRun)
		applied.Unseen = unseen
		return err
	})
	return applied, err
}

func (l *Library) newVersion(ctx context.Context, files spec.Files, env string) (*state.Version, error) {
	project, err := spec.ParseWith(files, env, func(project *spec.Project, connection, sql string) ([]string, [][]*string, error) {
		return l.querier.Rows(ctx, project, connection, sql)
	})
	if err != nil {
		return nil, err
	}
	return state.VersionOf(env, files, project)
}

// succession is the replacing of the newest version.
type succession struct {
	head *state.Head
	// last has no ID if there is no version yet.
	last, next *state.Version
	edits      *editsRecord
	entry      ledger.Entry
}

func (l *Library) succession(ctx context.Context) (s *succession, err error) {
	s = &succession{last: &state.Version{Project: &spec.Project{}}, edits: &editsRecord{Format: state.Format}}
	if s.head, err = l.records.Head(ctx); err != nil || s.head.Version == "" {
		return s, err
	}
	if s.last, err = l.records.Version(ctx, s.head.Version); err != nil {
		return nil, err
	}
	return s, l.records.Get(ctx, editsKey, s.edits)
}

func (s *succession) checkEnv(env string) error {
	if s.last.ID != "" && s.last.Env != env {
		return refusal.Conflictf("this state belongs to environment %s, not %s: %s", s.last.Env, env, advice.AddEnv(s.last.Env))
	}
	return nil
}

func (l *Library) succeed(ctx context.Context, s *succession, dryRun bool) (Applied, error) {
	head, last, next := s.head, s.last, s.next
	plans, err := l.plan(next.Project)
	if err != nil {
		return Applied{}, err
	}
	applied := Applied{Version: next.ID, Previous: last.ID, Changes: compareFiles(last.Files, next.Files)}
	if dryRun {
		l.records.TryOut(next)
	}
	var machines map[string]string
	if machines, applied.Published, err = l.publishMachines(ctx, plans, last.ID, dryRun); err != nil || dryRun {
		return applied, err
	}
	if next.ID != last.ID || !maps.Equal(machines, head.Machines) {
		if err := l.records.PutVersion(ctx, next); err != nil {
			return Applied{}, err
		}
		var c state.Change
		head.Scheduled = scheduledSince(head.Scheduled, last.Project, next.Project)
		head.Version, head.Machines, head.Former = next.ID, machines, slices.Sorted(maps.Values(head.Machines))
		s.entry.Version = next.ID
		c.PutHead(head, s.entry)
		putEdits(&c, s)
		if err := l.records.Commit(ctx, &c); err != nil {
			return Applied{}, err
		}
	}
	if len(plans) == 0 {
		return applied, nil
	}
	return applied, l.pruneMachines(ctx, applied.Previous)
}

func compareFiles(before, after spec.Files) []FileChange {
	changes := []FileChange{}
	for name, text := range after {
		if old, ok := before[name]; !ok {
			changes = append(changes, FileChange{File: name, After: &text})
		} else if old != text {
			changes = append(changes, FileChange{File: name, Before: &old, After: &text})
		}
	}
	for name, old := range before {
		if _, ok := after[name]; !ok {
			changes = append(changes, FileChange{File: name, Before: &old})
		}
	}
	slices.SortFunc(changes, func(a, b FileChange) int { return cmp.Compare(a.File, b.File) })
	return changes
}

// scheduledSince restarts the clock of each new or changed schedule, which therefore replays nothing.
func scheduledSince(known map[string]time.Time, last, next *spec.Project) map[string]time.Time {
	since := map[string]time.Time{}
	for name, group := range next.Groups {
		if group.Schedule == nil {
			continue
		}
		since[name] = state.Now()
		if old := last.Groups[name]; old != nil && reflect.DeepEqual(old.Schedule, group.Schedule) {
			since[name] = known[name]
		}
	}
	return since
}
