package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

// Link is the address at which a secret from the API's create-link signs a person in, and leads to Path(id).
func Link(address, secret string, id jobs.StepID) string {
	link := strings.TrimRight(address, "/") + "/signin/link?code=" + secret
	if id.Cycle != "" {
		link += "&next=" + url.QueryEscape(Path(id))
	}
	return link
}

// Path is that of an audit's page or, with no step name, a run's.
func Path(id jobs.StepID) string {
	if id.Name == "" {
		return runPath(id.RunID.String())
	}
	return gatePath(id.RunID.String(), id.Name)
}

// askToSignIn comes back to the page that was asked for or, after a form, to the page that held it.
func (v *visit) askToSignIn() {
	next, notice := v.r.URL.RequestURI(), ""
	if v.r.Method == http.MethodPost {
		next, notice = "/", "&ended=1"
		if from, err := url.Parse(v.r.Referer()); err == nil {
			next = from.RequestURI()
		}
	}
	http.Redirect(v.w, v.r, "/signin?next="+url.QueryEscape(next)+notice, http.StatusSeeOther)
}

type signInView struct {
	Next, Problem    string
	Provider, Tokens bool
	// Left is set just after signing out.
	Left bool
}

func (v *visit) offerSignIn(status int, next, problem string) error {
	return v.showAs(status, "signin", "Sign in", signInView{
		Next: ownPath(next), Problem: problem, Provider: v.console.Login != nil, Tokens: v.console.Tokens, Left: v.query("left") != "",
	})
}

func signInPage(v *visit) error {
	problem := ""
	if v.query("ended") != "" {
		problem = "Your session had ended, so nothing was done. Sign in, and then try again."
	}
	return v.offerSignIn(http.StatusOK, v.query("next"), problem)
}

// signIn shows the sign-in page again, with the problem, if the token is not accepted.
func (v *visit) signIn(token, next, problem string) error {
	switch err := v.begin(token, next); client.StatusOf(err) {
	case http.StatusUnauthorized, http.StatusConflict:
		return v.offerSignIn(http.StatusUnauthorized, next, problem)
	case http.StatusForbidden:
		return v.offerSignIn(http.StatusForbidden, next, sentence(err.Error())+" Ask an admin for a role.")
	default:
		return err
	}
}

func signInWithToken(v *visit) error {
	const problem = "That token is not valid. It may have been revoked."
	token := strings.TrimSpace(v.field("token"))
	if !v.console.Tokens || !strings.HasPrefix(token, engine.TokenPrefix) {
		return v.offerSignIn(http.StatusUnauthorized, v.field("next"), problem)
	}
	return v.signIn(token, v.field("next"), problem)
}

func signInWithLink(v *visit) error {
	const problem = "That link has been used, or has expired."
	code := v.query("code")
	if !strings.HasPrefix(code, engine.SessionPrefix) {
		return v.offerSignIn(http.StatusUnauthorized, v.query("next"), problem)
	}
	return v.signIn(code, v.query("next"), problem)
}

func signOut(v *visit) error {
	if err := api.CloseSession.Do(v.ctx, v.api, api.None{}); err != nil {
		return err
	}
	v.setCookie(sessionCookie, "", -1)
	return v.redirect("/signin?left=1", "")
}
