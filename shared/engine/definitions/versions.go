package definitions

import (
	"context"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/spec"
)

// The ledger's events for a new version: from files, or from an edit.
const (
	eventApplied = "applied"
	eventEdited  = "edited"
)

// Version is one entry in the history of the definitions: who made which version the newest, and when. An ID comes
// again if the files return to an earlier text.
type Version struct {
	Version  string       `json:"version"`
	Previous string       `json:"previous,omitempty"`
	At       time.Time    `json:"at"`
	Author   ledger.Actor `json:"author"`
	Edited   bool         `json:"edited,omitempty" doc:"Set if it was edited in place, and not applied from files."`
	Detail   string       `json:"detail,omitempty"`
	Note     string       `json:"note,omitempty"`
	// Checkout is that of the folder which the files were applied from.
	Checkout ledger.Checkout `json:"checkout,omitzero"`
	Later    []LaterCheckout `json:"later_checkouts,omitempty" doc:"The folder's changes in git while this version was the newest."`
}

// LaterCheckout is a change to a project's folder that left the definitions as they were, such as an edited script.
type LaterCheckout struct {
	Checkout ledger.Checkout `json:"checkout,omitzero"`
	At       time.Time       `json:"at"`
	Author   ledger.Actor    `json:"author"`
}

// Versions returns the history of the definitions, the newest first.
func (l *Library) Versions(ctx context.Context) ([]Version, error) {
	entries, err := l.records.ProjectLedger(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(entries, func(a, b ledger.Entry) int { return a.Sequence - b.Sequence })
	versions := []Version{}
	previous := ""
	for _, entry := range entries {
		if entry.Event == eventCheckout && len(versions) > 0 {
			last := &versions[len(versions)-1]
			last.Later = append(last.Later, LaterCheckout{Checkout: entry.Checkout, At: entry.At, Author: entry.Actor})
		}
		if entry.Event != eventApplied && entry.Event != eventEdited {
			continue
		}
		versions = append(versions, Version{
			Version:  entry.Version,
			Previous: previous,
			At:       entry.At,
			Author:   entry.Actor,
			Edited:   entry.Event == eventEdited,
			Detail:   entry.Detail,
			Note:     entry.Note,
			Checkout: entry.Checkout,
		})
		previous = entry.Version
	}
	slices.Reverse(versions)
	return versions, nil
}

// Definitions are a version's files. They hold references to secrets, and never what those stand for.
type Definitions struct {
	Version string     `json:"version"`
	Env     string     `json:"env"`
	Files   spec.Files `json:"files"`
}

// Files returns a version, or the newest if id is empty. The caller must not change the files.
func (l *Library) Files(ctx context.Context, id string) (Definitions, error) {
	v, err := l.records.VersionNamed(ctx, id)
	if err != nil {
		return Definitions{}, err
	}
	return Definitions{Version: v.ID, Env: v.Env, Files: v.Files}, nil
}

// Difference compares two versions' files. With no from, every file is new.
func (l *Library) Difference(ctx context.Context, from, to string) ([]FileChange, error) {
	after, err := l.records.VersionNamed(ctx, to)
	if err != nil {
		return nil, err
	}
	if from == "" {
		return compareFiles(nil, after.Files), nil
	}
	before, err := l.records.VersionNamed(ctx, from)
	if err != nil {
		return nil, err
	}
	return compareFiles(before.Files, after.Files), nil
}

// Project returns the newest definitions. The caller must not change them.
func (l *Library) Project(ctx context.Context) (*spec.Project, error) {
	_, newest, err := l.records.Newest(ctx)
	if err != nil {
		return nil, err
	}
	return newest.Project, nil
}
