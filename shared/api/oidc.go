package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/weir-etl/weir/shared/engine/ledger"
)

// Login is what weir login needs to know. None of it is secret.
type Login struct {
	Issuer string `json:"issuer"`
	// ClientID names a public client that allows the redirects http://localhost:7421/callback, and the
	// console's /signin/callback.
	ClientID string `json:"client_id"`
}

// Discover asks the issuer how to sign in there. Each of the further scopes is asked for only if it is offered.
func (l Login) Discover(ctx context.Context, further ...string) (*oidc.Provider, *oauth2.Config, error) {
	provider, err := oidc.NewProvider(ctx, l.Issuer)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot reach the identity provider: %w", err)
	}
	var offered struct {
		Scopes []string `json:"scopes_supported"`
	}
	if err := provider.Claims(&offered); err != nil {
		return nil, nil, err
	}
	config := &oauth2.Config{
		ClientID: l.ClientID, Endpoint: provider.Endpoint(), Scopes: []string{oidc.ScopeOpenID, "email", "profile"},
	}
	config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	// Some providers name groups only when asked; others refuse that scope.
	for _, scope := range append([]string{"groups"}, further...) {
		if slices.Contains(offered.Scopes, scope) {
			config.Scopes = append(config.Scopes, scope)
		}
	}
	return provider, config, nil
}

// OIDCSettings say whose tokens to accept.
type OIDCSettings struct {
	Issuer string
	// Audiences holds the accepted values of aud or, in a token with none, of client_id.
	Audiences []string
	// RolesClaim lists a person's groups. One named auditor or weir-auditor gives that role, as does the scope
	// weir/auditor. Default: groups.
	RolesClaim string
}

// OIDC accepts signed tokens from one issuer. It first contacts the issuer when it is first asked.
func OIDC(settings OIDCSettings) Identifier {
	var mutex sync.Mutex
	var verifier *oidc.IDTokenVerifier
	discover := func(ctx context.Context) (*oidc.IDTokenVerifier, error) {
		mutex.Lock()
		defer mutex.Unlock()
		if verifier == nil {
			provider, err := oidc.NewProvider(oidc.ClientContext(ctx, &http.Client{Timeout: 10 * time.Second}),
				settings.Issuer)
			if err != nil {
				return nil, err
			}
			// The audience is checked below, since an access token may have only a client_id.
			verifier = provider.Verifier(&oidc.Config{SkipClientIDCheck: true})
		}
		return verifier, nil
	}
	return func(ctx context.Context, token string) (Caller, error) {
		verifier, err := discover(ctx)
		if err != nil {
			return Caller{}, err
		}
		verified, err := verifier.Verify(ctx, token)
		var claims claims
		if err == nil {
			err = verified.Claims(&claims)
		}
		if err != nil {
			return Caller{}, fmt.Errorf("%w: %w", ErrUnknownCaller, err)
		}
		return settings.caller(verified, claims)
	}
}

type claims map[string]json.RawMessage

func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c[name], &text) // a claim that is missing, or not text, is empty
	return text
}

// words reads a claim that is a list, or else one text.
func (c claims) words(name string) (words []string) {
	if json.Unmarshal(c[name], &words) != nil {
		return []string{c.text(name)}
	}
	return words
}

func (s OIDCSettings) caller(token *oidc.IDToken, claims claims) (Caller, error) {
	audiences := token.Audience
	if len(audiences) == 0 {
		audiences = []string{claims.text("client_id")}
	}
	accepted := func(audience string) bool { return audience != "" && slices.Contains(s.Audiences, audience) }
	if token.Subject == "" || !slices.ContainsFunc(audiences, accepted) {
		return Caller{}, fmt.Errorf("%w: it was issued for another application", ErrUnknownCaller)
	}
	// People can often set an address that is not theirs, so only a verified one names them.
	var email string
	if strings.Trim(string(claims["email_verified"]), `"`) == "true" {
		email = claims.text("email")
	}
	name := cmp.Or(email, claims.text("cognito:username"), claims.text("username"), claims.text("preferred_username"),
		token.Subject)
	actor := ledger.Actor{Name: name, Subject: token.Issuer + " " + token.Subject, Verified: true}
	caller := Caller{Actor: actor, Roles: []Role{}}

	groups := claims.words(cmp.Or(s.RolesClaim, "groups"))
	scopes := strings.Fields(strings.Join(slices.Concat(claims.words("scope"), claims.words("scp")), " "))
	caller.Groups = slices.DeleteFunc(groups, func(group string) bool { return group == "" })
	caller.Job = slices.Contains(scopes, "weir/"+string(Admin))
	for _, role := range Roles {
		byGroup := slices.Contains(caller.Groups, string(role)) || slices.Contains(caller.Groups, "weir-"+string(role))
		if byGroup || slices.Contains(scopes, "weir/"+string(role)) {
			caller.Roles = append(caller.Roles, role)
		}
	}
	return caller, nil
}
