package console

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"net/url"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/weir-etl/weir/shared/api/client"
)

// callbackPath is where the identity provider sends people back.
const callbackPath = "/signin/callback"

// A sign-in that is under way is kept in a cookie, so that any instance can finish it. The cookie is named by the
// state: only the browser that began it has one, and two tabs do not clash.
const (
	flowCookie  = "flow-"
	flowSeconds = 15 * 60
)

// provider is what discovery found.
type provider struct {
	config   *oauth2.Config
	verifier *oidc.IDTokenVerifier
	SignOut  string `json:"end_session_endpoint"`
}

// withTimeLimit gives the calls to the identity provider a time limit.
func withTimeLimit(ctx context.Context) context.Context {
	return oidc.ClientContext(ctx, &http.Client{Timeout: 10 * time.Second})
}

func (c *console) provider(ctx context.Context) (*provider, error) {
	if c.Login == nil {
		return nil, client.Refuse(http.StatusNotFound, "This server has no identity provider.")
	}
	if known := c.discovered.Load(); known != nil {
		return known, nil
	}
	issuer, config, err := c.Login.Discover(withTimeLimit(ctx))
	if err != nil {
		return nil, client.Refuse(http.StatusBadGateway, "%v", err)
	}
	config.RedirectURL = c.URL + callbackPath
	found := &provider{config: config, verifier: issuer.Verifier(&oidc.Config{ClientID: config.ClientID})}
	if err := issuer.Claims(found); err != nil {
		return nil, err
	}
	c.discovered.Store(found)
	return found, nil
}

func goToProvider(v *visit) error {
	p, err := v.console.provider(v.ctx)
	if err != nil {
		return err
	}
	// A cookie set for localhost would not reach a callback at 127.0.0.1.
	if own, err := url.Parse(v.console.URL); err == nil && v.console.loopback && own.Host != v.r.Host {
		return v.redirect(v.console.URL+v.r.URL.RequestURI(), "")
	}
	state := rand.Text()
	nonce := rand.Text()
	verifier := oauth2.GenerateVerifier()
	v.cookies.set(flowCookie+state, url.Values{
		"nonce": {nonce}, "verifier": {verifier}, "next": {v.query("next")},
	}.Encode(), flowSeconds)
	return v.redirect(p.config.AuthCodeURL(state, oidc.Nonce(nonce), oauth2.S256ChallengeOption(verifier)), "")
}

func returnFromProvider(v *visit) error {
	p, err := v.console.provider(v.ctx)
	if err != nil {
		return err
	}
	flow, _ := url.ParseQuery(v.cookies.take(flowCookie + v.query("state"))) // a damaged one has no verifier
	refuse := func(problem string) error { return offerSignIn(v, http.StatusUnauthorized, flow.Get("next"), problem) }
	if flow.Get("verifier") == "" {
		return refuse("That sign-in took too long, or was begun in another browser. Try again.")
	}
	if v.query("error") != "" {
		return refuse("The identity provider refused: " + cmp.Or(v.query("error_description"), v.query("error")))
	}
	token, err := p.config.Exchange(withTimeLimit(v.ctx), v.query("code"), oauth2.VerifierOption(flow.Get("verifier")))
	if err != nil {
		return refuse("The identity provider refused: " + err.Error())
	}
	const invalid = "The identity provider's answer is not valid for this sign-in."
	raw, _ := token.Extra("id_token").(string)
	if identity, err := p.verifier.Verify(withTimeLimit(v.ctx), raw); err != nil ||
		identity.Nonce != flow.Get("nonce") {
		return refuse(invalid)
	}
	return signIn(v, raw, flow.Get("next"), invalid)
}

func leaveProvider(v *visit) error {
	p, err := v.console.provider(v.ctx)
	if err != nil {
		return err
	}
	address, err := url.Parse(p.SignOut)
	if err != nil || p.SignOut == "" {
		return offerSignIn(v, http.StatusOK, "",
			"Your identity provider has no page for signing out. Close the browser instead.")
	}
	query := address.Query()
	query.Set("client_id", p.config.ClientID)
	query.Set("post_logout_redirect_uri", v.console.URL+"/signin")
	// Cognito has a name of its own for that.
	query.Set("logout_uri", v.console.URL+"/signin")
	address.RawQuery = query.Encode()
	return v.redirect(address.String(), "")
}
