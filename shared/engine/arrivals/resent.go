package arrivals

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Other content under a name that was taken is a new file, unless it may repeat rows that were loaded. A file that has
// grown replaces what it loaded. One with a date in its name may be a correction or more rows, so it waits for a person.

var datedName = regexp.MustCompile(`(19|20)\d\d[-_.]?(0[1-9]|1[0-2])[-_.]?(0[1-9]|[12]\d|3[01])`)

// Resent says what became of the files that were sent again.
type Resent struct {
	// Redo lists the runs that are done again with them.
	Redo []redos.Affected
	advice.Remarks
}

// resentFile has changed since a run loaded it.
type resentFile struct {
	jobs.Input
	before taken
	grown  bool
}

// look is one look at a group's watched files.
type look struct {
	*Watcher
	project  *spec.Project
	complete []jobs.Input
	// resent holds the files of each run.
	resent map[state.RunSummary][]resentFile
}

// setAside tells whether a file is resent, and so is not for a new run.
func (l *look) setAside(ctx context.Context, file jobs.Input, before taken) (bool, error) {
	if !before.Exists() || before.Unwanted {
		return false, nil
	}
	r := resentFile{Input: file, before: before}
	if old := before.File; old.Size > 0 && old.Size < file.Size {
		beginning := file
		beginning.Size = old.Size
		digest, err := l.files.Digest(ctx, l.project, beginning)
		if err != nil {
			// It may have been written since it was listed. The next look tries again.
			l.records.LeaveToTick(ctx, before.Run, err)
			return true, nil
		}
		r.grown = digest == old.SHA256
	}
	if !r.grown && !datedName.MatchString(path.Base(file.File)) {
		return false, nil
	}
	v, err := l.records.View(ctx, before.Run)
	if err != nil || !mayHaveLoaded(v, before.File) {
		return false, err
	}
	run := state.RunSummary{ID: v.Run.ID, Ends: v.Run.Ends}
	l.resent[run] = append(l.resent[run], r)
	return true, nil
}

// mayHaveLoaded is false if the run read no rows: every later file of its kind begins with a bare header.
func mayHaveLoaded(v *state.View, file jobs.Input) bool {
	watch := v.Group().Watch()
	feeds := func(step *spec.Step) bool { return watch != nil && watch.Feeds(step) }
	hasLoads := slices.ContainsFunc(v.Graph.Steps, feeds)
	return slices.ContainsFunc(v.Graph.Steps, func(step *spec.Step) bool {
		if hasLoads && !feeds(step) || !v.Wrote(step.Name) && !v.Holds(step.Name) {
			return false
		}
		attempt := v.Step(step.Name).Latest
		if !hasLoads || attempt.Status != state.Succeeded || attempt.Rows == nil || v.Void(step.Name) || v.Run.Files[step.Name] != "" {
			return true
		}
		return attempt.Rows.Read > 0 && slices.ContainsFunc(attempt.Inputs, func(read jobs.Input) bool {
			return read.SHA256 == file.SHA256 || path.Base(read.File) == path.Base(file.File)
		})
	})
}

// retake redoes each run whose files have grown, or says why it cannot. It tells report of both.
func (l *look) retake(ctx context.Context, report *Resent) error {
	// The latest goes first, since an earlier one's redo may need it to be done again with the files as they are.
	runs := slices.SortedFunc(maps.Keys(l.resent), func(a, b state.RunSummary) int { return b.Ends.Compare(a.Ends) })
	for _, run := range runs {
		err := l.redoWith(ctx, run.ID, l.resent[run], report)
		if refusal.Is(err) {
			err = l.leaveResent(ctx, run.ID, l.resent[run], err, report)
		}
		// After a conflict, the next look tries again.
		if err != nil && !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return nil
}

func (l *look) redoWith(ctx context.Context, id jobs.RunID, files []resentFile, report *Resent) error {
	v, err := l.records.View(ctx, id)
	switch {
	case err != nil:
		return err
	case v.Run.Closed != nil:
		return refusal.Conflictf("that run was %s", v.Run.Closed.Choice.Past())
	case len(v.Run.Files) > 0:
		return refusal.Conflictf("that run reads a corrected file")
	}
	var c state.Change
	var grown []jobs.Input
	for _, file := range files {
		at := slices.IndexFunc(v.Run.Arrivals, func(old jobs.Input) bool { return old.File == file.File })
		switch {
		case !file.grown:
			return refusal.Conflictf("%s has a date in its name, so it may be either a correction or other rows", file.File)
		case at < 0:
			return refusal.Conflictf("that run took the first rows of %s under another name", file.File)
		case slices.ContainsFunc(grown, func(other jobs.Input) bool { return other.SHA256 == file.SHA256 }):
			return refusal.Conflictf("%s now has the same content as another of that run's files", file.File)
		}
		c.Put(arrivalKey(id.Group, "name", file.File), file.before.Revision(), taken{File: file.Input, Run: id})
		c.Put(arrivalKey(id.Group, "content", file.SHA256), store.Absent, taken{File: file.Input, Run: id})
		v.Run.Arrivals[at], grown = file.Input, append(grown, file.Input)
	}
	if err := l.checkPresent(ctx, id, v.Run.Arrivals); err != nil {
		return err
	}
	whole, err := redos.RedoWhole(ctx, l.records, v, nil)
	if err != nil {
		return err
	}
	if err := l.checkLaterPresent(ctx, id.Group, whole.Others); err != nil {
		return err
	}
	redos.PutRedone(&c, v.Run, whole.Notice, ledger.Entry{Actor: ledger.Weir, Event: "redo", Version: v.Run.Version, Detail: "every step, since more has been written to " + Describe(grown)})
	if err := l.records.Commit(ctx, &c); err != nil {
		return err
	}
	l.launch(ctx, id)
	report.Redo = slices.Concat([]redos.Affected{{Run: id.String(), Steps: whole.Own.Steps, Approvals: whole.Own.Approvals}}, whole.Others, report.Redo)
	report.Notices = append(report.Notices, fmt.Sprintf("More has been written to %s, so %s is done again.", Describe(grown), id))
	return nil
}

func (l *look) checkLaterPresent(ctx context.Context, group string, redo []redos.Affected) error {
	for _, other := range redo {
		id, _ := jobs.ParseID(other.Run) // it was written from a RunID
		if id.Group != group {
			continue
		}
		later, err := l.records.ViewOfRun(ctx, id.RunID)
		if err == nil {
			err = l.checkPresent(ctx, id.RunID, later.Run.Arrivals)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkPresent refuses if a run could not read some of its files again.
func (l *look) checkPresent(ctx context.Context, id jobs.RunID, files []jobs.Input) error {
	for _, file := range files {
		at := slices.IndexFunc(l.complete, func(listed jobs.Input) bool { return listed.File == file.File })
		if at >= 0 && l.complete[at].Stamp == file.Stamp {
			continue
		}
		if at >= 0 {
			if digest, err := l.files.Digest(ctx, l.project, l.complete[at]); err == nil && digest == file.SHA256 {
				continue
			}
		}
		return refusal.Conflictf("to be redone, %s needs %s as it was, and that has changed or gone", id, file.File)
	}
	return nil
}

// leaveResent raises one alert for each content of a file.
func (l *look) leaveResent(ctx context.Context, id jobs.RunID, files []resentFile, why error, report *Resent) error {
	next, err := l.adviseOnResent(ctx, id, files)
	if err != nil {
		return err
	}
	next.Next = append(next.Next, advice.Of(why).Next...)
	for _, file := range files {
		subject := fmt.Sprintf("%s has changed since %s loaded it, and is left where it is: %s", file.File, id, why)
		report.Remark("%s.\n%s", subject, next)
		if file.before.Left == file.SHA256 {
			continue
		}
		var c state.Change
		file.before.Left = file.SHA256
		c.Put(arrivalKey(id.Group, "name", file.File), file.before.Revision(), file.before)
		outbox.Add(&c, spec.AlertArrival, id.Step(""), subject, next)
		if err := l.records.Commit(ctx, &c); err != nil {
			return err
		}
	}
	return nil
}

// adviseOnResent offers a rollback only if that would work, and lose nothing. The file then counts as new.
func (l *look) adviseOnResent(ctx context.Context, id jobs.RunID, files []resentFile) (advice.Message, error) {
	const otherwise = "To add only rows that are new, move them to a file of another name, and remove this one.\n"
	v, err := l.records.ViewOfRun(ctx, id)
	if err != nil {
		return advice.Message{}, err
	}
	others := slices.DeleteFunc(v.Run.Arrivals, func(old jobs.Input) bool {
		return slices.ContainsFunc(files, func(file resentFile) bool { return file.before.File.SHA256 == old.SHA256 })
	})
	if !l.mayRollBack(ctx, id, others) {
		return advice.Sprintf("%sEach look tries the file again. To see what the run loaded: %s",
			otherwise, advice.Status(id.String())), nil
	}
	rollback := advice.Rollback(id.String())
	rollback.Safe = true
	next := advice.Sprintf("%sTo have the next look load it in place of the old rows: %s", otherwise, rollback)
	if len(others) > 0 {
		next = advice.Sprintf("%s\n  and then, for that run's other files: %s", next, advice.Run(id.String()))
	}
	return next, nil
}

func (l *look) mayRollBack(ctx context.Context, id jobs.RunID, toLoadAgain []jobs.Input) bool {
	_, err := l.operations.Operate(ctx, ledger.Requester{Actor: ledger.Weir, MayOperate: true}, ledger.ChoiceRollback, id.Step(""), operations.OperationRequest{DryRun: true})
	return err == nil && l.checkPresent(ctx, id, toLoadAgain) == nil
}
