package definitions

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/lists"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/store"
	"github.com/weir-etl/weir/shared/yamledit"
)

// EditRequest changes a version's files in place.
type EditRequest struct {
	Base  string       `json:"base" pattern:"^[0-9a-f]{16}$" doc:"The version that the edits were made to."`
	Edits []edits.Edit `json:"edits" maxItems:"2000"`
	Note  string       `json:"note,omitempty" maxLength:"4000"`
}

// Preview is what saving some edits would do.
type Preview struct {
	Problems []EditProblem `json:"problems"`
	// Changes is empty if there are problems, since one of them may be a password.
	Changes []FileChange `json:"changes"`
	// Affected describes the definitions that would differ.
	Affected []string `json:"affected,omitempty"`
}

// EditProblem is a reason why edits cannot be saved. Its place is in the edited files, if it has one.
type EditProblem struct {
	decode.Problem
	Path yamledit.Path `json:"path,omitempty"`
	// InUse is set if the problem is that something which is needed would be gone.
	InUse bool            `json:"in_use,omitempty"`
	Next  []advice.Action `json:"next,omitempty" doc:"The actions that the message names."`
}

// PreviewEdit says what saving some edits would do, and changes nothing. It works on any version, though only an edit
// of the newest can be saved.
func (l *Library) PreviewEdit(ctx context.Context, request EditRequest) (Preview, error) {
	_, preview, err := l.edited(ctx, request)
	return preview, err
}

// EditedProject returns the definitions as some edits would leave them.
func (l *Library) EditedProject(ctx context.Context, request EditRequest) (*spec.Project, error) {
	next, preview, err := l.edited(ctx, request)
	if err != nil {
		return nil, err
	}
	if next == nil {
		return nil, preview.refuse()
	}
	return next.Project, nil
}

// SaveEdit stores the edited files as the newest version, provided that their base still is that.
func (l *Library) SaveEdit(ctx context.Context, actor ledger.Actor, request EditRequest) (applied Applied, err error) {
	next, preview, err := l.edited(ctx, request)
	if err != nil {
		return Applied{}, err
	}
	err = state.RetryConflicts(func() error {
		u, err := l.beginUpdate(ctx)
		switch {
		case err != nil:
			return err
		case u.last.ID != request.Base:
			return refusal.Conflictf(
				"the definitions have changed since version %s, which this edit is based on: the newest is %s",
				request.Base, u.last.ID)
		case next == nil:
			return preview.refuse()
		}
		u.next = next
		u.entry = ledger.Entry{
			Actor: actor, Event: eventEdited, Detail: lists.Few(preview.Affected), Note: request.Note,
		}
		applied, err = l.finishUpdate(ctx, u, false)
		return err
	})
	return applied, err
}

// refuse turns a preview's problems into one refusal, with a line for each.
func (p Preview) refuse() error {
	ground := refusal.Invalid
	lines := make([]string, len(p.Problems))
	var next []advice.Action
	for i, problem := range p.Problems {
		next = append(next, problem.Next...)
		lines[i] = problem.Message
		if problem.File != "" {
			lines[i] = problem.String()
		}
		if problem.InUse {
			ground = refusal.Conflict
		}
	}
	return &refusal.Error{Ground: ground, Message: strings.Join(lines, "\n"), Next: next}
}

// edited makes the edits to their base, and returns the version that results. It returns none if the preview has
// problems.
func (l *Library) edited(ctx context.Context, request EditRequest) (*state.Version, Preview, error) {
	preview := Preview{Problems: []EditProblem{}, Changes: []FileChange{}}
	base, err := l.records.VersionNamed(ctx, request.Base)
	if err != nil {
		return nil, preview, err
	}
	draft := edits.Open(base.Files)
	before := draft.Tree()
	for i, edit := range request.Edits {
		if err := draft.Apply(edit); err != nil {
			preview.addProblem(fmt.Sprintf("edit %d (%s): %v", i+1, edit.Op, err))
			return nil, preview, nil
		}
	}

	next, err := l.newVersion(ctx, withoutUnused(draft.Files(), base.Env), base.Env)
	if problems, invalid := errors.AsType[decode.Problems](err); invalid {
		for _, message := range edits.StillUsed(before, draft.Tree()) {
			preview.addInUse(message)
		}
		for _, problem := range problems {
			preview.Problems = append(preview.Problems, EditProblem{Problem: problem, Path: draft.PathOf(problem)})
		}
		return nil, preview, nil
	}
	if err != nil {
		return nil, preview, err
	}

	if _, err := l.planMachines(next.Project); err != nil {
		preview.addProblem(err.Error())
	}
	for _, group := range groupsOnlyIn(base.Project, next.Project) {
		if err := l.checkRemoval(ctx, group, groupsOnlyIn(next.Project, base.Project), &preview); err != nil {
			return nil, preview, err
		}
	}
	if len(preview.Problems) > 0 {
		return nil, preview, nil
	}
	preview.Changes = compareFiles(base.Files, next.Files)
	preview.Affected = edits.Affected(before, draft.Tree())
	return next, preview, nil
}

// addProblem adds a problem that has no place in the files.
func (p *Preview) addProblem(message string) {
	p.Problems = append(p.Problems, EditProblem{Problem: decode.Problem{Message: message}})
}

// addInUse adds the problem that something which is still needed would be gone.
func (p *Preview) addInUse(message string, next ...advice.Action) {
	p.Problems = append(p.Problems, EditProblem{Problem: decode.Problem{Message: message}, InUse: true, Next: next})
}

// withoutUnused leaves out the files that the definitions do not name. Invalid definitions keep all their files, since
// the parser may have stopped before it came to some.
func withoutUnused(files spec.Files, env string) spec.Files {
	if _, err := spec.Parse(files, env); err != nil {
		return files
	}
	used, _ := spec.Contents(files, env)
	return used
}

// groupsOnlyIn names, in alphabetical order, the groups that one project has and another lacks.
func groupsOnlyIn(project, other *spec.Project) []string {
	names := slices.Sorted(maps.Keys(project.Groups))
	return slices.DeleteFunc(names, func(name string) bool { return other.Groups[name] != nil })
}

// checkRemoval adds a problem to the preview if a group that the edits remove is still needed. Edits that also add a
// group are taken to rename it.
func (l *Library) checkRemoval(ctx context.Context, group string, added []string, preview *Preview) error {
	anyOpen := store.Query{Partition: state.OpenPartition, Prefix: group + "/", Limit: 1}
	open, err := state.List[jobs.RunID](ctx, l.records, anyOpen)
	if err != nil {
		return err
	}
	if len(open) > 0 {
		preview.addInUse(fmt.Sprintf(
			"group %s cannot be deleted or renamed, because it is still used by run %s: let that end, or stop it",
			group, open[0]))
		return nil
	}
	anyRun := store.Query{Partition: state.GroupPartition(group), Limit: 1}
	runs, err := state.List[state.RunSummary](ctx, l.records, anyRun)
	if err != nil {
		return err
	}
	if len(runs) > 0 && len(added) > 0 {
		problem := advice.Sprintf(
			"group %s cannot be renamed here, because its runs and approvals would stay under the old name. "+
				"If you accept that, rename it in the files, apply them, and take over its rows: %s",
			group, advice.Adopt(added[0]))
		preview.addInUse(problem.Text, problem.Next...)
	}
	return nil
}
