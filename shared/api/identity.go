package api

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/weir-etl/weir/shared/auth"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/refusal"
)

// Identifier finds who holds a bearer token. For one that it does not accept, its error wraps ErrUnknownCaller.
type Identifier func(ctx context.Context, token string) (Caller, error)

// ErrUnknownCaller is answered with 401.
var ErrUnknownCaller = errors.New("the token is not valid")

// Local takes every call to be from the named person, who can write the state's files and so needs no role.
// It is only for a handler that is called in-process.
func Local(name string) Identifier {
	return func(context.Context, string) (Caller, error) {
		return Caller{Actor: ledger.Actor{Name: name}, Roles: []Role{Admin}}, nil
	}
}

// Tokens accepts those that weir token has created. Any other kind goes to next, which may be nil.
func Tokens(e *engine.Engine, next Identifier) Identifier {
	return func(ctx context.Context, token string) (Caller, error) {
		if next != nil && !strings.HasPrefix(token, auth.TokenPrefix) {
			return next(ctx, token)
		}
		credential, found, err := e.Auth.FindToken(ctx, token)
		if err == nil && !found {
			err = ErrUnknownCaller
		}
		return Caller{
			Actor: ledger.Actor{Name: credential.Name, Verified: true}, Roles: []Role{Role(credential.Role)},
			Groups: credential.Groups,
		}, err
	}
}

type callerKey struct{}

func callerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

const loginPath = "/api/login"

func identifying(options *Options, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if r.Method == http.MethodGet && r.URL.Path == loginPath {
			next.ServeHTTP(w, r)
			return
		}
		caller := Caller{}
		err := fmt.Errorf("%w: the call has no Authorization: Bearer header", ErrUnknownCaller)
		if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
			caller, err = identify(options, r, strings.TrimSpace(token))
		}
		switch {
		case errors.Is(err, ErrUnknownCaller):
			w.Header().Set("WWW-Authenticate", "Bearer")
			writeProblem(w, http.StatusUnauthorized, err.Error())
		case err != nil:
			writeProblem(w, http.StatusServiceUnavailable, "cannot verify the caller: "+err.Error())
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, caller)))
		}
	})
}

var GetLogin = define(Endpoint{
	Name: "login", Method: http.MethodGet, Path: loginPath, Role: Anyone,
	Summary: "Where to sign in",
}, func(_ context.Context, c call, _ None) (*Login, error) {
	if c.Login == nil {
		return nil, &refusal.Error{
			Ground:  refusal.NotFound,
			Message: "this server has no identity provider: set WEIR_TOKEN to a token from weir token create",
		}
	}
	return c.Login, nil
})

var GetCaller = define(Endpoint{
	Name: "caller", Method: http.MethodGet, Path: "/api/caller", Role: Viewer,
	Summary: "Who the caller is",
}, func(_ context.Context, c call, _ None) (Caller, error) { return c.caller, nil })
