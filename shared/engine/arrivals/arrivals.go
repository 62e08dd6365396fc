// Package arrivals gives the files that a group watches for to its runs, each file once, and decides what becomes of a
// file that is sent again.
package arrivals

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Watched is the place where files arrive.
type Watched interface {
	// Complete lists the watched files that have been written whole, without their digests.
	Complete(ctx context.Context, project *spec.Project, watch spec.Watch) ([]jobs.Input, error)
	// Digest returns the SHA-256 of the first Size bytes of the version of a file that Complete listed.
	Digest(ctx context.Context, project *spec.Project, file jobs.Input) (string, error)
}

// Watcher looks for new files.
type Watcher struct {
	records    *state.Store
	files      Watched
	operations *operations.Operator
	launch     func(context.Context, jobs.RunID)
}

// New returns a watcher. It calls launch for each run that it redoes, and has the operator only try things out.
func New(records *state.Store, files Watched, operator *operations.Operator, launch func(context.Context, jobs.RunID)) *Watcher {
	return &Watcher{records: records, files: files, operations: operator, launch: launch}
}

// filesPerRun leaves room in the transaction that creates a run. Any more go to the next.
const filesPerRun = 40

var ErrNone = &refusal.Error{Ground: refusal.Conflict, Message: "files start this group's runs, and no complete new one has arrived"}

// taken is a file that a group has seen. It is stored under its name, and under its content.
type taken struct {
	state.Stored
	File jobs.Input `json:"file"`
	// Run is the one that took the content.
	Run jobs.RunID `json:"run"`
	// Unwanted files are for no step, and have not been taken.
	Unwanted bool `json:"unwanted,omitempty"`
	// Left is the SHA-256 of a later content that waits for a person.
	Left string `json:"left,omitempty"`
}

func arrivalKey(group, by, value string) store.Key {
	return store.Key{Partition: "arrived/" + group, Sort: by + "/" + value}
}

// Take gives a new run the watched files that no run has taken, with the writes that keep any other from taking
// them. With none, it returns errNoArrivals. It tells report what became of files that were sent again.
func (w *Watcher) Take(ctx context.Context, c *state.Change, newest *state.Version, run *state.Run, report *Resent) error {
	project := newest.Project
	group, watch := run.ID.Group, *project.Groups[run.ID.Group].Watch()
	complete, err := w.files.Complete(ctx, project, watch)
	if err != nil {
		return refusal.Conflictf("cannot look for new files: %s", err)
	}
	l := &look{Watcher: w, project: project, complete: complete, resent: map[state.RunSummary][]resentFile{}}
	for _, file := range complete {
		var byName, byContent taken
		if err := w.records.Get(ctx, arrivalKey(group, "name", file.File), &byName); err != nil {
			return err
		}
		known := byName.Exists() && byName.File.Stamp == file.Stamp
		if known && !byName.Unwanted {
			continue
		}
		if !wanted(newest, run, file) {
			if err := w.leaveUnwanted(ctx, group, file, byName, known); err != nil {
				return err
			}
			continue
		}
		if file.SHA256, err = w.files.Digest(ctx, project, file); err != nil {
			// It may have been moved or written since it was listed. The next look tries again.
			w.records.LeaveToTick(ctx, run.ID, err)
			continue
		}
		if err := w.records.Get(ctx, arrivalKey(group, "content", file.SHA256), &byContent); err != nil {
			return err
		}
		switch twin := slices.ContainsFunc(run.Arrivals, func(other jobs.Input) bool { return other.SHA256 == file.SHA256 }); {
		case twin:
			// The next look catches it, once the first is on record.
		case byContent.Exists():
			if err := w.passOver(ctx, group, file, byName, byContent); err != nil {
				return err
			}
		default:
			if resent, err := l.setAside(ctx, file, byName); err != nil {
				return err
			} else if resent {
				continue
			}
			c.Put(arrivalKey(group, "name", file.File), byName.Revision(), taken{File: file, Run: run.ID})
			c.Put(arrivalKey(group, "content", file.SHA256), store.Absent, taken{File: file, Run: run.ID})
			run.Arrivals = append(run.Arrivals, file)
		}
		if len(run.Arrivals) == filesPerRun {
			break
		}
	}
	if err := l.retake(ctx, report); err != nil {
		return err
	}
	if len(run.Arrivals) == 0 {
		return ErrNone
	}
	return nil
}

// passOver notes a file whose content has been taken before. Unless it was only touched, that raises an alert.
func (w *Watcher) passOver(ctx context.Context, group string, file jobs.Input, byName, first taken) error {
	var c state.Change
	c.Put(arrivalKey(group, "name", file.File), byName.Revision(), taken{File: file, Run: first.Run})
	if byName.File.SHA256 != file.SHA256 {
		outbox.Add(&c, spec.AlertArrival, first.Run.Step(""), fmt.Sprintf("%s has the same content as %s, which %s took, so it is not loaded", file.File, first.File.File, first.Run),
			advice.Sprintf("To see that run: %s", advice.Status(first.Run.String())))
	}
	return w.records.CommitUnlessBeaten(ctx, &c)
}

func Describe(files []jobs.Input) string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.File
	}
	return strings.Join(names, ", ")
}

// leaveUnwanted raises one alert for a file that no load would read. It stays for a later version to take.
func (w *Watcher) leaveUnwanted(ctx context.Context, group string, file jobs.Input, byName taken, known bool) error {
	if known {
		return nil
	}
	var c state.Change
	c.Put(arrivalKey(group, "name", file.File), byName.Revision(), taken{File: file, Unwanted: true})
	outbox.Add(&c, spec.AlertArrival, jobs.RunID{Group: group}.Step(""), fmt.Sprintf("%s has arrived for %s, but no load's from.file matches it, so it is left where it is", file.File, group),
		advice.Message{Text: "Rename the file, or change the pattern and apply that."})
	return w.records.CommitUnlessBeaten(ctx, &c)
}

// wanted is false if the group has loads of the watched files, and none of them would read this one.
func wanted(version *state.Version, run *state.Run, file jobs.Input) bool {
	group := version.Project.Groups[run.ID.Group]
	loads := slices.DeleteFunc(slices.Clone(group.Steps), func(step *spec.Step) bool { return !group.Watch().Feeds(step) })
	return len(loads) == 0 || slices.ContainsFunc(loads, func(step *spec.Step) bool { return *step.Enabled && state.Picks(version, run, step, file) })
}
