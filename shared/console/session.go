package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/auth"
)

// identify finds who holds the session's cookie.
func (v *visit) identify() error {
	secret := v.cookies.get(sessionCookie)
	if !strings.HasPrefix(secret, auth.SessionPrefix) {
		return client.Refuse(http.StatusUnauthorized, "Sign in first.")
	}
	calls := client.InProcessAs(v.console.API, secret)
	caller, err := api.GetCaller.Call(v.ctx, calls, api.None{})
	if err == nil {
		v.api = calls
		v.caller = caller
		v.secret = secret
	}
	return err
}

// openSession exchanges a token or a link's secret for a session, and goes on to the page that was asked for.
func openSession(v *visit, token, next string) error {
	session, err := api.OpenSession.Call(v.ctx, client.InProcessAs(v.console.API, token), api.None{})
	if err != nil {
		return err
	}
	if v.identify() == nil {
		if err := api.CloseSession.Do(v.ctx, v.api, api.None{}); err != nil {
			return err
		}
	}
	v.cookies.set(sessionCookie, session.Secret, int(time.Until(session.Expires).Seconds()))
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
