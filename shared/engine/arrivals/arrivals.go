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

// Watcher looks for new files, and for those that have been sent again.
type Watcher struct {
	records  *state.Store
	files    Watched
	operator *operations.Operator
	launch   func(context.Context, jobs.RunID)
}

// New returns a watcher. It calls launch for each run that it redoes. It asks the operator only for dry runs, to learn
// whether a rollback that it would suggest can be done.
func New(
	records *state.Store, files Watched, operator *operations.Operator, launch func(context.Context, jobs.RunID),
) *Watcher {
	return &Watcher{records: records, files: files, operator: operator, launch: launch}
}

// filesPerRun is the most files that one run takes, which leaves room in the transaction that creates it. Any more go
// to the next run.
const filesPerRun = 40

// ErrNone is the refusal to create a run of a group that files start, when there is no file for it.
var ErrNone = &refusal.Error{
	Ground:  refusal.Conflict,
	Message: "files start this group's runs, and no complete new one has arrived",
}

// seenFile is the record of a file that a group has seen. It is stored under its name, and once taken under its content
// too.
type seenFile struct {
	state.Stored
	File jobs.Input `json:"file"`
	// Run is the one that took the content.
	Run jobs.RunID `json:"run"`
	// Unwanted is set if no load would read the file, which has therefore not been taken.
	Unwanted bool `json:"unwanted,omitempty"`
	// Left is the SHA-256 of a later content that waits for a person.
	Left string `json:"left,omitempty"`
}

func nameKey(group string, file jobs.Input) store.Key {
	return store.Key{Partition: "arrived/" + group, Sort: "name/" + file.File}
}

func contentKey(group string, file jobs.Input) store.Key {
	return store.Key{Partition: "arrived/" + group, Sort: "content/" + file.SHA256}
}

// putTaken records that a run takes a file. The change conflicts if the name's record is no longer byName, or if any
// run has taken the same content.
func putTaken(c *state.Change, id jobs.RunID, file jobs.Input, byName seenFile) {
	c.Put(nameKey(id.Group, file), byName.Revision(), seenFile{File: file, Run: id})
	c.Put(contentKey(id.Group, file), store.Absent, seenFile{File: file, Run: id})
}

// look is one look at a group's watched files.
type look struct {
	*Watcher
	newest *state.Version
	// complete lists the files that have been written whole.
	complete []jobs.Input
	// resent holds the files that have been sent again, by the run that loaded them.
	resent map[state.RunSummary][]resentFile
}

// Take gives a new run the watched files that no run has taken, and adds to c the writes that keep any other from
// taking them. With none, it returns ErrNone. Either way, it tells report what became of files that were sent again.
func (w *Watcher) Take(
	ctx context.Context, c *state.Change, newest *state.Version, run *state.Run, report *Resent,
) error {
	watch := newest.Project.Groups[run.ID.Group].Watch()
	complete, err := w.files.Complete(ctx, newest.Project, *watch)
	if err != nil {
		return refusal.Conflictf("cannot look for new files: %s", err)
	}
	l := &look{Watcher: w, newest: newest, complete: complete, resent: map[state.RunSummary][]resentFile{}}
	for _, file := range complete {
		if err := l.takeIfNew(ctx, c, run, file); err != nil {
			return err
		}
		if len(run.Arrivals) == filesPerRun {
			break
		}
	}
	if err := l.settleResent(ctx, report); err != nil {
		return err
	}
	if len(run.Arrivals) == 0 {
		return ErrNone
	}
	return nil
}

// takeIfNew gives the run a file, unless that is unchanged, unwanted, a copy of another, or sent again.
func (l *look) takeIfNew(ctx context.Context, c *state.Change, run *state.Run, file jobs.Input) error {
	group := run.ID.Group
	var byName seenFile
	if err := l.records.Get(ctx, nameKey(group, file), &byName); err != nil {
		return err
	}
	unchanged := byName.Exists() && byName.File.Stamp == file.Stamp
	if unchanged && !byName.Unwanted {
		return nil
	}
	if !isWanted(l.newest, run, file) {
		if unchanged {
			return nil
		}
		return l.leaveUnwanted(ctx, group, file, byName)
	}

	digest, err := l.files.Digest(ctx, l.newest.Project, file)
	if err != nil {
		// It may have been moved or written since it was listed. The next look tries again.
		l.records.LeaveToTick(ctx, run.ID, err)
		return nil
	}
	file.SHA256 = digest
	var byContent seenFile
	if err := l.records.Get(ctx, contentKey(group, file), &byContent); err != nil {
		return err
	}
	if hasContent(run.Arrivals, file) {
		// The next look passes it over, once the first of the two is on record.
		return nil
	}
	if byContent.Exists() {
		return l.passOver(ctx, group, file, byName, byContent)
	}

	resent, err := l.setAsideIfResent(ctx, file, byName)
	if err != nil || resent {
		return err
	}
	putTaken(c, run.ID, file, byName)
	run.Arrivals = append(run.Arrivals, file)
	return nil
}

func hasContent(files []jobs.Input, file jobs.Input) bool {
	return slices.ContainsFunc(files, func(other jobs.Input) bool { return other.SHA256 == file.SHA256 })
}

// isWanted is false if the group has loads of the watched files, and none of them would read this one.
func isWanted(version *state.Version, run *state.Run, file jobs.Input) bool {
	group := version.Project.Groups[run.ID.Group]
	loads := slices.DeleteFunc(slices.Clone(group.Steps), func(step *spec.Step) bool {
		return !group.Watch().Feeds(step)
	})
	return len(loads) == 0 || slices.ContainsFunc(loads, func(load *spec.Step) bool {
		return *load.Enabled && state.Picks(version, run, load, file)
	})
}

// leaveUnwanted notes a file that no load would read, and raises an alert. It stays for a later version to take.
func (w *Watcher) leaveUnwanted(ctx context.Context, group string, file jobs.Input, byName seenFile) error {
	var c state.Change
	c.Put(nameKey(group, file), byName.Revision(), seenFile{File: file, Unwanted: true})
	subject := fmt.Sprintf("%s has arrived for %s, but no load's from.file matches it, so it is left where it is",
		file.File, group)
	next := advice.Message{Text: "Rename the file, or change the pattern and apply that."}
	outbox.Add(&c, spec.AlertArrival, jobs.RunID{Group: group}.Step(""), subject, next)
	return w.records.CommitUnlessBeaten(ctx, &c)
}

// passOver notes a file whose content has been taken before. Unless it was only touched, that raises an alert.
func (w *Watcher) passOver(ctx context.Context, group string, file jobs.Input, byName, first seenFile) error {
	var c state.Change
	c.Put(nameKey(group, file), byName.Revision(), seenFile{File: file, Run: first.Run})
	if byName.File.SHA256 != file.SHA256 {
		subject := fmt.Sprintf("%s has the same content as %s, which %s took, so it is not loaded",
			file.File, first.File.File, first.Run)
		next := advice.Sprintf("To see that run: %s", advice.Status(first.Run.String()))
		outbox.Add(&c, spec.AlertArrival, first.Run.Step(""), subject, next)
	}
	return w.records.CommitUnlessBeaten(ctx, &c)
}

// Describe lists the names of some files, for a ledger entry or a message.
func Describe(files []jobs.Input) string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.File
	}
	return strings.Join(names, ", ")
}
