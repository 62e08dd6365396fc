package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/engine"
)

const (
	sessionCookie = "session"
	noticeCookie  = "notice"
)

// cookieName holds the port, since browsers share cookies between the servers of one host.
func (v *visit) cookieName(kind string) string {
	name := "weir-" + kind
	if port := (&url.URL{Host: v.r.Host}).Port(); port != "" {
		name += "-" + port
	}
	if v.console.secure {
		return "__Host-" + name
	}
	return name
}

func (v *visit) cookie(kind string) string {
	cookie, err := v.r.Cookie(v.cookieName(kind))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// setCookie is Lax, not Strict, so that the link in an alert finds the session.
func (v *visit) setCookie(kind, value string, seconds int) {
	http.SetCookie(v.w, &http.Cookie{
		Name: v.cookieName(kind), Value: value, Path: "/", MaxAge: seconds,
		HttpOnly: true, Secure: v.console.secure, SameSite: http.SameSiteLaxMode,
	})
}

// takeCookie reads one that is good only once.
func (v *visit) takeCookie(kind string) string {
	value := v.cookie(kind)
	if value != "" {
		v.setCookie(kind, "", -1)
	}
	return value
}

// resume finds who holds the session's cookie.
func (v *visit) resume() error {
	secret := v.cookie(sessionCookie)
	if !strings.HasPrefix(secret, engine.SessionPrefix) {
		return client.Refuse(http.StatusUnauthorized, "Sign in first.")
	}
	calls := client.InProcessAs(v.console.API, secret)
	caller, err := api.GetCaller.Call(v.ctx, calls, api.None{})
	if err == nil {
		v.api, v.caller, v.secret = calls, caller, secret
	}
	return err
}

// begin exchanges a token or a link's secret for a session, and goes on to the page that was asked for.
func (v *visit) begin(token, next string) error {
	session, err := api.OpenSession.Call(v.ctx, client.InProcessAs(v.console.API, token), api.None{})
	if err != nil {
		return err
	}
	if v.resume() == nil {
		if err := api.CloseSession.Do(v.ctx, v.api, api.None{}); err != nil {
			return err
		}
	}
	v.setCookie(sessionCookie, session.Secret, int(time.Until(session.Expires).Seconds()))
	return v.redirect(ownPath(next), "")
}

// ownPath keeps a sign-in from leading to another site. Browsers read a backslash as a slash, and drop tabs.
func ownPath(path string) string {
	misread := func(letter rune) bool { return letter == '\\' || unicode.IsControl(letter) }
	if !strings.HasPrefix(path, "/") || strings.HasPrefix(path, "//") || strings.ContainsFunc(path, misread) {
		return "/"
	}
	return path
}

// formToken is in each form. Only someone who holds the session can work it out.
func (v *visit) formToken() string {
	mac := hmac.New(sha256.New, []byte(v.secret))
	mac.Write([]byte("form"))
	return hex.EncodeToString(mac.Sum(nil))
}

func (v *visit) formIsOurs() bool { return hmac.Equal([]byte(v.field("csrf")), []byte(v.formToken())) }
