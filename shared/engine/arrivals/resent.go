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
// grown replaces what it loaded. One with a date in its name may be a correction or more rows, so it waits for
// a person.

// datedName matches a name that holds a date, such as 20261130, 11-30-2026 or 30NOV2026.
var datedName = func() *regexp.Regexp {
	const year, day, gap = `(19|20)\d\d`, `(0[1-9]|[12]\d|3[01])`, `[-_. ]?`
	const month = `(0[1-9]|1[0-2]|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)`
	const unpadded = `\d\d?[-_.]\d\d?[-_.]` + year + `|` + year + `[-_.]\d\d?[-_.]\d\d?`
	return regexp.MustCompile(`(?i)` + year + gap + month + gap + day + `|` + unpadded +
		`|(^|\D)(` + day + gap + month + `|` + month + gap + day + `)` + gap + year)
}()

// Resent says what became of the files that were sent again.
type Resent struct {
	// Redo lists the runs that are done again with them.
	Redo []redos.Affected
	advice.Remarks
}

// resentFile is a file that has changed since a run loaded it.
type resentFile struct {
	jobs.Input
	// before is the record of the file as it was loaded.
	before seenFile
	// grown is set if the file still begins with all that was loaded.
	grown bool
}

// setAsideIfResent keeps a file for settleResent if it may repeat rows that were loaded. It returns true if the file is
// not for a new run.
func (l *look) setAsideIfResent(ctx context.Context, file jobs.Input, before seenFile) (bool, error) {
	if !before.Exists() || before.Unwanted {
		return false, nil
	}
	grown, err := l.hasGrown(ctx, file, before.File)
	if err != nil {
		// It may have been written since it was listed. The next look tries again.
		l.records.LeaveToTick(ctx, before.Run, err)
		return true, nil
	}
	if !grown && !datedName.MatchString(path.Base(file.File)) {
		return false, nil
	}
	v, err := l.records.View(ctx, before.Run)
	if err != nil {
		return false, err
	}
	if !mayHaveLoaded(v, before.File) {
		return false, nil
	}
	run := state.RunSummary{ID: v.Run.ID, Ends: v.Run.Ends}
	l.resent[run] = append(l.resent[run], resentFile{Input: file, before: before, grown: grown})
	return true, nil
}

// hasGrown tells whether a file is its old content with more at the end.
func (l *look) hasGrown(ctx context.Context, file, old jobs.Input) (bool, error) {
	if old.Size <= 0 || old.Size >= file.Size {
		return false, nil
	}
	beginning := file
	beginning.Size = old.Size
	digest, err := l.files.Digest(ctx, l.newest.Project, beginning)
	if err != nil {
		return false, err
	}
	return digest == old.SHA256, nil
}

// mayHaveLoaded tells whether a run may have rows from a file. It is false if the run read none, since a file that had
// only a header is the beginning of every later file of its kind.
func mayHaveLoaded(v *state.View, file jobs.Input) bool {
	hasWritten := func(step *spec.Step) bool { return v.Wrote(step.Name) || v.Holds(step.Name) }
	watch := v.Group().Watch()
	loads := slices.DeleteFunc(slices.Clone(v.Graph.Steps), func(step *spec.Step) bool {
		return watch == nil || !watch.Feeds(step)
	})
	// With no load of the watched files, any step may have read them.
	if len(loads) == 0 {
		return slices.ContainsFunc(v.Graph.Steps, hasWritten)
	}
	return slices.ContainsFunc(loads, func(load *spec.Step) bool {
		return hasWritten(load) && mayHaveRead(v, load.Name, file)
	})
}

// mayHaveRead is true unless the load's latest attempt shows that it read no rows from the file.
func mayHaveRead(v *state.View, load string, file jobs.Input) bool {
	attempt := v.Step(load).Latest
	if attempt.Status != state.Succeeded || attempt.Rows == nil || v.Void(load) || v.Run.Files[load] != "" {
		return true
	}
	return attempt.Rows.Read > 0 && slices.ContainsFunc(attempt.Inputs, func(read jobs.Input) bool {
		return read.SHA256 == file.SHA256 || path.Base(read.File) == path.Base(file.File)
	})
}

// settleResent redoes each run whose files have grown, or says why it cannot. It tells report of both.
func (l *look) settleResent(ctx context.Context, report *Resent) error {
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

// redoWith redoes a run with its files as they are now. It refuses unless all of them have only grown.
func (l *look) redoWith(ctx context.Context, id jobs.RunID, files []resentFile, report *Resent) error {
	v, err := l.records.View(ctx, id)
	if err != nil {
		return err
	}
	if err := v.Run.RefuseIfLocked(); err != nil {
		return err
	}
	var c state.Change
	grown, err := replaceArrivals(&c, v.Run, files)
	if err != nil {
		return err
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
	redos.PutRedone(&c, v.Run, whole.Notice, ledger.Entry{
		Actor:   ledger.Weir,
		Event:   "redo",
		Version: v.Run.Version,
		Detail:  "every step, since more has been written to " + Describe(grown),
	})
	if err := l.records.Commit(ctx, &c); err != nil {
		return err
	}
	l.launch(ctx, id)
	own := redos.Affected{Run: id.String(), Steps: whole.Own.Steps, Approvals: whole.Own.Approvals}
	report.Redo = slices.Concat([]redos.Affected{own}, whole.Others, report.Redo)
	report.Notices = append(report.Notices,
		fmt.Sprintf("More has been written to %s, so %s is done again.", Describe(grown), id))
	return nil
}

// replaceArrivals puts grown files in place of those that a run took, and returns them.
func replaceArrivals(c *state.Change, run *state.Run, files []resentFile) ([]jobs.Input, error) {
	if run.Closed != nil {
		return nil, refusal.Conflictf("that run was %s", run.Closed.Choice.Past())
	}
	if len(run.Files) > 0 {
		return nil, refusal.Conflictf("that run reads a corrected file")
	}
	var grown []jobs.Input
	for _, file := range files {
		i := slices.IndexFunc(run.Arrivals, func(old jobs.Input) bool { return old.File == file.File })
		switch {
		case !file.grown:
			return nil, refusal.Conflictf("%s has a date in its name, so it may be either a correction or other rows",
				file.File)
		case i < 0:
			return nil, refusal.Conflictf("that run took the first rows of %s under another name", file.File)
		case hasContent(grown, file.Input):
			return nil, refusal.Conflictf("%s now has the same content as another of that run's files", file.File)
		}
		putTaken(c, run.ID, file.Input, file.before)
		run.Arrivals[i] = file.Input
		grown = append(grown, file.Input)
	}
	return grown, nil
}

// checkLaterPresent refuses if a later run of the group, which is to be redone too, could not read its files again.
func (l *look) checkLaterPresent(ctx context.Context, group string, redone []redos.Affected) error {
	for _, other := range redone {
		id, _ := jobs.ParseID(other.Run) // it was written from a RunID
		if id.Group != group {
			continue
		}
		later, err := l.records.ViewOfRun(ctx, id.RunID)
		if err != nil {
			return err
		}
		if err := l.checkPresent(ctx, id.RunID, later.Run.Arrivals); err != nil {
			return err
		}
	}
	return nil
}

// checkPresent refuses if a run could not read some of its files again.
func (l *look) checkPresent(ctx context.Context, id jobs.RunID, files []jobs.Input) error {
	for _, file := range files {
		if !l.isPresent(ctx, file) {
			return refusal.Conflictf("to be redone, %s needs %s as it was, and that has changed or gone", id, file.File)
		}
	}
	return nil
}

// isPresent tells whether a file is still there with the same content.
func (l *look) isPresent(ctx context.Context, file jobs.Input) bool {
	i := slices.IndexFunc(l.complete, func(listed jobs.Input) bool { return listed.File == file.File })
	if i < 0 {
		return false
	}
	if l.complete[i].Stamp == file.Stamp {
		return true
	}
	digest, err := l.files.Digest(ctx, l.newest.Project, l.complete[i])
	return err == nil && digest == file.SHA256
}

// leaveResent tells report why a run's files are left for a person. It raises one alert for each content of a file.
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
		c.Put(nameKey(id.Group, file.Input), file.before.Revision(), file.before)
		outbox.Add(&c, spec.AlertArrival, id.Step(""), subject, next)
		if err := l.records.Commit(ctx, &c); err != nil {
			return err
		}
	}
	return nil
}

// adviseOnResent says what a person can do about files that are left. It offers a rollback, after which they count as
// new, only if that would work and lose nothing.
func (l *look) adviseOnResent(ctx context.Context, id jobs.RunID, files []resentFile) (advice.Message, error) {
	const addNewRows = "To add only rows that are new, move them to a file of another name, and remove this one.\n"
	v, err := l.records.ViewOfRun(ctx, id)
	if err != nil {
		return advice.Message{}, err
	}
	otherFiles := slices.DeleteFunc(v.Run.Arrivals, func(old jobs.Input) bool {
		return slices.ContainsFunc(files, func(file resentFile) bool { return file.before.File.SHA256 == old.SHA256 })
	})
	if !l.mayRollBack(ctx, id, otherFiles) {
		return advice.Sprintf("%sEach look tries the file again. To see what the run loaded: %s",
			addNewRows, advice.Status(id.String())), nil
	}
	rollback := advice.Rollback(id.String())
	rollback.Safe = true
	next := advice.Sprintf("%sTo have the next look load it in place of the old rows: %s", addNewRows, rollback)
	if len(otherFiles) > 0 {
		next = advice.Sprintf("%s\n  and then, for that run's other files: %s", next, advice.Run(id.String()))
	}
	return next, nil
}

// mayRollBack tells whether a run could be rolled back, and some of its files then be loaded again.
func (l *look) mayRollBack(ctx context.Context, id jobs.RunID, toLoadAgain []jobs.Input) bool {
	weir := ledger.Requester{Actor: ledger.Weir, MayOperate: true}
	dryRun := operations.OperationRequest{DryRun: true}
	_, err := l.operator.Operate(ctx, weir, ledger.ChoiceRollback, id.Step(""), dryRun)
	return err == nil && l.checkPresent(ctx, id, toLoadAgain) == nil
}
