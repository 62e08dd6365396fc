package console

import (
	"context"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/console/prose"
)

// visit is one request that has been admitted.
type visit struct {
	console *console
	w       http.ResponseWriter
	input
	cookies cookies
	ctx     context.Context
	section string

	// api calls the API as caller. These three are empty on the pages that sign people in.
	api    *client.Client
	caller api.Caller
	secret string
}

// redirect ends a form that has done its work. The next page shows the notice, if there is one.
func (v *visit) redirect(path, notice string) error {
	if notice != "" {
		v.cookies.set(noticeCookie, url.QueryEscape(prose.Shorten(notice, 300)), 60)
	}
	http.Redirect(v.w, v.r, path, http.StatusSeeOther)
	return nil
}

var errorTitles = map[int]string{
	http.StatusBadRequest:            "That cannot be done",
	http.StatusForbidden:             "You may not do that",
	http.StatusNotFound:              "There is nothing here",
	http.StatusConflict:              "Things have changed",
	http.StatusRequestEntityTooLarge: "That is too large",
	http.StatusMisdirectedRequest:    "Wrong address",
	http.StatusUnprocessableEntity:   "That cannot be done",
}

func (v *visit) fail(err error) {
	status := client.StatusOf(err)
	ended := status == http.StatusUnauthorized || errors.Is(err, errEarlierSignIn)
	if ended && holdsDraft(v.input) && holdDraft(v, status) == nil {
		return
	}
	if status == http.StatusUnauthorized {
		askToSignIn(v)
		return
	}
	title := errorTitles[status]
	if title == "" {
		title = "Something went wrong"
		slog.ErrorContext(v.ctx, "fault", "page", v.r.URL.Path, "error", err)
	}
	if v.showAs(status, "error", title, struct {
		Status int
		Title  string
		Detail template.HTML
	}{status, title, v.linker().explained(err)}) != nil {
		http.Error(v.w, title, status)
	}
}
