// Package editor edits a project's definitions as forms or as YAML, and saves them as a new version through the API.
// It stores nothing between requests: each page hands its draft to the next in a field of its form.
package editor

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/console/form"
	"github.com/weir-etl/weir/shared/console/prose"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/yamledit"
)

// The ways of showing what is being edited.
const (
	asForm   = "form"
	asYAML   = "yaml"
	asReview = "review"
)

// draft is all that one page of the editor hands to the next. Nothing is stored until it is saved.
type draft struct {
	Base  string        `json:"base"`
	Edits []edits.Edit  `json:"edits,omitempty"`
	Focus yamledit.Path `json:"focus,omitempty"`
	// File is set if a whole file is being edited, and not a definition.
	File string `json:"file,omitempty"`
	// View is what the page shows; Back, what it showed before the review.
	View     string `json:"view"`
	Back     string `json:"back,omitempty"`
	Browsing bool   `json:"browsing,omitempty"`
}

// editor is one request's work on a draft.
type editor struct {
	ctx context.Context
	api api.Transport
	// fields are those of the form that was sent, if any was.
	fields  url.Values
	state   draft
	base    definitions.Definitions
	session *form.Session
	view    View
}

// Page is what to show next.
type Page struct {
	Status int
	Title  string
	// View is for the template "edit". It is nil once the editing is over, and Notice then says how that ended.
	View   *View
	Notice string
}

func resume(ctx context.Context, via api.Transport, state draft) (e *editor, err error) {
	e = &editor{ctx: ctx, api: via, state: state}
	if e.base, err = api.GetDefinitions.Call(ctx, via, api.VersionQuery{Version: state.Base}); err != nil {
		return nil, err
	}
	if e.session, err = form.Resume(e.base.Files, state.Edits, state.Focus); err != nil {
		return nil, client.Refuse(http.StatusBadRequest, "The edits in this form cannot be made: %v.", err)
	}
	if _, stored := e.session.Files()[state.File]; !form.Editable(state.Focus) || state.File != "" && !stored {
		return nil, client.Refuse(http.StatusNotFound, "There is no such definition or file.")
	}
	return e, nil
}

// Open starts editing what an address names: a definition by its path, a file, or a new definition.
func Open(ctx context.Context, via api.Transport, query url.Values) (Page, error) {
	state := draft{Focus: query["path"], File: query.Get("file"), View: asForm}
	if state.File != "" {
		state.View = asYAML
	}
	e, err := resume(ctx, via, state)
	if err != nil {
		return Page{}, err
	}
	if section := query.Get("new"); section != "" {
		if err := e.session.Create(section); err != nil {
			return Page{}, client.Refuse(http.StatusNotFound, "%v", err)
		}
	}
	if !e.exists() {
		return Page{}, client.Refuse(http.StatusNotFound, "There is no %s.",
			edits.Describe(e.session.Tree(), state.Focus))
	}
	return e.present(http.StatusOK)
}

func (e *editor) exists() bool { return len(form.Places(e.session.Tree(), e.session.Focus)) > 0 }

// Submit takes what was typed, and then does what the button asks. A button's value is a verb and a field's name.
func Submit(ctx context.Context, via api.Transport, fields url.Values) (Page, error) {
	var state draft
	if err := json.Unmarshal([]byte(fields.Get("state")), &state); err != nil {
		return Page{}, client.Refuse(http.StatusBadRequest, "The form could not be read.")
	}
	e, err := resume(ctx, via, state)
	if err != nil {
		return Page{}, err
	}
	e.fields = fields
	verb, target, _ := strings.Cut(e.field("do"), " ")
	e.session.Here = form.PathOf(target)
	e.view.Note = e.field("note")
	if !e.takeInput() {
		return e.present(http.StatusUnprocessableEntity)
	}
	switch verb {
	case asForm, asYAML:
		e.state.View = verb
	case asReview:
		return e.review()
	case "save":
		return e.save()
	case "delete":
		return e.delete()
	case "redo":
		return e.overwriteRival()
	case "test":
		return e.test()
	case "browse":
		e.state.Browsing = true
	case "columns":
		err = browser{api: e.api, session: e.session}.addColumns(ctx)
	case "show":
		e.state.View = asForm
		e.session.Focus = form.Around(e.session.Here)
		return e.check()
	default:
		err = e.session.Press(verb)
	}
	if err != nil {
		e.complain(err.Error())
		return e.present(http.StatusUnprocessableEntity)
	}
	return e.present(http.StatusOK)
}

// takeInput turns what was typed into edits, and reports whether it could do that for all of it.
func (e *editor) takeInput() bool {
	switch e.state.View {
	case asForm:
		if e.exists() && !e.session.Take(e.fields) {
			e.complain("some of what you typed could not be taken. It is marked below")
			return false
		}
	case asYAML:
		shown, edit, err := e.source()
		edit.Text = e.field("source")
		if err == nil && edit.Text != shown {
			err = e.session.Make(edit)
		}
		if err != nil {
			e.view.Source = &edit.Text
			e.complain(err.Error())
			return false
		}
	}
	return true
}

// source returns the text for the YAML view, and the edit that would replace it.
func (e *editor) source() (string, edits.Edit, error) {
	places := form.Places(e.session.Tree(), e.session.Focus)
	if len(e.session.Focus) == 0 || len(places) == 0 {
		name := spec.MainFile
		if e.state.File != "" {
			name = e.state.File
		}
		return e.session.Files()[name], edits.Edit{Op: edits.File, Name: name}, nil
	}
	text, err := e.session.Source(places[0])
	return text, edits.Edit{Op: edits.YAML, Path: places[0]}, err
}

func (e *editor) request() definitions.EditRequest {
	return definitions.EditRequest{
		Base: e.base.Version, Edits: append([]edits.Edit{}, e.session.Edits...), Note: strings.TrimSpace(e.view.Note),
	}
}

func (e *editor) complain(message string) {
	e.view.Problems = append(e.view.Problems, shownProblem{Message: prose.Sentence(message)})
}

// field reads a field of the form, with the line breaks that were typed.
func (e *editor) field(name string) string {
	return strings.ReplaceAll(e.fields.Get(name), "\r\n", "\n")
}
