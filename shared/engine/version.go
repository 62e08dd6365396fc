package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/suggest"
)

// headRecord points to the newest version.
type headRecord struct {
	stored
	Format int `json:"format"`
	// State is as in Job.
	State   string `json:"state"`
	Version string `json:"version,omitempty"`
	// Machines holds each group's machine; Former, those of the version before.
	Machines map[string]string `json:"machines,omitempty"`
	Former   []string          `json:"former,omitempty"`
	// Scheduled tells since when each group has had its present schedule.
	Scheduled map[string]time.Time `json:"scheduled,omitempty"`
	// Adopted has the groups that have taken over from another writer.
	Adopted map[string]jobs.Adoption `json:"adopted,omitempty"`
	Ledger  chain                    `json:"ledger"`
}

func (e *Engine) head(ctx context.Context) (*headRecord, error) {
	head := &headRecord{Format: format, State: rand.Text()}
	if err := e.get(ctx, headKey, head); err != nil {
		return nil, err
	}
	if head.Format > format {
		return nil, refuseNewer("this state", head.Format, format)
	}
	return head, nil
}

// stateID is read once. Doing so before any record also refuses a newer format.
func (e *Engine) stateID(ctx context.Context) (string, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if e.state == "" {
		head, err := e.head(ctx)
		if err != nil || !head.exists() {
			return "", err
		}
		e.state = head.State
	}
	return e.state, nil
}

// version is a project's definitions as they were applied. It never changes.
type version struct {
	Format  int           `json:"format"`
	ID      string        `json:"id"`
	Env     string        `json:"env"`
	Files   spec.Files    `json:"files"`
	Project *spec.Project `json:"project"`

	graphs map[string]*graph
}

// cachedVersions bounds the memory of a process that outlives many applies.
const cachedVersions = 32

func (e *Engine) version(ctx context.Context, id string) (*version, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if cached, ok := e.versions[id]; ok {
		return cached, nil
	}
	encoded, err := e.readBlob(ctx, versionBlob(id))
	if err != nil {
		return nil, fmt.Errorf("cannot read version %s: %w", id, err)
	}
	loaded := &version{}
	if err := decodeVersioned(encoded, "version "+id, versionFormat, loaded); err != nil {
		return nil, err
	}
	loaded = loaded.withGraphs()
	if len(e.versions) == cachedVersions {
		clear(e.versions)
	}
	e.versions[id] = loaded
	return loaded, nil
}

func (v version) withGraphs() *version {
	v.graphs = map[string]*graph{}
	for name := range v.Project.Groups {
		v.graphs[name] = graphOf(v.Project, name)
	}
	return &v
}

func (e *Engine) newest(ctx context.Context) (*headRecord, *version, error) {
	head, err := e.head(ctx)
	if err != nil {
		return nil, nil, err
	}
	if e.supposed != nil {
		return head, e.supposed, nil
	}
	if head.Version == "" {
		return nil, nil, refuse(NotFound, "no definitions have been applied yet: %s", advice.Apply())
	}
	newest, err := e.version(ctx, head.Version)
	return head, newest, err
}

// Project returns the newest definitions. The caller must not change them.
func (e *Engine) Project(ctx context.Context) (*spec.Project, error) {
	_, newest, err := e.newest(ctx)
	if err != nil {
		return nil, err
	}
	return newest.Project, nil
}

func (v *version) group(name string) (*spec.Group, error) {
	group, ok := v.Project.Groups[name]
	if !ok {
		return nil, refuse(Invalid, "there is no group %q%s", name, suggest.Hint(name, slices.Sorted(maps.Keys(v.Project.Groups))))
	}
	return group, nil
}

func (e *Engine) readBlob(ctx context.Context, name string) ([]byte, error) {
	blob, err := e.options.Blobs.Open(ctx, name, 0)
	if err != nil {
		return nil, err
	}
	defer blob.Close()
	return io.ReadAll(blob)
}

// decodeVersioned looks at the format first, since a newer one may not decode at all.
func decodeVersioned(encoded []byte, what string, newest int, into any) error {
	var marked struct{ Format int }
	err := json.Unmarshal(encoded, &marked)
	if marked.Format > newest {
		return refuseNewer(what, marked.Format, newest)
	}
	if err == nil {
		err = json.Unmarshal(encoded, into)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: %w", what, err)
	}
	return nil
}
