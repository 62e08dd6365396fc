package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/auth"
	"github.com/weir-etl/weir/shared/refusal"
)

const (
	sessionPath = "/api/session"

	sessionLife = 12 * time.Hour
	// providerSessionLife is short because Weir does not learn that a provider has taken a role away.
	providerSessionLife = time.Hour
	linkLife            = time.Hour
)

// Session holds a secret that stands in for the caller's token until it expires.
type Session struct {
	Secret  string    `json:"secret"`
	Expires time.Time `json:"expires"`
}

// identify finds who holds a token. It knows sessions itself, and leaves other tokens to Options.Identify.
func identify(options *Options, r *http.Request, token string) (Caller, error) {
	if !strings.HasPrefix(token, auth.SessionPrefix) {
		caller, err := options.Identify(r.Context(), token)
		caller.token = token
		return caller, err
	}
	session, found, err := options.Engine.Auth.FindSession(r.Context(), token)
	if err != nil {
		return Caller{}, err
	}
	// A link is good for nothing but being exchanged for a session.
	redeeming := r.Method == http.MethodPost && r.URL.Path == sessionPath
	if !found || !session.RedeemBy.IsZero() && !redeeming {
		return Caller{}, ErrUnknownCaller
	}
	caller := Caller{Actor: session.Actor, Groups: session.Groups, Roles: []Role{}, token: token, session: &session}
	for _, role := range session.Roles {
		caller.Roles = append(caller.Roles, Role(role))
	}
	return caller, nil
}

var OpenSession = define(Endpoint{
	Name: "open-session", Method: http.MethodPost, Path: sessionPath, Role: Viewer,
	Summary: "Exchange a token or sign-in link for a session",
}, func(ctx context.Context, c call, _ None) (Session, error) {
	if caller := c.caller; caller.session != nil && !caller.session.RedeemBy.IsZero() {
		secret, err := c.Engine.Auth.RedeemLink(ctx, caller.token, *caller.session)
		return Session{Secret: secret, Expires: caller.session.Ends}, err
	}
	return c.openSession(ctx, time.Time{})
})

var CloseSession = define(Endpoint{
	Name: "close-session", Method: http.MethodDelete, Path: sessionPath, Role: Viewer,
	Summary: "End the caller's session",
}, func(ctx context.Context, c call, _ None) (None, error) {
	return None{}, c.Engine.Auth.CloseSession(ctx, c.caller.token)
})

var CreateLink = define(Endpoint{
	Name: "create-link", Method: http.MethodPost, Path: sessionPath + "/links", Role: Viewer,
	Summary: "A secret that signs the caller in to the console, once",
}, func(ctx context.Context, c call, _ None) (Session, error) {
	return c.openSession(ctx, time.Now().Add(linkLife).UTC())
})

// openSession makes a session for the caller or, if redeemBy is set, a link that can be exchanged for one until then.
func (c call) openSession(ctx context.Context, redeemBy time.Time) (Session, error) {
	caller := c.caller
	life := sessionLife
	switch {
	case caller.session != nil:
		return Session{}, &refusal.Error{
			Ground: refusal.Forbidden, Message: "a session cannot open another: sign in again",
		}
	case caller.Job:
		return Session{}, &refusal.Error{
			Ground: refusal.Forbidden, Message: "sessions are for people, and this token is a job's",
		}
	case caller.Subject != "":
		life = providerSessionLife
	}
	session := auth.Session{
		Actor: caller.Actor, Groups: caller.Groups, Ends: time.Now().Add(life).UTC(), RedeemBy: redeemBy,
	}
	for _, role := range caller.Roles {
		session.Roles = append(session.Roles, string(role))
	}
	secret, err := c.Engine.Auth.OpenSession(ctx, session, caller.token)
	if !redeemBy.IsZero() {
		return Session{Secret: secret, Expires: redeemBy}, err
	}
	return Session{Secret: secret, Expires: session.Ends}, err
}
