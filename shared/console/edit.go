package console

import (
	"maps"
	"net/http"
	"net/url"

	"github.com/weir-etl/weir/shared/console/editor"
)

const editorPath = "/definitions/edit"

func editPage(v *visit) error {
	page, err := editor.Open(v.ctx, v.api, v.r.URL.Query())
	if err != nil {
		return err
	}
	return showEditor(v, page)
}

func editSubmitted(v *visit) error {
	page, err := editor.Submit(v.ctx, v.api, v.r.PostForm)
	if err != nil {
		return err
	}
	return showEditor(v, page)
}

func showEditor(v *visit, page editor.Page) error {
	if page.View == nil {
		return v.redirect("/definitions", page.Notice)
	}
	return v.showAs(page.Status, "edit", page.Title, page.View)
}

// holdsDraft tells whether the request is the editor's form, sent by a browser from one of the console's own pages.
// admit has refused any other origin.
func holdsDraft(in input) bool {
	return in.r.Method == http.MethodPost && in.r.URL.Path == editorPath && in.r.Header.Get("Origin") != "" &&
		in.field("state") != ""
}

// holdDraft hands a draft back when its session has ended. Sent again, it only shows the editor.
func holdDraft(v *visit, status int) error {
	fields := maps.Clone(v.r.PostForm)
	fields.Del("csrf")
	fields.Del("do")
	return v.showAs(status, "held", "Your draft is kept", struct {
		Fields   url.Values
		SignedIn bool
	}{fields, status != http.StatusUnauthorized})
}
