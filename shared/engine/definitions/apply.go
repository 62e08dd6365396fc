// Package definitions makes versions of a project: from files that are applied, or from edits in the console. It sees
// to it that neither loses the other's changes, and publishes each group's machine.
package definitions

import (
	"cmp"
	"context"
	"slices"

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

// Library holds every version of a project.
type Library struct {
	records   *state.Store
	databases spec.Databases
	machines  Machines
}

// New returns the library of the versions in a store.
func New(records *state.Store, databases spec.Databases, machines Machines) *Library {
	return &Library{records: records, databases: databases, machines: machines}
}

// ApplyRequest offers a project's files as its newest version.
type ApplyRequest struct {
	Files  spec.Files `json:"files"`
	Env    string     `json:"env,omitempty"`
	DryRun bool       `json:"dry_run,omitempty"`
	Note   string     `json:"note,omitempty" maxLength:"4000"`
	Seen   string     `json:"seen,omitempty" doc:"The last edit that was pulled into the files."`
	// Checkout is recorded beside the version, and is no part of it.
	Checkout ledger.Checkout `json:"checkout,omitzero" doc:"The state in git of the folder that the files are from."`
	// Files that lack an edit are refused, unless KeepEdits or Overwrite says what is to become of it.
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

// FileChange is how one file differs between two versions. A new file has no Before, and a removed one no After.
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
		u, err := l.beginUpdate(ctx)
		if err != nil {
			return err
		}
		if err := u.checkEnv(offered.Env); err != nil {
			return err
		}
		u.next = offered
		u.entry = ledger.Entry{Actor: actor, Event: eventApplied, Note: request.Note, Checkout: request.Checkout}
		unseen, err := l.guardEdits(ctx, u, request)
		if request.KeepEdits && refusal.Is(err) {
			applied = Applied{
				Version:  u.last.ID,
				Previous: u.last.ID,
				Changes:  []FileChange{},
				Withheld: err.Error(),
				Next:     advice.Of(err).Next,
			}
			return nil
		}
		if err != nil {
			return err
		}
		applied, err = l.finishUpdate(ctx, u, request.DryRun)
		applied.Unseen = unseen
		return err
	})
	if err != nil || request.DryRun {
		return applied, err
	}
	// The scripts in the folder may have changed although the version has not.
	return applied, l.NoteCheckout(ctx, actor, request.Checkout)
}

// newVersion parses and checks files, asking the databases for the steps that only they can name. It stores nothing.
func (l *Library) newVersion(ctx context.Context, files spec.Files, env string) (*state.Version, error) {
	project, err := l.Resolve(ctx, files, env)
	if err != nil {
		return nil, err
	}
	return state.VersionOf(env, files, project)
}

// Resolve gives the definitions that applying the files would make.
func (l *Library) Resolve(ctx context.Context, files spec.Files, env string) (*spec.Project, error) {
	u, err := l.beginUpdate(ctx)
	if err != nil {
		return nil, err
	}
	return spec.ParseWith(ctx, files, env, l.databases, u.last.Project)
}

// compareFiles lists the files that differ, in order of name.
func compareFiles(before, after spec.Files) []FileChange {
	changes := []FileChange{}
	for name, text := range after {
		old, existed := before[name]
		if !existed {
			changes = append(changes, FileChange{File: name, After: &text})
		} else if old != text {
			changes = append(changes, FileChange{File: name, Before: &old, After: &text})
		}
	}
	for name, old := range before {
		if _, kept := after[name]; !kept {
			changes = append(changes, FileChange{File: name, Before: &old})
		}
	}
	slices.SortFunc(changes, func(a, b FileChange) int { return cmp.Compare(a.File, b.File) })
	return changes
}
