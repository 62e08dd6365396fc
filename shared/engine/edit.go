package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	specdecode "github.com/weir-etl/weir/shared/spec/decode"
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
	specdecode.Problem
	Path yamledit.Path `json:"path,omitempty"`
	// InUse is set if the problem is that something which is needed would be gone.
	InUse bool            `json:"in_use,omitempty"`
	Next  []advice.Action `json:"next,omitempty" doc:"The actions that the message names."`
}

// PreviewEdit changes nothing. It works on any version, though only an edit of the newest can be saved.
func (e *Engine) PreviewEdit(ctx context.Context, request EditRequest) (Preview, error) {
	_, preview, err := e.edited(ctx, request)
	return preview, err
}

// EditedProject returns the definitions as some edits would leave them.
func (e *Engine) EditedProject(ctx context.Context, request EditRequest) (*spec.Project, error) {
	next, preview, err := e.edited(ctx, request)
	if err != nil {
		return nil, err
	}
	if next == nil {
		return nil, preview.refusal()
	}
	return next.Project, nil
}

// SaveEdit stores the edited files as the newest version, provided that their base still is that.
func (e *Engine) SaveEdit(ctx context.Context, actor Actor, request EditRequest) (applied Applied, err error) {
	next, preview, err := e.edited(ctx, request)
	if err != nil {
		return Applied{}, err
	}
	err = untilSettled(func() error {
		s, err := e.succession(ctx)
		switch {
		case err != nil:
			return err
		case s.last.ID != request.Base:
			return refuse(Conflict, "the definitions have changed since version %s, which this edit is based on: the newest is %s", request.Base, s.last.ID)
		case next == nil:
			return preview.refusal()
		}
		s.next, s.entry = next, Entry{Actor: actor, Event: eventEdited, Detail: listSome(preview.Affected), Note: request.Note}
		applied, err = e.succeed(ctx, s, false)
		return err
	})
	return applied, err
}

func listSome(names []string) string {
	const most = 5
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

func (p Preview) refusal() error {
	ground, lines := Invalid, make([]string, len(p.Problems))
	var next []advice.Action
	for i, problem := range p.Problems {
		next = append(next, problem.Next...)
		lines[i] = problem.Message
		if problem.File != "" {
			lines[i] = problem.String()
		}
		if problem.InUse {
			ground = Conflict
		}
	}
	return &Refusal{Ground: ground, Message: strings.Join(lines, "\n"), Next: next}
}

// edited returns no version if the preview has problems.
func (e *Engine) edited(ctx context.Context, request EditRequest) (*version, Preview, error) {
	preview := Preview{Problems: []EditProblem{}, Changes: []FileChange{}}
	fault := func(message string, inUse bool, next ...advice.Action) {
		preview.Problems = append(preview.Problems, EditProblem{Problem: specdecode.Problem{Message: message}, InUse: inUse, Next: next})
	}
	base, err := e.versionNamed(ctx, request.Base)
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
	next, err := e.newVersion(ctx, files, base.Env)
	if problems, invalid := errors.AsType[specdecode.Problems](err); invalid {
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
	if _, err := e.plan(next.Project); err != nil {
		fault(err.Error(), false)
	}
	for _, group := range slices.Sorted(maps.Keys(base.Project.Groups)) {
		if next.Project.Groups[group] != nil {
			continue
		}
		open, err := list[jobs.RunID](ctx, e, store.Query{Partition: openRuns, Prefix: group + "/", Limit: 1})
		if err != nil {
			return nil, preview, err
		}
		if len(open) > 0 {
			fault(fmt.Sprintf("group %s cannot be deleted or renamed, because it is still used by run %s: let that end, or stop it", group, open[0]), true)
			continue
		}
		runs, err := list[runSummary](ctx, e, store.Query{Partition: groupPartition(group), Limit: 1})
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
