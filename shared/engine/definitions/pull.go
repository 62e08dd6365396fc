package definitions

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
)

// PullRequest shows a folder's files, to learn what they should become.
type PullRequest struct {
	Files spec.Files `json:"files"`
	Env   string     `json:"env,omitempty"`
	Seen  string     `json:"seen,omitempty" doc:"The last edit that was pulled into the files."`
}

// Pulled says how to bring a folder up to the newest version.
type Pulled struct {
	Version string `json:"version"`
	// Seen is what the files have seen once they are written.
	Seen  string       `json:"seen,omitempty"`
	Files []PulledFile `json:"files"`
}

// PulledFile is one that differs from the newest version's.
type PulledFile struct {
	File    string      `json:"file"`
	Outcome PullOutcome `json:"outcome" enum:"added,updated,removed,merged,kept,clashes"`
	// Text is what the file should hold, if it is to change.
	Text *string `json:"text,omitempty"`
}

// PullOutcome is what a pull does to a file.
type PullOutcome string

// The outcomes.
const (
	PullAdded   PullOutcome = "added"
	PullUpdated PullOutcome = "updated"
	PullRemoved PullOutcome = "removed"
	PullMerged  PullOutcome = "merged"
	PullKept    PullOutcome = "kept"
	PullClashes PullOutcome = "clashes"
)

// Unapplied reports whether the file has changes that no version holds.
func (o PullOutcome) Unapplied() bool { return o == PullMerged || o == PullKept || o == PullClashes }

// pullHistory is how many versions are searched for a file's text. One that is older counts as changed, and is kept.
const pullHistory = 50

// Pull changes nothing. A file is replaced only if its text is in a stored version, and so cannot be lost.
func (l *Library) Pull(ctx context.Context, request PullRequest) (Pulled, error) {
	s, err := l.succession(ctx)
	if err != nil {
		return Pulled{}, err
	}
	if s.last.ID == "" {
		return Pulled{}, refusal.NotFoundf("no definitions have been applied yet, so there is nothing to pull")
	}
	if err := s.checkEnv(cmp.Or(request.Env, spec.DefaultEnv)); err != nil {
		return Pulled{}, err
	}
	pulled := Pulled{Version: s.last.ID, Files: []PulledFile{}}
	if all := s.edits.Edits; len(all) > 0 {
		pulled.Seen = all[len(all)-1].ID
	}
	changed, err := l.neverApplied(ctx, request.Files)
	if err != nil {
		return Pulled{}, err
	}
	r, err := l.replay(ctx, request.Files, s.edits.since(request.Seen))
	if err != nil {
		return Pulled{}, err
	}
	result := maps.Clone(s.last.Files)
	for name := range changed {
		result[name] = r.files[name]
	}
	for _, difference := range compareFiles(request.Files, s.last.Files) {
		name := difference.File
		file := PulledFile{File: name, Outcome: PullUpdated, Text: difference.After}
		switch _, local := changed[name]; {
		case local && slices.Contains(r.clashes, name):
			file.Outcome, file.Text = PullClashes, nil
		case local && difference.After != nil && r.files[name] == *difference.After:
			// Its changes were applied together with the edits, as run and serve do.
		case local && r.files[name] != request.Files[name]:
			file.Outcome, file.Text = PullMerged, new(r.files[name])
		case local:
			file.Outcome, file.Text = PullKept, nil
		case difference.Before == nil:
			file.Outcome = PullAdded
		case difference.After == nil:
			// A script that the definitions no longer name may have other uses. Only YAML would be read by mistake.
			result[name] = *difference.Before
			if _, documents := spec.Contents(result, s.last.Env); !slices.Contains(documents, name) {
				continue
			}
			file.Outcome = PullRemoved
		}
		pulled.Files = append(pulled.Files, file)
	}
	return pulled, nil
}

// neverApplied returns those of the files that no recent version holds.
func (l *Library) neverApplied(ctx context.Context, files spec.Files) (spec.Files, error) {
	changed := maps.Clone(files)
	versions, err := l.Versions(ctx)
	for i := 0; err == nil && len(changed) > 0 && i < min(len(versions), pullHistory); i++ {
		var v *state.Version
		if v, err = l.records.Version(ctx, versions[i].Version); err == nil {
			maps.DeleteFunc(changed, func(name, text string) bool {
				stored, held := v.Files[name]
				return held && stored == text
			})
		}
	}
	return changed, err
}
