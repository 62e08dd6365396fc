package transfer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

const journalFormat = 1

// journal is a hidden file that lists the sources which a step has taken in one run. Without it, a repeat could not
// tell files that it had moved from files that never came.
type journal struct {
	Format int          `json:"format"`
	Step   string       `json:"step"`
	Files  []jobs.Input `json:"files"`
	// Removing is how many of the last Files may still be at the source, with their copies made.
	Removing int `json:"removing"`
}

// journalPlace says where the journal is kept, and prefers a folder of the user's own to a partner's. A step that only
// deletes keeps no journal.
func (t *transfer) journalPlace() (files.Location, string) {
	name := fmt.Sprintf(".weir-%x.json", receipts.LoadOf(t.job))
	switch folder := path.Dir(t.pattern); {
	case !t.Removes():
	case t.archive != nil:
		return t.archive.location, path.Join(t.archive.Folder, name)
	case t.backup != nil:
		return t.backup.location, path.Join(t.backup.Folder, name)
	case t.to != nil && t.From.Connection == "" && !strings.ContainsAny(folder, "*?["):
		return t.source, path.Join(folder, name)
	case t.to != nil:
		return t.to.location, path.Join(t.to.Folder, name)
	}
	return nil, ""
}

func (t *transfer) readJournal(ctx context.Context) (j journal, err error) {
	location, name := t.journalPlace()
	if location == nil || t.job.Attempt == 1 {
		return j, nil
	}
	content, _, err := location.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return j, nil
	} else if err != nil {
		return j, err
	}
	defer content.Close()
	if err := json.NewDecoder(content).Decode(&j); err != nil {
		return j, fmt.Errorf("cannot read the journal %s: %w", name, err)
	}
	if j.Format > journalFormat {
		return j, fmt.Errorf("the journal %s is in format %d, and this Weir reads only up to %d; upgrade Weir",
			name, j.Format, journalFormat)
	}
	j.Removing = min(max(j.Removing, 0), len(j.Files))
	return j, nil
}

func (t *transfer) writeJournal(ctx context.Context, j journal) error {
	location, name := t.journalPlace()
	j.Format = journalFormat
	j.Step = t.job.ID.String()
	encoded, err := json.Marshal(j)
	if location == nil || err != nil {
		return err
	}
	return files.Retry(ctx, func() error { return location.Put(ctx, name, bytes.NewReader(encoded)) })
}

// finishEarlier removes the sources that an interrupted attempt had copied. It sends none of them again, since their
// copies may have been taken meanwhile.
func (t *transfer) finishEarlier(ctx context.Context) (journal, error) {
	j, err := t.readJournal(ctx)
	if err != nil || j.Removing == 0 {
		return j, err
	}
	for _, source := range j.Files[len(j.Files)-j.Removing:] {
		// Others may write where the journal is, so it can name only what the step would take anyway.
		if path.Clean(source.File) != path.Clean(t.pattern) &&
			!files.Matches(path.Clean(t.pattern), path.Clean(source.File)) &&
			!t.isOwnMarker(source.File) {
			continue
		}
		if err := t.remove(ctx, source); err != nil && !errors.Is(err, errChanged) {
			return j, err
		}
	}
	j.Removing = 0
	return j, t.writeJournal(ctx, j)
}

func (t *transfer) isOwnMarker(name string) bool {
	watch := t.watch()
	if watch != nil && watched(watch, strings.TrimSuffix(name, watch.Ready)) && strings.HasSuffix(name, watch.Ready) {
		return true
	}
	beside := path.Clean(strings.TrimSuffix(name, t.ready))
	return t.ready != "" && (files.Matches(path.Clean(t.ready), path.Clean(name)) ||
		files.Matches(path.Clean(t.pattern), beside))
}

// removeNoted returns every file that the step has taken in this run.
func (t *transfer) removeNoted(ctx context.Context, j journal, sources []jobs.Input) ([]jobs.Input, error) {
	j.Files = append(slices.DeleteFunc(j.Files, func(earlier jobs.Input) bool {
		return slices.ContainsFunc(sources, func(source jobs.Input) bool { return source.File == earlier.File })
	}), sources...)
	j.Files = j.Files[max(len(j.Files)-maxFiles, 0):]
	j.Removing = len(sources)
	if err := t.writeJournal(ctx, j); err != nil {
		return nil, err
	}
	for _, source := range sources {
		if err := t.remove(ctx, source); err != nil {
			return nil, err
		}
	}
	j.Removing = 0
	return j.Files, t.writeJournal(ctx, j)
}

// remove archives or deletes a source, unless it is no longer the version that was copied.
func (t *transfer) remove(ctx context.Context, source jobs.Input) error {
	switch info, err := t.source.Stat(ctx, source.File); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Stamp != source.Stamp:
		return fmt.Errorf("%s: %w", source.File, errChanged)
	}
	if t.archive == nil {
		t.logf("Deleting %s.", source.File)
		return t.source.Remove(ctx, source.File)
	}
	name := t.name(t.archive, source.File)
	taken, err := files.Exists(ctx, t.source, name)
	if taken {
		var same bool
		if same, err = t.alreadyAt(ctx, t.archive, &source, name); err == nil && !same {
			err = t.keepAside(ctx, t.archive, name)
		}
	}
	if err != nil {
		return err
	}
	t.logf("Moving %s to %s.", source.File, steps.Place(t.From.Connection, name))
	return t.source.Rename(ctx, source.File, name)
}
