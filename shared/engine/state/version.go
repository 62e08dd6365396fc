package state

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/engine/graphs"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/suggest"
)

// Version is a project's definitions as they were applied. It never changes.
type Version struct {
	Format  int           `json:"format"`
	ID      string        `json:"id"`
	Env     string        `json:"env"`
	Files   spec.Files    `json:"files"`
	Project *spec.Project `json:"project"`

	// byGroup is derived from Project, and so is neither stored nor part of the digest.
	byGroup map[string]*graphs.Graph
}

// cachedVersions bounds the memory of a process that outlives many applies.
const cachedVersions = 32

// Version reads a stored version, or takes it from memory.
func (s *Store) Version(ctx context.Context, id string) (*Version, error) {
	if tried := supposed(ctx); tried != nil && tried.ID == id {
		return tried, nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if cached, ok := s.versions[id]; ok {
		return cached, nil
	}
	encoded, err := s.ReadBlob(ctx, versionBlob(id))
	if err != nil {
		return nil, fmt.Errorf("cannot read version %s: %w", id, err)
	}
	loaded := &Version{}
	if err := DecodeVersioned(encoded, "version "+id, versionFormat, loaded); err != nil {
		return nil, err
	}
	loaded.buildGraphs()
	if len(s.versions) == cachedVersions {
		clear(s.versions)
	}
	s.versions[id] = loaded
	return loaded, nil
}

func (v *Version) buildGraphs() {
	v.byGroup = map[string]*graphs.Graph{}
	for name := range v.Project.Groups {
		v.byGroup[name] = graphs.Of(v.Project, name)
	}
}

// Newest reads the head, and the version that it points to.
func (s *Store) Newest(ctx context.Context) (*Head, *Version, error) {
	head, err := s.Head(ctx)
	if err != nil {
		return nil, nil, err
	}
	if tried := supposed(ctx); tried != nil {
		return head, tried, nil
	}
	if head.Version == "" {
		return nil, nil, refusal.NotFoundf("no definitions have been applied yet: %s", advice.Apply())
	}
	newest, err := s.Version(ctx, head.Version)
	return head, newest, err
}

// Graph returns a group's graph, or nil if the version has no such group.
func (v *Version) Graph(group string) *graphs.Graph { return v.byGroup[group] }

// Group returns a group's definition, or refuses a name that the version lacks.
func (v *Version) Group(name string) (*spec.Group, error) {
	group, ok := v.Project.Groups[name]
	if !ok {
		hint := suggest.Hint(name, slices.Sorted(maps.Keys(v.Project.Groups)))
		return nil, refusal.Invalidf("there is no group %q%s", name, hint)
	}
	return group, nil
}

// Cycle reads the name of one of a group's cycles. No name stands for the last complete one.
func (v *Version) Cycle(group, name string) (calendar.Cycle, error) {
	if _, err := v.Group(group); err != nil {
		return calendar.Cycle{}, err
	}
	cycles, err := v.Project.Calendar(group)
	if err != nil || name == "" {
		return cycles.LastComplete(Now()), err
	}
	cycle, err := cycles.Parse(name)
	if err != nil {
		return cycle, refusal.Invalidf("%s", err)
	}
	return cycle, nil
}

// NewRun makes the record of a run's first pass, and stores nothing.
func (v *Version) NewRun(head *Head, group, cycleName string, params map[string]string) (*Run, error) {
	cycle, err := v.Cycle(group, cycleName)
	if err != nil {
		return nil, err
	}
	definition := v.Project.Groups[group]
	return &Run{
		ID: jobs.RunID{Group: group, Cycle: cycle.Name}, Project: v.Project.Name,
		Basis: Basis{Version: v.ID, Params: params}, Machine: head.Machines[group],
		Begins: cycle.Begin.UTC(), Ends: cycle.End.UTC(), Created: Now(), Due: Now(), Pass: 1, PassStarted: Now(),
		Admitted: len(definition.Needs) == 0,
		Early:    cycle.End.After(Now()) && definition.Watch() == nil,
	}, nil
}

// VersionNamed is Version for an id that a person has given. No id stands for the newest.
func (s *Store) VersionNamed(ctx context.Context, id string) (*Version, error) {
	if id == "" {
		_, newest, err := s.Newest(ctx)
		return newest, err
	}
	v, err := s.Version(ctx, id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, refusal.NotFoundf("there is no version %s", id)
	}
	return v, err
}

// DefaultCopyLife is how long rollback copies and held rows are kept, unless the project sets its retention.
const DefaultCopyLife = 7 * 24 * time.Hour

// VersionOf names some files, and what they resolve to, by their digest.
func VersionOf(env string, files spec.Files, project *spec.Project) (*Version, error) {
	v := &Version{Format: versionFormat, Env: env, Files: files, Project: project}
	// The digest covers the resolved project too. A Weir that resolves the same files differently then makes a new
	// version, and overwrites none.
	encoded, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	v.ID = proof.SHA256(encoded)[:16]
	v.buildGraphs()
	return v, nil
}

// PutVersion stores a version. It counts for nothing until the head points to it.
func (s *Store) PutVersion(ctx context.Context, v *Version) error {
	encoded, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return s.Blobs.Put(ctx, versionBlob(v.ID), encoded)
}
