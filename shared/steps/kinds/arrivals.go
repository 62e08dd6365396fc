package kinds

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

// maxWatched keeps one look within a tick.
const maxWatched = 10_000

// Complete implements engine.Runner.
func (r *Runner) Complete(ctx context.Context, project *spec.Project, watch spec.Watch) (complete []jobs.Input, err error) {
	site := r.site(project)
	defer func() { err = site.leave(err) }()
	location, err := site.Location(ctx, watch.Connection)
	if err != nil {
		return nil, err
	}
	names, err := location.Glob(ctx, watch.File)
	if err != nil {
		return nil, err
	}
	if len(names) > maxWatched {
		return nil, fmt.Errorf("%d files match %s, over the limit of %d: archive those that have been loaded",
			len(names), watch.File, maxWatched)
	}
	for _, name := range names {
		if watch.Ready != "" && strings.HasSuffix(name, watch.Ready) {
			continue
		}
		// The marker is looked for first, so that the file's stamp is from after it was finished.
		if watch.Ready != "" {
			_, err = location.Stat(ctx, name+watch.Ready)
		}
		var info files.Info
		if err == nil {
			info, err = location.Stat(ctx, name)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			err = nil
		case err != nil:
			return nil, err
		case watch.Ready != "" || time.Since(info.Modified) >= time.Duration(*watch.Settle):
			complete = append(complete, jobs.Input{Connection: watch.Connection, File: name, Size: info.Size, Stamp: info.Stamp})
		}
	}
	return complete, nil
}

// Digest implements engine.Runner.
func (r *Runner) Digest(ctx context.Context, project *spec.Project, file jobs.Input) (_ string, err error) {
	site := r.site(project)
	defer func() { err = site.leave(err) }()
	location, err := site.Location(ctx, file.Connection)
	if err != nil {
		return "", err
	}
	stream, err := location.Reopen(ctx, file.File, file.Stamp, 0)
	if err != nil {
		return "", err
	}
	defer stream.Close()
	return steps.Digest(io.LimitReader(stream, file.Size))
}

// watchedSite is the site of a run that files started.
type watchedSite struct {
	steps.Site
	job jobs.Job
}

func (s *site) forJob(job jobs.Job) steps.Site {
	if group := job.Project.Groups[job.ID.Group]; group == nil || group.Watch() == nil {
		return s
	}
	return watchedSite{s, job}
}

func (s watchedSite) Location(ctx context.Context, connection string) (files.Location, error) {
	location, err := s.Site.Location(ctx, connection)
	if watch := s.job.Project.Groups[s.job.ID.Group].Watch(); err == nil && watch.Connection == connection {
		location = arrived{Location: location, watch: *watch, taken: s.job.Arrivals, strict: s.job.Step.CopiesRows(), redo: s.job.Undo, log: s.job.Log}
	}
	return location, err
}

// arrived is a watched location as one run sees it: of the watched files, a glob finds only those that the run took.
type arrived struct {
	files.Location
	watch spec.Watch
	taken []jobs.Input
	// strict refuses a file that the run took and that has gone. A step that moves files must be able to repeat.
	strict bool
	// redo is set if the step has loaded the files before, so that to leave one out would lose its rows.
	redo bool
	log  io.Writer
}

func (a arrived) Glob(ctx context.Context, pattern string) ([]string, error) {
	names, err := a.Location.Glob(ctx, pattern)
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		data := strings.TrimSuffix(name, a.watch.Ready)
		return jobs.Input{File: data}.Matches(a.watch.File) && !a.took(data)
	})
	for _, file := range a.taken {
		if !file.Matches(pattern) {
			continue
		}
		err := a.checkUnchanged(ctx, file)
		others := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return path.Clean(name) == path.Clean(file.File) })
		switch {
		// A file that was mended where it lay must not strand those that came with it.
		case errors.Is(err, errReplaced) && (!a.strict || !a.redo && slices.ContainsFunc(others, a.took)):
			names = others
			fmt.Fprintln(a.log, "Left out:", err)
		case err != nil && (a.strict || !errors.Is(err, fs.ErrNotExist)):
			return nil, err
		}
	}
	return names, nil
}

func (a arrived) took(name string) bool {
	return slices.ContainsFunc(a.taken, func(file jobs.Input) bool { return path.Clean(file.File) == path.Clean(name) })
}

// Stat is how a load finds a file that it names without a pattern.
func (a arrived) Stat(ctx context.Context, name string) (files.Info, error) {
	for _, file := range a.taken {
		if a.strict && path.Clean(file.File) == path.Clean(name) {
			if err := a.checkUnchanged(ctx, file); err != nil {
				return files.Info{}, err
			}
		}
	}
	return a.Location.Stat(ctx, name)
}

var errReplaced = errors.New("is no longer the file that arrived for this run")

func (a arrived) checkUnchanged(ctx context.Context, file jobs.Input) error {
	if differs, err := steps.Differs(ctx, a.Location, file); !differs {
		return err
	}
	return fmt.Errorf("%s %w. Its new content gets a run of its own; if this run has no other file, skip it",
		file.File, errReplaced)
}
