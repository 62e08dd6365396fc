// Package transfer is the step that lists, copies, archives and deletes files.
//
// It first makes and verifies every copy, then notes the sources in a journal, and only then removes any. So it can be
// repeated from any point.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// maxFiles keeps a result, which lists them, within one item of the store.
const maxFiles = 1000

// transfer is one attempt.
type transfer struct {
	*Transfer
	job    jobs.Job
	source files.Location
	// pattern and ready have their macros expanded.
	pattern, ready string
	// to, backup and archive are nil if the step has none.
	to, backup, archive *destination

	// modified has each source's time of change, and checked the stamp of each that is as an earlier step read it.
	modified map[string]time.Time
	checked  map[string]string
	// left counts the files that stay because no earlier step read them.
	left int

	progress jobs.Progress
	warnings []string
}

// Run does a transfer step.
func Run(ctx context.Context, site steps.Site, job jobs.Job) (jobs.Result, error) {
	if job.Rollback {
		return jobs.Result{
			Undone: true, Summary: "left the files where they are, since a transfer is not taken back",
		}, nil
	}
	t := &transfer{
		Transfer: job.Step.Definition.(*Transfer), job: job, modified: map[string]time.Time{},
		checked: map[string]string{},
	}
	if err := t.open(ctx, site); err != nil {
		return jobs.Result{}, err
	}
	result, err := t.run(ctx)
	result.Source = steps.Place(t.From.Connection, t.pattern)
	result.Warnings = t.warnings
	if t.to != nil {
		result.Target = t.to.String()
	}
	return result, err
}

func (t *transfer) open(ctx context.Context, site steps.Site) (err error) {
	if t.pattern, err = t.job.Macros.Path(t.From.File); err != nil {
		return fmt.Errorf("from.file: %w", err)
	}
	if t.ready, err = t.job.Macros.Path(t.From.Ready); err != nil {
		return fmt.Errorf("from.ready: %w", err)
	}
	if t.source, err = site.Location(ctx, t.From.Connection); err != nil {
		return err
	}
	if t.to, err = t.destination(ctx, site, "to", t.To); err != nil {
		return err
	}
	if t.backup, err = t.destination(ctx, site, "backup", t.Backup); err != nil || t.Archive == "" {
		return err
	}
	t.archive, err = t.destination(ctx, site, "archive", &Destination{Connection: t.From.Connection, Folder: t.Archive})
	return err
}

func (t *transfer) run(ctx context.Context) (jobs.Result, error) {
	journal, err := t.finishEarlier(ctx)
	if err != nil {
		return jobs.Result{}, err
	}
	delivery, err := steps.Look(ctx, t.source, t.pattern, t.ready)
	if err != nil {
		return jobs.Result{}, err
	}
	if delivery, err = t.leaveUnread(ctx, delivery); err != nil {
		return jobs.Result{}, err
	}
	if len(delivery.Files) == 0 && (len(journal.Files) > 0 || t.left > 0) {
		return t.success(nil, journal.Files), nil
	}
	// With nothing to copy, files that are gone are what was asked for.
	mayBeEmpty := t.AllowEmpty || t.Delete && t.to == nil && t.backup == nil
	if paused, err := steps.Await(ctx, t.source, t.job, t.From.Arrival, delivery, mayBeEmpty); paused != nil {
		return *paused, err
	} else if err != nil {
		return jobs.Result{}, err
	}
	sources, err := t.describe(ctx, delivery)
	if err != nil {
		return jobs.Result{}, err
	}
	for _, place := range []*destination{t.backup, t.to, t.archive} {
		if err := t.prepare(ctx, place, sources); err != nil {
			return jobs.Result{}, err
		}
	}
	if err := t.withdrawStale(ctx, sources); err != nil {
		return jobs.Result{}, err
	}
	for _, place := range []*destination{t.backup, t.to} {
		if err := t.copyAll(ctx, place, sources); err != nil {
			return jobs.Result{}, err
		}
	}
	if !t.Removes() || len(sources) == 0 {
		return t.success(sources, sources), nil
	}
	markers, err := t.watchMarkers(ctx, sources)
	if err != nil {
		return jobs.Result{}, err
	}
	// The watch's markers are removed first, so that none outlives its file.
	sources = slices.Concat(markers, sources)
	all, err := t.removeNoted(ctx, journal, sources)
	if err != nil {
		return jobs.Result{}, err
	}
	return t.success(sources[len(markers):], slices.DeleteFunc(all, func(file jobs.Input) bool {
		return slices.Contains(markers, file)
	})), nil
}

// describe pins the version of each file. Markers come last, so that they are also the last to be copied.
func (t *transfer) describe(ctx context.Context, delivery steps.Delivery) (sources []jobs.Input, err error) {
	names := slices.Concat(delivery.Files, delivery.Markers)
	if len(delivery.Files) == 0 {
		return nil, nil
	}
	if len(names) > maxFiles {
		return nil, fmt.Errorf("%s matches %d files, and the limit for one transfer is %d",
			t.pattern, len(names), maxFiles)
	}
	for _, name := range names {
		info, err := t.source.Stat(ctx, name)
		if err != nil {
			return nil, err
		}
		if stamp, checked := t.checked[name]; checked && stamp != info.Stamp {
			return nil, fmt.Errorf("%s: %w", name, errChanged)
		}
		t.modified[name] = info.Modified
		t.logf("Found %s (%s).", name, steps.Count(info.Size, "byte"))
		sources = append(sources,
			jobs.Input{Connection: t.From.Connection, File: name, Size: info.Size, Stamp: info.Stamp})
	}
	return sources, nil
}

// success reports the sources of this attempt, out of all that the step has taken in the run.
func (t *transfer) success(sources, all []jobs.Input) jobs.Result {
	var size int64
	for _, source := range sources {
		size += source.Size
	}
	what := fmt.Sprintf("%s (%s)", steps.Count(int64(len(sources)), "file"), humanize.Bytes(uint64(size)))
	var done []string
	did := func(format string, args ...any) {
		done = append(done, fmt.Sprintf(format, append([]any{what}, args...)...))
		what = "the sources"
	}
	if t.to != nil {
		did("copied %s to %s", t.to)
	}
	if t.backup != nil {
		did("backed up %s in %s", t.backup)
	}
	switch {
	case t.archive != nil:
		did("moved %s to %s", t.archive)
	case t.Delete:
		did("deleted %s")
	case len(done) == 0:
		did("found %s")
	}
	if earlier := len(all) - len(sources); earlier > 0 {
		if len(sources) == 0 {
			done = []string{"nothing new to move"}
		}
		done[len(done)-1] += "; an earlier attempt took " + steps.Count(int64(earlier), "file")
	}
	if t.left > 0 {
		done[len(done)-1] += fmt.Sprintf("; left %s that no earlier step read", steps.Count(int64(t.left), "file"))
	}
	return jobs.Result{Inputs: all, Summary: strings.Join(done, ", ")}
}

func (t *transfer) logf(format string, args ...any) { fmt.Fprintf(t.job.Log, format+"\n", args...) }

var errChanged = errors.New("it has changed since it was listed, so it stays")
