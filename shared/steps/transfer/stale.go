package transfer

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// withdrawStale takes away the copies that an earlier attempt delivered and this one does not, unless they have
// changed.
func (t *transfer) withdrawStale(ctx context.Context, sources []jobs.Input) error {
	earlier := t.job.Delivered
	if earlier == nil || t.to == nil || earlier.Target != t.to.String() || t.takenByOthers() {
		return nil
	}
	current := map[string]bool{}
	for _, source := range sources {
		current[t.name(t.to, source.File)] = true
	}
	// Markers are listed last, and go first.
	for _, file := range slices.Backward(earlier.Inputs) {
		name := t.name(t.to, file.File)
		if current[name] {
			continue
		}
		info, err := t.to.location.Stat(ctx, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		place := steps.Place(t.to.Connection, name)
		if sum, err := checksum(ctx, t.to.location, name, info.Stamp); err != nil || sum != file.SHA256 {
			t.warnf("%s is no longer among the sources, but stays, since it has changed or cannot be read", place)
			continue
		}
		kept := backupName(name)
		if err := t.to.location.Rename(ctx, name, kept); err != nil {
			return err
		}
		t.warnf("%s came from an earlier attempt and is no longer among the sources, so it is now %s",
			place, path.Base(kept))
	}
	return nil
}

// takenByOthers tells whether sources may be missing only because a step of the group removes them, and none writes
// them anew.
func (t *transfer) takenByOthers() (taken bool) {
	group := t.job.Project.Groups[t.job.ID.Group]
	if group == nil {
		return false
	}
	for _, step := range group.Steps {
		made := step.FileWritten()
		if made.Pattern != "" && made.Connection == t.From.Connection &&
			path.Dir(made.Pattern) == path.Dir(t.From.File) {
			return false
		}
		other, ok := step.Definition.(*Transfer)
		if ok && other.Removes() && other.From.Connection == t.From.Connection {
			taken = taken || path.Dir(other.From.File) == path.Dir(t.From.File)
		}
	}
	return taken
}
