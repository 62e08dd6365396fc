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

// PreviewEdit changes nothing. It works on any version, though only an edit of the newest can be saved.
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
		s, err := l.succession(ctx)
		switch {
		case err != nil:
			return err
		case s.last.ID != request.Base:
			return refusal.Conflictf("the definitions have changed since version %s, which this edit is based on: the newest is %s", request.Base, s.last.ID)
		case next == nil:
			return preview.refuse()
		}
		s.next, s.entry = next, ledger.Entry{Actor: actor, Event: eventEdited, Detail: lists.Few(preview.Affected), Note: request.Note}
		applied, err = l.succeed(ctx, s, false)
		return err
	})
	return applied, err
}

func (p Preview) refuse() error {
	ground, lines := refusal.Invalid, make([]string, len(p.Problems))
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

// edited returns no version if the preview has problems.
func (l *Library) edited(ctx context.Context, request EditRequest) (*state.Version, Preview, error) {
	preview := Preview{Problems: []EditProblem{}, Changes: []FileChange{}}
	fault := func(message string, inUse bool, next ...advice.Action) {
		preview.Problems = append(preview.Problems, EditProblem{Problem: decode.Problem{Message: message}, InUse: inUse, Next: next})
	}
	base, err := l.records.VersionNamed(ctx, request.Base)
	if err != nil {
		return nil, preview, err
	}
	draft := edits.Open(base.Files)
	before := draft.Tree()
	for i, edit := range request.Edits {
		if err := draft.Apply(edit); err != nil {
			fault(fmt.Sprintf("edit %d (%s): %v", i+1, edit.Op, err), false)
			return nil, preview, nil
		}
	}

	files, _ := spec.Contents(draft.Files(), base.Env)
	if _, err = spec.Parse(draft.Files(), base.Env); err != nil {
		files = draft.Files()
	}
	next, err := l.newVersion(ctx, files, base.Env)
	if problems, invalid := errors.AsType[decode.Problems](err); invalid {
		for _, message := range edits.StillUsed(before, draft.Tree()) {
			fault(message, true)
		}
		for _, problem := range problems {
			preview.Problems = append(preview.Problems, EditProblem{Problem: problem, Path: draft.PathOf(problem)})
		}
		return nil, preview, nil
	} else if err != nil {
		return nil, preview, err
	}
	if _, err := l.plan(next.Project); err != nil {
		fault(err.Error(), false)
	}
	for _, group := range slices.Sorted(maps.Keys(base.Project.Groups)) {
		if next.Project.Groups[group] != nil {
			continue
		}
		open, err := state.List[jobs.RunID](ctx, l.records, store.Query{Partition: state.OpenPartition, Prefix: group + "/", Limit: 1})
		if err != nil {
			return nil, preview, err
		}
		if len(open) > 0 {
			fault(fmt.Sprintf("group %s cannot be deleted or renamed, because it is still used by run %s: let that end, or stop it", group, open[0]), true)
			continue
		}
		runs, err := state.List[state.RunSummary](ctx, l.records, store.Query{Partition: state.GroupPartition(group), Limit: 1})
		if err != nil {
			return nil, preview, err
		}
		for name := range next.Project.Groups {
			if len(runs) > 0 && base.Project.Groups[name] == nil {
				problem := advice.Sprintf("group %s cannot be renamed here, because its runs and approvals would stay under the old name. "+
					"If you accept that, rename it in the files, apply them, and take over its rows: %s", group, advice.Adopt(name))
				fault(problem.Text, true, problem.Next...)
				break
			}
		}
	}
	if len(preview.Problems) > 0 {
		return nil, preview, nil
	}
	preview.Changes, preview.Affected = compareFiles(base.Files, next.Files), edits.Affected(before, draft.Tree())
	return next, preview, nil
}
