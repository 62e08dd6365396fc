package definitions

import (
	"cmp"
	"context"
	"maps"
	"slices"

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
	// Seen is the last edit that the files have once they are written. The next apply or pull quotes it.
	Seen  string       `json:"seen,omitempty"`
	Files []PulledFile `json:"files"`
}

// PulledFile is a file that differs between the folder and the newest version.
type PulledFile struct {
	File    string      `json:"file"`
	Outcome PullOutcome `json:"outcome" enum:"added,updated,removed,merged,kept,clashes"`
	// Text is what the file should hold, if it is to change.
	Text *string `json:"text,omitempty"`
}

// PullOutcome is what a pull does to a file.
type PullOutcome string

// The first three outcomes give a file the newest version's text. The others are for a file with changes of its own,
// which gains the edits, is left alone, or has changed the same lines as an edit.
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

// Pull says what a folder's files should become, and changes nothing itself. A file is replaced only if its text is in
// a stored version, and so cannot be lost.
func (l *Library) Pull(ctx context.Context, request PullRequest) (Pulled, error) {
	u, err := l.beginUpdate(ctx)
	if err != nil {
		return Pulled{}, err
	}
	if u.last.ID == "" {
		return Pulled{}, refusal.NotFoundf("no definitions have been applied yet, so there is nothing to pull")
	}
	if err := u.checkEnv(cmp.Or(request.Env, spec.DefaultEnv)); err != nil {
		return Pulled{}, err
	}
	pulled := Pulled{Version: u.last.ID, Files: []PulledFile{}}
	if all := u.edits.Edits; len(all) > 0 {
		pulled.Seen = all[len(all)-1].ID
	}
	changed, err := l.neverApplied(ctx, request.Files)
	if err != nil {
		return Pulled{}, err
	}
	replayed, err := l.replay(ctx, request.Files, u.edits.since(request.Seen))
	if err != nil {
		return Pulled{}, err
	}
	// result is the folder as the pull would leave it.
	result := maps.Clone(u.last.Files)
	for name := range changed {
		result[name] = replayed.files[name]
	}
	for _, difference := range compareFiles(request.Files, u.last.Files) {
		name := difference.File
		file := PulledFile{File: name, Outcome: PullUpdated, Text: difference.After}
		_, changedLocally := changed[name]
		switch {
		case changedLocally:
			file = pullChanged(difference, replayed)
		case difference.Before == nil:
			file.Outcome = PullAdded
		case difference.After == nil:
			// A script that the definitions no longer name may have other uses. Only YAML would be read by mistake.
			result[name] = *difference.Before
			if _, documents := spec.Contents(result, u.last.Env); !slices.Contains(documents, name) {
				continue
			}
			file.Outcome = PullRemoved
		}
		pulled.Files = append(pulled.Files, file)
	}
	return pulled, nil
}

// pullChanged decides what becomes of a file with changes that no version holds. difference leads from the folder's
// text to the newest version's.
func pullChanged(difference FileChange, replayed withEdits) PulledFile {
	name := difference.File
	merged := replayed.files[name]
	switch {
	case slices.Contains(replayed.clashes, name):
		return PulledFile{File: name, Outcome: PullClashes}
	case difference.After != nil && merged == *difference.After:
		// Its changes were applied together with the edits, by an apply with KeepEdits.
		return PulledFile{File: name, Outcome: PullUpdated, Text: difference.After}
	case merged != *difference.Before:
		return PulledFile{File: name, Outcome: PullMerged, Text: &merged}
	}
	return PulledFile{File: name, Outcome: PullKept}
}

// neverApplied returns those of the files that no recent version holds.
func (l *Library) neverApplied(ctx context.Context, files spec.Files) (spec.Files, error) {
	history, err := l.Versions(ctx)
	if err != nil {
		return nil, err
	}
	changed := maps.Clone(files)
	for _, entry := range history[:min(len(history), pullHistory)] {
		if len(changed) == 0 {
			break
		}
		version, err := l.records.Version(ctx, entry.Version)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(changed, func(name, text string) bool {
			stored, exists := version.Files[name]
			return exists && stored == text
		})
	}
	return changed, nil
}
