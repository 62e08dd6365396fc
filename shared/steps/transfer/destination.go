package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// destination is a Destination with its macros expanded and its location open.
type destination struct {
	Destination
	key      string
	location files.Location
	// losesTimes is set once the location has refused to set a time of change.
	losesTimes bool
}

func (t *transfer) destination(
	ctx context.Context, site steps.Site, key string, definition *Destination,
) (*destination, error) {
	if definition == nil {
		return nil, nil
	}
	d := &destination{Destination: *definition, key: key}
	var folderErr, fileErr, err error
	d.Folder, folderErr = t.job.Macros.Path(d.Folder)
	d.File, fileErr = t.job.Macros.Path(d.File)
	if err := errors.Join(folderErr, fileErr); err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	if d.File != "" {
		d.Folder = path.Dir(d.File)
	}
	d.location, err = site.Location(ctx, d.Connection)
	return d, err
}

func (d *destination) String() string {
	return strings.TrimSuffix(steps.Place(d.Connection, cmp.Or(d.File, d.Folder)), ":")
}

// name gives the path that a source has at a destination. A marker beside a renamed file keeps its ending.
func (t *transfer) name(d *destination, source string) string {
	switch marker := steps.IsMarker(t.ready, source); {
	case d.File != "" && !marker:
		return d.File
	case d.File != "" && strings.HasPrefix(t.ready, ".") && !strings.Contains(t.ready, "/"):
		return d.File + t.ready
	}
	return path.Join(d.Folder, path.Base(source))
}

// prepare refuses, before anything is written, a plan that would lose a file.
func (t *transfer) prepare(ctx context.Context, d *destination, sources []jobs.Input) error {
	if d == nil {
		return nil
	}
	var names []string
	taken := map[string]string{}
	for _, source := range sources {
		name := t.name(d, source.File)
		if other, twice := taken[name]; twice {
			return fmt.Errorf("%s: both %s and %s would become %s", d.key, other, source.File, name)
		}
		taken[name] = source.File
		names = append(names, name)
	}
	if err := t.checkApart(ctx, d, sources); err != nil || t.job.Attempt == 1 {
		return err
	}
	return files.Sweep(ctx, d.location, names...)
}

// checkApart finds a destination that is the sources' own folder, even by way of another connection or a link.
// Removing the source would then remove its only copy.
func (t *transfer) checkApart(ctx context.Context, d *destination, sources []jobs.Input) error {
	if !t.Removes() {
		return nil
	}
	checked := map[string]bool{}
	for _, source := range sources {
		name, folder := t.name(d, source.File), path.Dir(source.File)
		if checked[folder] || !strings.EqualFold(path.Base(name), path.Base(source.File)) {
			continue
		}
		if there, err := files.Exists(ctx, d.location, name); err != nil {
			return err
		} else if !there {
			continue
		}
		probe := files.Temporary(name)
		if err := files.Retry(ctx, func() error {
			return d.location.Put(ctx, probe, strings.NewReader(""))
		}); err != nil {
			return err
		}
		same, err := files.Exists(ctx, t.source, path.Join(folder, path.Base(probe)))
		if err := errors.Join(err, d.location.Remove(ctx, probe)); err != nil {
			return err
		}
		checked[folder] = true
		if same {
			return fmt.Errorf("%s is the folder that %s is already in, so removing the source would lose it",
				d.key, source.File)
		}
	}
	return nil
}
