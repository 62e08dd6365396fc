package transfer

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

const maxWarnings = 20

// copyAll gives each source its checksum. A marker that is already there goes first, so that it does not vouch for
// files while they are being replaced.
func (t *transfer) copyAll(ctx context.Context, d *destination, sources []jobs.Input) error {
	if d == nil {
		return nil
	}
	var pending []*jobs.Input
	var markers []string
	for i := range sources {
		source := &sources[i]
		name := t.name(d, sources[i].File)
		if steps.IsMarker(t.ready, source.File) && len(pending) > 0 {
			pending = append(pending, source)
			markers = append(markers, name)
			continue
		}
		same, err := t.alreadyAt(ctx, d, source, name)
		if err != nil {
			return err
		}
		if same {
			t.logf("%s is already there.", steps.Place(d.Connection, name))
			continue
		}
		pending = append(pending, source)
		t.progress.TotalBytes += source.Size
	}
	for _, name := range markers {
		if err := d.location.Remove(ctx, name); err != nil {
			return err
		}
	}
	newest := t.orderByTime(pending)
	for _, source := range pending {
		if source == newest && d.losesTimes {
			// Times are compared to the second.
			time.Sleep(time.Second)
		}
		if err := t.copy(ctx, d, source); err != nil {
			return fmt.Errorf("cannot copy %s to %s: %w", source.File, d, err)
		}
	}
	return nil
}

// orderByTime puts the oldest file first, and leaves markers last, so that pick: latest finds the same file among
// copies that lose their times. It returns the newest file if its name would not tell.
func (t *transfer) orderByTime(pending []*jobs.Input) *jobs.Input {
	at := slices.IndexFunc(pending, func(source *jobs.Input) bool { return steps.IsMarker(t.ready, source.File) })
	if at >= 0 {
		pending = pending[:at]
	}
	if len(pending) == 0 {
		return nil
	}
	lastByName := pending[len(pending)-1]
	slices.SortStableFunc(pending, func(a, b *jobs.Input) int {
		return cmp.Compare(t.modified[a.File].Unix(), t.modified[b.File].Unix())
	})
	if newest := pending[len(pending)-1]; newest != lastByName {
		return newest
	}
	return nil
}

// alreadyAt tells whether name has the source's content.
func (t *transfer) alreadyAt(ctx context.Context, d *destination, source *jobs.Input, name string) (bool, error) {
	info, err := d.location.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err == nil && info.Size == source.Size && source.SHA256 == "" {
		source.SHA256, err = checksum(ctx, t.source, source.File, source.Stamp)
	}
	if err != nil {
		return false, err
	}
	if info.Size == source.Size {
		// A drop box may not let its files be read, and the copy is then made again.
		if there, err := checksum(ctx, d.location, name, info.Stamp); err == nil && there == source.SHA256 {
			return true, nil
		}
	}
	if d.Existing == "fail" {
		return false, fmt.Errorf("%s is already there, and differs from %s",
			steps.Place(d.Connection, name), source.File)
	}
	return false, nil
}

func checksum(ctx context.Context, location files.Location, name, stamp string) (string, error) {
	hash := sha256.New()
	err := files.Retry(ctx, func() error {
		content, err := location.Reopen(ctx, name, stamp, 0)
		if err != nil {
			return err
		}
		defer content.Close()
		hash.Reset()
		_, err = io.Copy(hash, content)
		return err
	})
	return hex.EncodeToString(hash.Sum(nil)), err
}

// copy verifies the file under a hidden name, since whoever waits for it may take it as soon as it has its own.
func (t *transfer) copy(ctx context.Context, d *destination, source *jobs.Input) error {
	name := t.name(d, source.File)
	replaces, err := files.Exists(ctx, d.location, name)
	if err != nil {
		return err
	}
	draft := files.Temporary(name)
	before := t.progress.Bytes
	err = files.Retry(ctx, func() error {
		t.progress.Bytes = before
		err := t.send(ctx, d.location, source, draft)
		if files.Broken(err) {
			t.logf("Sending %s failed: %v.", source.File, err)
		}
		return err
	})
	if modified := t.modified[source.File]; err == nil && !modified.IsZero() && !d.losesTimes {
		d.losesTimes = d.location.SetModified(ctx, draft, modified) != nil
	}
	if err == nil && replaces && d.Existing != "replace" {
		err = t.keepAside(ctx, d, name)
	}
	if err == nil {
		err = d.location.Rename(ctx, draft, name)
	}
	if err != nil {
		_ = d.location.Remove(ctx, draft) // the next attempt sweeps up what this cannot
		return err
	}
	t.logf("Copied %s to %s.", source.File, steps.Place(d.Connection, name))
	return nil
}

func (t *transfer) send(ctx context.Context, to files.Location, source *jobs.Input, draft string) error {
	content, err := t.source.Reopen(ctx, source.File, source.Stamp, 0)
	if err != nil {
		return err
	}
	defer content.Close()
	hash := sha256.New()
	if err := to.Put(ctx, draft, io.TeeReader(content, io.MultiWriter(hash, meter{t}))); err != nil {
		return err
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	info, err := to.Stat(ctx, draft)
	switch {
	case err != nil:
		return err
	case info.Size != source.Size:
		return fmt.Errorf("the source has %d bytes, and its copy has %d", source.Size, info.Size)
	case source.SHA256 != "" && sum != source.SHA256:
		return files.ErrChanged
	}
	source.SHA256 = sum
	return nil
}

// meter reports the bytes that are written to it as progress.
type meter struct{ *transfer }

func (m meter) Write(p []byte) (int, error) {
	m.progress.Bytes += int64(len(p))
	m.job.Progress(m.progress)
	return len(p), nil
}

// keepAside gives a file that is about to be replaced a hidden name, which no wildcard matches.
func (t *transfer) keepAside(ctx context.Context, d *destination, name string) error {
	kept := backupName(name)
	if err := d.location.Rename(ctx, name, kept); err != nil {
		return err
	}
	t.warnf("%s was already there with other content, which is kept as %s",
		steps.Place(d.Connection, name), path.Base(kept))
	return nil
}

func backupName(name string) string {
	return path.Join(path.Dir(name),
		fmt.Sprintf(".%s.%s.bak", path.Base(name), time.Now().UTC().Format("20060102T150405.000Z")))
}

func (t *transfer) warnf(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	t.logf("%s.", warning)
	if len(t.warnings) < maxWarnings {
		t.warnings = append(t.warnings, warning)
	}
}
