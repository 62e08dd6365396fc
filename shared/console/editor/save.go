package editor

import (
	"net/http"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/console/diff"
	"github.com/weir-etl/weir/shared/console/form"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine/definitions"
)

// failed shows a fault of the API on the editor's own page, so that the draft is not lost with it.
func (e *editor) failed(err error) (Page, error) {
	if client.StatusOf(err) == http.StatusUnauthorized {
		return Page{}, err
	}
	e.complain(err.Error())
	return e.present(client.StatusOf(err))
}

// preview asks what saving the draft would do, and notes any problems for the page.
func (e *editor) preview() (definitions.Preview, error) {
	preview, err := api.PreviewEdit.Call(e.ctx, e.api, api.With(e.request()))
	e.noteProblems(preview.Problems)
	return preview, err
}

// check shows the page with its problems marked.
func (e *editor) check() (Page, error) {
	if _, err := e.preview(); err != nil {
		return e.failed(err)
	}
	return e.present(http.StatusOK)
}

func (e *editor) review() (Page, error) {
	if err := e.catchUp(); err != nil {
		return e.failed(err)
	}
	if e.view.Rival != nil {
		return e.present(http.StatusConflict)
	}
	preview, err := e.preview()
	if err != nil {
		return e.failed(err)
	}
	if len(preview.Problems) > 0 {
		if path := preview.Problems[0].Path; e.state.View == asForm && len(path) > 1 && e.inSubject(path) {
			e.session.Focus = form.Around(path)
		}
		return e.present(http.StatusUnprocessableEntity)
	}
	if len(preview.Changes) == 0 {
		e.view.Notice = "Nothing differs from the stored version, so there is nothing to save."
		if !e.exists() {
			return Page{Notice: e.view.Notice}, nil
		}
		return e.present(http.StatusOK)
	}
	if e.state.View != asReview {
		e.state.Back = e.state.View
		e.state.View = asReview
	}
	e.view.Diffs = diff.Of(preview.Changes)
	e.view.Affected = preview.Affected
	return e.present(http.StatusOK)
}

func (e *editor) save() (Page, error) {
	applied, err := api.SaveEdit.Call(e.ctx, e.api, api.With(e.request()))
	switch status := client.StatusOf(err); {
	case err == nil:
		return Page{
			Notice: "Saved as version " + applied.Version + ". New runs use it, and weir pull writes it to the files.",
		}, nil
	case status == http.StatusConflict || status == http.StatusBadRequest:
		// The review finds the same fault, and can show where it is.
		return e.review()
	default:
		return e.failed(err)
	}
}

// catchUp moves the draft to the newest version. If that has changed the same lines, it notes the rival instead.
func (e *editor) catchUp() error {
	newest, err := api.GetDefinitions.Call(e.ctx, e.api, api.VersionQuery{})
	if err != nil || newest.Version == e.base.Version {
		return err
	}
	theirs, err := api.CompareVersions.Call(e.ctx, e.api, api.VersionComparison{
		From: e.base.Version, Version: newest.Version,
	})
	if err != nil {
		return err
	}
	merged, clashes := edits.Replay(newest.Files, e.base.Files, e.session.Files())
	if len(clashes) > 0 {
		e.view.Rival = diff.Of(theirs)
		return nil
	}
	var made []edits.Edit
	for name, text := range merged {
		if stored, ok := newest.Files[name]; !ok || stored != text {
			made = append(made, edits.Edit{Op: edits.File, Name: name, Text: text})
		}
	}
	e.view.Notice = "Someone changed the definitions while you were editing. " +
		"Their change is kept, and yours is added to it. Nothing of yours is saved yet."
	return e.restart(newest, made)
}

func (e *editor) restart(base definitions.Definitions, made []edits.Edit) error {
	session, err := form.Resume(base.Files, made, e.session.Focus)
	if err != nil {
		return client.Refuse(http.StatusConflict,
			"Your edits no longer fit the definitions: %v. Copy what you need from the YAML view, and start again.",
			err)
	}
	e.base = base
	e.session = session
	return nil
}

// overwriteRival makes the same edits over someone else's. The review then shows what of theirs would go.
func (e *editor) overwriteRival() (Page, error) {
	newest, err := api.GetDefinitions.Call(e.ctx, e.api, api.VersionQuery{})
	if err == nil {
		err = e.restart(newest, e.session.Edits)
	}
	if err != nil {
		return e.failed(err)
	}
	return e.review()
}

func (e *editor) delete() (Page, error) {
	before := slices.Clone(e.session.Edits)
	subject := e.subject()
	var err error
	for _, place := range form.Places(e.session.Tree(), subject) {
		if err == nil {
			err = e.session.Make(edits.Edit{Op: edits.Delete, Path: place})
		}
	}
	var preview definitions.Preview
	if err == nil {
		preview, err = e.preview()
	}
	if err == nil && len(preview.Problems) == 0 {
		return e.review()
	}
	if err != nil {
		e.complain(err.Error())
	}
	if err := e.restart(e.base, before); err != nil {
		return Page{}, err
	}
	return e.present(http.StatusConflict)
}

func (e *editor) test() (Page, error) {
	preview, err := e.preview()
	if err != nil {
		return e.failed(err)
	}
	if len(preview.Problems) > 0 || len(e.subject()) < 2 {
		return e.present(http.StatusUnprocessableEntity)
	}
	tested, err := api.TestConnection.Call(e.ctx, e.api, api.With(api.ConnectionTest{
		EditRequest: e.request(), Connection: e.subject()[1],
	}))
	if err != nil {
		return e.failed(err)
	}
	tested.Fault = strings.TrimSpace(tested.Fault)
	e.view.Tested = &tested
	return e.present(http.StatusOK)
}
