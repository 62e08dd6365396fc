package editor

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/console/diff"
	"github.com/weir-etl/weir/shared/console/form"
	"github.com/weir-etl/weir/shared/console/prose"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/yamledit"
)

// View is all that the editor's page shows.
type View struct {
	// State is the draft, as JSON.
	State, View, Back string
	// Noun and Name say what is shown. For a step, Group and GroupField lead back.
	Noun, Name, Group, GroupField string
	File, Env                     string
	Unsaved, Stored, Gone         bool
	Users                         []string

	Notice   string
	Problems []shownProblem
	// Rival is a change by someone else to the same lines.
	Rival []diff.File

	Form        *form.Field
	Suggestions map[string][]string
	Source      *string

	Schedule *schedulePreview
	Tested   *api.Tested
	// Sides are filled in once the tables are being browsed.
	Sides               []browsedSide
	Browsing, MayAddAll bool

	Diffs    []diff.File
	Affected []string
	Note     string
}

type shownProblem struct {
	Message, Place, Line string
	// Field names the problem's field, if that is on another of this definition's forms.
	Field string
	path  yamledit.Path
}

type schedulePreview struct {
	Zone, Fault string
	Firings     []api.Firing
}

// subject is the path of the definition that is being edited, of which the focus may be a step.
func (e *editor) subject() yamledit.Path { return e.session.Focus[:min(len(e.session.Focus), 2)] }

func (e *editor) inSubject(path yamledit.Path) bool {
	around := form.Around(path)
	return slices.Equal(around[:min(len(around), 2)], e.subject())
}

func (e *editor) noteProblems(problems []definitions.EditProblem) {
	// What is still in use explains each unknown name that follows from it.
	if slices.ContainsFunc(problems, func(p definitions.EditProblem) bool { return p.InUse }) {
		problems = slices.DeleteFunc(slices.Clone(problems), func(p definitions.EditProblem) bool { return !p.InUse })
	}
	tree := e.session.Tree()
	for _, problem := range problems {
		shown := shownProblem{Message: prose.Sentence(problem.Message), path: problem.Path}
		if len(problem.Path) > 0 {
			shown.Place = form.Trail(tree, problem.Path)
		}
		lines := strings.Split(e.session.Files()[problem.File], "\n")
		if e.state.View == asYAML && problem.Line > 0 && problem.Line <= len(lines) {
			shown.Place = problem.File + ", line " + strconv.Itoa(problem.Line)
			shown.Line = prose.Shorten(strings.TrimSpace(lines[problem.Line-1]), 160)
		}
		e.view.Problems = append(e.view.Problems, shown)
	}
}

func (e *editor) present(status int) (Page, error) {
	view := &e.view
	focus := e.session.Focus
	tree := e.session.Tree()
	if e.state.View == asReview && view.Diffs == nil {
		e.state.View = cmp.Or(e.state.Back, asForm)
	}
	// A form cannot be made of what is gone, or of a file that no longer reads as YAML.
	view.Gone = !e.exists()
	if e.state.View == asForm && (view.Gone || !e.session.Readable() || e.state.File != "") {
		e.state.View = asYAML
	}
	e.state.Base = e.base.Version
	e.state.Edits = e.session.Edits
	e.state.Focus = focus
	state, err := json.Marshal(e.state)
	if err != nil {
		return Page{}, err
	}
	view.State = string(state)
	view.View = e.state.View
	view.Back = e.state.Back
	view.Env = e.base.Env
	view.Unsaved = len(e.session.Edits) > 0
	view.File = cmp.Or(e.state.File, e.session.FileOf(focus))
	e.describe(tree)
	switch e.state.View {
	case asForm:
		e.presentForm(tree)
	case asYAML:
		source, _, err := e.source()
		if err != nil {
			return Page{}, err
		}
		view.Source = cmp.Or(view.Source, &source)
	}
	return Page{Status: status, Title: strings.TrimSpace(prose.Capital(view.Noun) + " " + view.Name), View: view}, nil
}

func (e *editor) describe(tree *yamledit.Value) {
	view := &e.view
	focus := e.session.Focus
	switch {
	case e.state.File != "":
		view.Noun, view.Name = "file", e.state.File
	case len(focus) == 0:
		view.Noun, view.Name = "project", tree.Get("name").String()
	case len(focus) == 2:
		view.Noun, view.Name = strings.TrimSuffix(focus[0], "s"), focus[1]
		view.Users = edits.UsersOf(edits.Uses(tree), focus)
		view.Stored = len(form.Places(edits.Open(e.base.Files).Tree(), focus)) > 0
	default:
		view.Noun = "step"
		view.Name = tree.Get(focus.To("name")...).String()
		view.Group = focus[1]
		view.GroupField = form.Name(focus[:2])
	}
}

func (e *editor) presentForm(tree *yamledit.Value) {
	view := &e.view
	focus := e.session.Focus
	view.Form = e.session.Form()
	for i, problem := range view.Problems {
		if problem.path == nil || !e.inSubject(problem.path) {
			continue
		}
		if field := view.Form.At(problem.path); field != view.Form {
			field.Problems = append(field.Problems, problem.Message)
		}
		if !slices.Equal(form.Around(problem.path), focus) {
			view.Problems[i].Field = form.Name(problem.path)
		}
	}
	e.browse(tree)
	if view.Noun == "group" {
		view.Schedule = previewSchedule(e.ctx, e.api, tree.Get(focus...), tree.Get("timezone").String())
	}
}

// previewSchedule lists the next fire times of a group as it was typed. It returns nil for a group that no clock
// starts.
func previewSchedule(ctx context.Context, via api.Transport, group *yamledit.Value, zone string) *schedulePreview {
	schedule := group.Get("schedule")
	if schedule == nil || schedule.Get("watch") != nil {
		return nil
	}
	typed := api.ScheduleDraft{
		Cron: cmp.Or(schedule.Text, schedule.Get("cron").String()), Every: schedule.Get("every").String(),
		At:   schedule.Get("at").String(),
		From: schedule.Get("from").String(), Until: schedule.Get("until").String(),
		Cycle: group.Get("cycle").String(), Timezone: zone,
	}
	if typed.Cron+typed.Every+typed.At == "" {
		return &schedulePreview{Fault: "Fill in one of Cron, Every and At."}
	}
	firings, err := api.PreviewSchedule.Call(ctx, via, api.With(typed))
	if err != nil {
		return &schedulePreview{Fault: prose.Sentence(err.Error())}
	}
	return &schedulePreview{Zone: cmp.Or(zone, "UTC"), Firings: firings}
}
