package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/auth"
	"github.com/weir-etl/weir/shared/console/prose"
)

// askToSignIn leads to the sign-in page. That leads back to the page that was asked for or, after a form, to the page
// that held it.
func askToSignIn(v *visit) {
	next := v.r.URL.RequestURI()
	notice := ""
	if v.r.Method == http.MethodPost {
		next = "/"
		notice = "&ended=1"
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

func offerSignIn(v *visit, status int, next, problem string) error {
	return v.showAs(status, "signin", "Sign in", signInView{
		Next: ownPath(next), Problem: problem, Provider: v.console.Login != nil, Tokens: v.console.Tokens,
		Left: v.query("left") != "",
	})
}

func signInPage(v *visit) error {
	problem := ""
	if v.query("ended") != "" {
		problem = "Your session had ended, so nothing was done. Sign in, and then try again."
	}
	return offerSignIn(v, http.StatusOK, v.query("next"), problem)
}

// signIn shows the sign-in page again, with the problem, if the token is not accepted.
func signIn(v *visit, token, next, problem string) error {
	switch err := openSession(v, token, next); client.StatusOf(err) {
	case http.StatusUnauthorized, http.StatusConflict:
		return offerSignIn(v, http.StatusUnauthorized, next, problem)
	case http.StatusForbidden:
		return offerSignIn(v, http.StatusForbidden, next, prose.Sentence(err.Error())+" Ask an admin for a role.")
	default:
		return err
	}
}

func signInWithToken(v *visit) error {
	const problem = "That token is not valid. It may have been revoked."
	token := strings.TrimSpace(v.field("token"))
	if !v.console.Tokens || !strings.HasPrefix(token, auth.TokenPrefix) {
		return offerSignIn(v, http.StatusUnauthorized, v.field("next"), problem)
	}
	return signIn(v, token, v.field("next"), problem)
}

func signInWithLink(v *visit) error {
	const problem = "That link has been used, or has expired."
	code := v.query("code")
	if !strings.HasPrefix(code, auth.SessionPrefix) {
		return offerSignIn(v, http.StatusUnauthorized, v.query("next"), problem)
	}
	return signIn(v, code, v.query("next"), problem)
}

func signOut(v *visit) error {
	if err := api.CloseSession.Do(v.ctx, v.api, api.None{}); err != nil {
		return err
	}
	v.cookies.set(sessionCookie, "", -1)
	return v.redirect("/signin?left=1", "")
}
