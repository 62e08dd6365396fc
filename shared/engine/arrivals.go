package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// filesPerRun leaves room in the transaction that creates a run. Any more go to the next.
const filesPerRun = 40

var errNoArrivals = &Refusal{Ground: Conflict, Message: "files start this group's runs, and no complete new one has arrived"}

// taken is a file that a group has seen. It is stored under its name, and under its content.
type taken struct {
	stored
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

// takeArrivals gives a new run the watched files that no run has taken, with the writes that keep any other from taking
// them. With none, it returns errNoArrivals. It tells plan what became of files that were sent again.
func (e *Engine) takeArrivals(ctx context.Context, c *change, newest *version, run *runRecord, plan *StartPlan) error {
	project := newest.Project
	group, watch := run.ID.Group, *project.Groups[run.ID.Group].Watch()
	complete, err := e.options.Runner.Complete(ctx, project, watch)
	if err != nil {
		return refuse(Conflict, "cannot look for new files: %s", err)
	}
	l := &look{Engine: e, project: project, complete: complete, resent: map[runSummary][]resentFile{}}
	for _, file := range complete {
		var byName, byContent taken
		if err := e.get(ctx, arrivalKey(group, "name", file.File), &byName); err != nil {
			return err
		}
		known := byName.exists() && byName.File.Stamp == file.Stamp
		if known && !byName.Unwanted {
			continue
		}
		if !wanted(newest, run, file) {
			if err := e.leaveUnwanted(ctx, group, file, byName, known); err != nil {
				return err
			}
			continue
		}
		if file.SHA256, err = e.options.Runner.Digest(ctx, project, file); err != nil {
			// It may have been moved or written since it was listed. The next look tries again.
			e.leaveToTick(ctx, run.ID, err)
			continue
		}
		if err := e.get(ctx, arrivalKey(group, "content", file.SHA256), &byContent); err != nil {
			return err
		}
		switch twin := slices.ContainsFunc(run.Arrivals, func(other jobs.Input) bool { return other.SHA256 == file.SHA256 }); {
		case twin:
			// The next look catches it, once the first is on record.
		case byContent.exists():
			if err := e.passOver(ctx, group, file, byName, byContent); err != nil {
				return err
			}
		default:
			if resent, err := l.setAside(ctx, file, byName); err != nil {
				return err
			} else if resent {
				continue
			}
			c.put(arrivalKey(group, "name", file.File), byName.revision, taken{File: file, Run: run.ID})
			c.put(arrivalKey(group, "content", file.SHA256), store.Absent, taken{File: file, Run: run.ID})
			run.Arrivals = append(run.Arrivals, file)
		}
		if len(run.Arrivals) == filesPerRun {
			break
		}
	}
	if err := l.retake(ctx, plan); err != nil {
		return err
	}
	if len(run.Arrivals) == 0 {
		return errNoArrivals
	}
	return nil
}

// passOver notes a file whose content has been taken before. Unless it was only touched, that raises an alert.
func (e *Engine) passOver(ctx context.Context, group string, file jobs.Input, byName, first taken) error {
	var c change
	c.put(arrivalKey(group, "name", file.File), byName.revision, taken{File: file, Run: first.Run})
	if byName.File.SHA256 != file.SHA256 {
		c.alert(spec.AlertArrival, first.Run.Step(""), fmt.Sprintf("%s has the same content as %s, which %s took, so it is not loaded", file.File, first.File.File, first.Run),
			advice.Sprintf("To see that run: %s", advice.Status(first.Run.String())))
	}
	return e.commitUnlessBeaten(ctx, &c)
}

func describeArrivals(files []jobs.Input) string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.File
	}
	return strings.Join(names, ", ")
}

// leaveUnwanted raises one alert for a file that no load would read. It stays for a later version to take.
func (e *Engine) leaveUnwanted(ctx context.Context, group string, file jobs.Input, byName taken, known bool) error {
	if known {
		return nil
	}
	var c change
	c.put(arrivalKey(group, "name", file.File), byName.revision, taken{File: file, Unwanted: true})
	c.alert(spec.AlertArrival, jobs.RunID{Group: group}.Step(""), fmt.Sprintf("%s has arrived for %s, but no load's from.file matches it, so it is left where it is", file.File, group),
		advice.Message{Text: "Rename the file, or change the pattern and apply that."})
	return e.commitUnlessBeaten(ctx, &c)
}

// wanted is false if the group has loads of the watched files, and none of them would read this one.
func wanted(version *version, run *runRecord, file jobs.Input) bool {
	group := version.Project.Groups[run.ID.Group]
	loads := slices.DeleteFunc(slices.Clone(group.Steps), func(step *spec.Step) bool { return !group.Watch().Feeds(step) })
	return len(loads) == 0 || slices.ContainsFunc(loads, func(step *spec.Step) bool { return *step.Enabled && picks(version, run, step, file) })
}

// picks is true if the load's path does not expand, so that the load gets to say why.
func picks(version *version, run *runRecord, load *spec.Step, file jobs.Input) bool {
	macros, err := jobs.MacrosOf(version.Project, run.ID.Step(load.Name), run.Params)
	if err != nil {
		return true
	}
	pattern, err := macros.Path(load.LoadedFile())
	return err != nil || file.Matches(pattern)
}

// passedBy tells whether a step is a load of the watched files, and none of the run's is for it.
func passedBy(version *version, run *runRecord, step *spec.Step) bool {
	watch := version.Project.Groups[run.ID.Group].Watch()
	return watch != nil && watch.Feeds(step) && run.Files[step.Name] == "" &&
		!slices.ContainsFunc(run.Arrivals, func(file jobs.Input) bool { return picks(version, run, step, file) })
}
