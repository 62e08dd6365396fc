package console

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/console/form"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/yamledit"
)

// The ways of showing what is being edited.
const (
	asForm   = "form"
	asYAML   = "yaml"
	asReview = "review"
)

// editState is all that one page of the editor hands to the next. Nothing is stored until it is saved.
type editState struct {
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
	*visit
	state   editState
	base    engine.Definitions
	session *form.Session
	view    editView
}

func (v *visit) resumeEditing(state editState) (e *editor, err error) {
	e = &editor{visit: v, state: state}
	if e.base, err = api.GetDefinitions.Call(v.ctx, v.api, api.VersionQuery{Version: state.Base}); err != nil {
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

func editPage(v *visit) error {
	state := editState{Focus: v.r.URL.Query()["path"], File: v.query("file"), View: asForm}
	if state.File != "" {
		state.View = asYAML
	}
	e, err := v.resumeEditing(state)
	if err != nil {
		return err
	}
	if section := v.query("new"); section != "" {
		if err := e.session.Create(section); err != nil {
			return client.Refuse(http.StatusNotFound, "%v", err)
		}
	}
	if !e.exists() {
		return client.Refuse(http.StatusNotFound, "There is no %s.", edits.Describe(e.session.Tree(), state.Focus))
	}
	return e.present(http.StatusOK)
}

func (e *editor) exists() bool { return len(form.Places(e.session.Tree(), e.session.Focus)) > 0 }

// editSubmitted takes what was typed, and then does what the button asks. Its value is a verb and a field's name.
func editSubmitted(v *visit) error {
	var state editState
	if err := json.Unmarshal([]byte(v.field("state")), &state); err != nil {
		return client.Refuse(http.StatusBadRequest, "The form could not be read.")
	}
	e, err := v.resumeEditing(state)
	if err != nil {
		return err
	}
	verb, target, _ := strings.Cut(v.field("do"), " ")
	e.session.Here, e.view.Note = form.PathOf(target), v.field("note")
	if !e.take() {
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
		return e.redo()
	case "test":
		return e.test()
	case "browse":
		e.state.Browsing = true
	case "columns":
		err = e.addColumns()
	case "show":
		e.state.View, e.session.Focus = asForm, form.Around(e.session.Here)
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

// take reports whether all that was typed became edits.
func (e *editor) take() bool {
	switch e.state.View {
	case asForm:
		if e.exists() && !e.session.Take(e.r.PostForm) {
			e.complain("some of what you typed could not be taken. It is marked below")
			return false
		}
	case asYAML:
		shown, edit, err := e.source()
		if edit.Text = e.field("source"); err == nil && edit.Text != shown {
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

func (e *editor) request() engine.EditRequest {
	return engine.EditRequest{Base: e.base.Version, Edits: append([]edits.Edit{}, e.session.Edits...), Note: strings.TrimSpace(e.view.Note)}
}

func (e *editor) complain(message string) {
	e.view.Problems = append(e.view.Problems, shownProblem{Message: sentence(message)})
}
