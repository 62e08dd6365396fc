package console

import (
	"context"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/jobs"
)

// visit is one request that has been admitted.
type visit struct {
	console *console
	w       http.ResponseWriter
	r       *http.Request
	ctx     context.Context
	section string

	// api calls the API as caller. These three are empty on the pages that sign people in.
	api    *client.Client
	caller api.Caller
	secret string
}

// query reads a parameter of the address.
func (v *visit) query(name string) string { return v.r.URL.Query().Get(name) }

// number reads a parameter of the address that counts something. Anything else is zero.
func (v *visit) number(name string) int {
	number, _ := strconv.Atoi(v.query(name))
	return max(number, 0)
}

// field reads a field of the form, with the line breaks that were typed.
func (v *visit) field(name string) string {
	return strings.ReplaceAll(v.r.PostFormValue(name), "\r\n", "\n")
}

// entered reads a field of a form that shows a preview. A link to the form may fill the field in.
func (v *visit) entered(name string) (value string, given bool) {
	if v.r.Method == http.MethodPost {
		return v.field(name), v.r.PostForm.Has(name)
	}
	return v.query(name), v.r.URL.Query().Has(name)
}

// enteredWord is entered, for a field in which space at either end means nothing.
func (v *visit) enteredWord(name string) string {
	value, _ := v.entered(name)
	return strings.TrimSpace(value)
}

// run and step read the parameters of runPattern and stepPattern.
func (v *visit) run() jobs.RunID {
	return jobs.RunID{Group: v.r.PathValue("group"), Cycle: v.r.PathValue("cycle")}
}

func (v *visit) step() jobs.StepID { return v.run().Step(v.r.PathValue("step")) }

// runPath is the page of a run that is written GROUP/CYCLE.
func runPath(run string) string {
	group, cycle, _ := strings.Cut(run, "/")
	return "/runs/" + url.PathEscape(group) + "/" + url.PathEscape(cycle)
}

func stepPath(run, step string) string { return runPath(run) + "/steps/" + url.PathEscape(step) }
func gatePath(run, step string) string { return stepPath(run, step) + "/gate" }

// redirect ends a form that has done its work. The next page shows the notice, if there is one.
func (v *visit) redirect(path, notice string) error {
	if notice != "" {
		v.setCookie(noticeCookie, url.QueryEscape(shorten(notice, 300)), 60)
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
	if ended := status == http.StatusUnauthorized || errors.Is(err, errEarlierSignIn); ended && v.holdsDraft() && v.holdDraft(status) == nil {
		return
	}
	if status == http.StatusUnauthorized {
		v.askToSignIn()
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
	}{status, title, v.explained(err)}) != nil {
		http.Error(v.w, title, status)
	}
}
