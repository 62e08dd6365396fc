package api_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/tests/services"
)

func (f *fixture) caller(token string) (api.Caller, error) {
	return api.GetCaller.Call(f.Context(), f.as(token), api.None{})
}

func (f *fixture) wantUnknown(token string) {
	f.Helper()
	_, err := f.caller(token)
	f.wantStatus(err, http.StatusUnauthorized)
}

func TestADecisionIsInTheNameOfTheTokensHolder(t *testing.T) {
	f := newFixture(t)
	request := gates.DecisionRequest{Choice: ledger.ChoiceApprove, Evidence: f.evidence(), Note: "fine"}
	decided, err := api.Decide.Call(t.Context(), f.as(f.token("audrey", api.Auditor)), api.StepWith(gate, request))
	if err != nil || decided.Actor.Name != "audrey" || !decided.Actor.Verified {
		t.Errorf("got %+v, %v", decided.Actor, err)
	}
	if owner, err := api.GetCaller.Call(t.Context(), f.admin, api.None{}); err != nil || owner.Verified {
		t.Errorf("a name that was only given is %+v, %v", owner, err)
	}
}

func TestASkipNeedsTheRoleThatFitsTheStep(t *testing.T) {
	f := newFixture(t)
	skip := func(role api.Role, id jobs.StepID) error {
		request := operations.OperationRequest{Note: "why", DryRun: true}
		_, err := api.Operate(t.Context(), f.as(f.token("the "+string(role), role)), ledger.ChoiceSkip, id, request)
		return err
	}
	notBegun := jobs.RunID{Group: "daily", Cycle: "2026-11-01"}.Step("")
	must(t, skip(api.Auditor, gate))
	must(t, skip(api.Operator, notBegun))
	f.wantStatus(skip(api.Operator, gate), http.StatusForbidden)
	f.wantStatus(skip(api.Auditor, notBegun), http.StatusForbidden)
}

func TestALinkOpensOneSessionAndNothingElse(t *testing.T) {
	f := newFixture(t)
	link, err := api.CreateLink.Call(t.Context(), f.as(f.token("olga", api.Operator)), api.None{})
	must(t, err)
	f.wantUnknown(link.Secret)
	session, err := api.OpenSession.Call(t.Context(), f.as(link.Secret), api.None{})
	must(t, err)
	f.wantStatus(api.OpenSession.Do(t.Context(), f.as(link.Secret), api.None{}), http.StatusUnauthorized)

	if caller, err := f.caller(session.Secret); err != nil ||
		fmt.Sprint(caller.Name, caller.Roles) != "olga[operator]" {
		t.Errorf("the session is of %+v: %v", caller, err)
	}
	// A session that could open another would never end.
	f.wantStatus(api.OpenSession.Do(t.Context(), f.as(session.Secret), api.None{}), http.StatusForbidden)
	f.wantStatus(api.CreateLink.Do(t.Context(), f.as(session.Secret), api.None{}), http.StatusForbidden)
	must(t, api.CloseSession.Do(t.Context(), f.as(session.Secret), api.None{}))
	f.wantUnknown(session.Secret)
}

func TestRevokingATokenEndsItsSessions(t *testing.T) {
	f := newFixture(t)
	session, err := api.OpenSession.Call(t.Context(), f.as(f.token("olga", api.Operator)), api.None{})
	must(t, err)
	must(t, api.RevokeTokens.Do(t.Context(), f.admin, api.TokenHolder{Name: "olga"}))
	f.wantUnknown(session.Secret)
}

func TestACallerWhoCannotBeCheckedIsNotLetIn(t *testing.T) {
	f := newFixture(t)
	f.serveWith(func(options *api.Options) {
		options.Identify = func(context.Context, string) (api.Caller, error) {
			return api.Caller{Roles: []api.Role{api.Admin}}, errors.New("the provider is down")
		}
	})
	f.problem(f.send("token", http.MethodGet, "/api/caller", ""), http.StatusServiceUnavailable, "the provider is down")
}

// acceptIssuer starts an identity provider, and returns what signs its tokens, with some claims replaced.
func (f *fixture) acceptIssuer() (sign func(jwt.MapClaims) string) {
	issuer, err := services.StartIssuer(func(next http.Handler) http.Handler { return next })
	must(f.T, err)
	f.Cleanup(func() { must(f.T, issuer.Shutdown()) })
	f.serveWith(func(options *api.Options) {
		settings := api.OIDCSettings{Issuer: issuer.Issuer(), Audiences: []string{"weir"}}
		options.Identify = api.Tokens(options.Engine, api.OIDC(settings))
	})
	return func(changes jwt.MapClaims) string {
		claims := jwt.MapClaims{
			"iss": issuer.Issuer(), "aud": "weir", "sub": "s1", "exp": time.Now().Add(time.Hour).Unix(),
			"groups": "viewer",
		}
		maps.Copy(claims, changes)
		token, err := issuer.Keypair.SignJWT(claims)
		must(f.T, err)
		return token
	}
}

func TestAProvidersClaimsGiveTheNameAndTheRoles(t *testing.T) {
	f := newFixture(t)
	sign := f.acceptIssuer()
	for want, claims := range map[string]jwt.MapClaims{
		"s1[viewer]":            {"email": "unverified@example.com"},
		"a@example.com[viewer]": {"email": "a@example.com", "email_verified": true},
		"ada[operator auditor]": {"username": "ada", "groups": []string{"weir-auditor", "operator", "admins"}},
		"s1[operator]": {"aud": []string{}, "client_id": "weir", "groups": nil,
			"scope": "admin weir/operator"},
	} {
		if caller, err := f.caller(sign(claims)); err != nil || fmt.Sprint(caller.Name, caller.Roles) != want {
			t.Errorf("%v gave %+v, %v", claims, caller, err)
		}
	}
	for _, claims := range []jwt.MapClaims{
		{"aud": "other", "client_id": "weir"}, {"iss": "https://issuer.example"}, {"sub": ""}, {"exp": 1},
	} {
		f.wantUnknown(sign(claims))
	}
	if _, err := f.caller(f.token("vera", api.Viewer)); err != nil {
		t.Errorf("the server's own tokens should still work: %v", err)
	}
	session, err := api.OpenSession.Call(t.Context(), f.as(sign(nil)), api.None{})
	if err != nil || time.Until(session.Expires) > time.Hour {
		t.Errorf("a session from the provider lasts until %s: %v", session.Expires, err)
	}
}

func TestAnAdministeringJobNeitherDecidesNorSignsIn(t *testing.T) {
	f := newFixture(t)
	job := f.as(f.acceptIssuer()(jwt.MapClaims{"groups": nil, "scope": "weir/admin"}))
	must(t, api.ListVersions.Do(t.Context(), job, api.None{}))
	request := gates.DecisionRequest{Choice: ledger.ChoiceApprove, Evidence: f.evidence(), Note: "fine"}
	f.wantStatus(api.Decide.Do(t.Context(), job, api.StepWith(gate, request)), http.StatusForbidden)
	f.wantStatus(api.OpenSession.Do(t.Context(), job, api.None{}), http.StatusForbidden)
}
