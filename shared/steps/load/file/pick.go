package file

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/files/disk"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// locationOf is where a job's files are. A corrected file with an absolute path is on the local disk.
func locationOf(ctx context.Context, site steps.Site, job jobs.Job) (files.Location, error) {
	if filepath.IsAbs(job.File) && !takesAll(job) {
		return disk.New(site.Dir()), nil
	}
	location, err := site.Location(ctx, loadspec.Of(job.Step).From.Connection)
	if err == nil && filepath.IsAbs(job.File) {
		location = withLocalFile{Location: location, local: disk.New(site.Dir()), file: job.File}
	}
	return location, err
}

// pickFiles names the files that a job reads, if any. doubt, unless empty, is a warning about that choice. earlier is
// what the load that is being redone read.
func pickFiles(
	ctx context.Context, location files.Location, job jobs.Job, earlier []jobs.Input,
) (names []string, doubt string, err error) {
	if job.File != "" && !takesAll(job) {
		return []string{job.File}, "", nil
	}
	from := loadspec.Of(job.Step).From
	pattern, err := job.Macros.Path(from.File)
	if err != nil {
		return nil, "", err
	}
	if names, err = files.Find(ctx, location, pattern); err != nil {
		return nil, "", err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		return name != pattern && steps.IsMarker(readyOf(job), name)
	})
	if from.Control != nil && from.Control.File != "" {
		side, err := job.Macros.Path(from.Control.File)
		if err != nil {
			return nil, "", fmt.Errorf("control.file: %w", err)
		}
		sides := map[string]bool{}
		for _, data := range names {
			for _, name := range sideNames(side, data) {
				sides[path.Clean(name)] = true
			}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name != pattern && sides[path.Clean(name)] })
	}
	switch {
	case job.File != "":
		names, err = putCorrected(names, job.File, pattern, earlier)
		if len(names) > 1 {
			doubt = fmt.Sprintf("%s is read with %s that %s matches",
				job.File, steps.Count(int64(len(names)-1), "other file"), pattern)
		}
		return names, doubt, err
	case len(names) < 2 || from.Pick == "":
		return names, "", nil
	case from.Pick == loadspec.PickOne:
		return nil, "", fmt.Errorf("pick is one, but %s matches %d files: %s",
			pattern, len(names), steps.Shorten(strings.Join(names, ", ")))
	}
	latest, err := latestOf(ctx, location, names)
	if last := names[len(names)-1]; latest != last {
		doubt = fmt.Sprintf("%s is the latest by its time of change, though %s comes last by name", latest, last)
	}
	return []string{latest}, doubt, err
}

// latestOf takes the file that changed last or, of those that did so in the same second, the last by name.
func latestOf(ctx context.Context, location files.Location, names []string) (latest string, err error) {
	var newest time.Time
	for _, name := range names {
		info, err := location.Stat(ctx, name)
		if err != nil {
			return "", err
		}
		if changed := info.Modified.Truncate(time.Second); !changed.Before(newest) {
			latest, newest = name, changed
		}
	}
	return latest, nil
}

// sideNames are those that a data file's side file may have: * stands for its name, with or without its extension.
func sideNames(side, data string) []string {
	if !strings.Contains(side, "*") {
		return []string{side}
	}
	name := baseName(data)
	return []string{
		strings.Replace(side, "*", name, 1), strings.Replace(side, "*", strings.TrimSuffix(name, path.Ext(name)), 1),
	}
}

func baseName(name string) string { return name[strings.LastIndexAny(name, `/\`)+1:] }
