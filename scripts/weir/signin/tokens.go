// Package signin gets the tokens that prove to a server who is calling, and keeps the session of weir login.
package signin

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
)

// Tokens chooses how to prove who is calling: WEIR_TOKEN, a job's client credentials, or weir login's session.
func Tokens(address string) func(context.Context) (string, error) {
	if token := strings.TrimSpace(os.Getenv("WEIR_TOKEN")); token != "" {
		return func(context.Context) (string, error) { return token, nil }
	}
	if os.Getenv("WEIR_CLIENT_ID") == "" {
		return func(ctx context.Context) (string, error) { return signedInToken(ctx, address) }
	}
	return clientTokens(address)
}

// clientTokens gets a job's tokens by its client credentials. It renews one under the context of the call that needs
// it, since a worker outlives many.
func clientTokens(address string) func(context.Context) (string, error) {
	var mutex sync.Mutex
	var token *oauth2.Token
	return func(ctx context.Context) (string, error) {
		mutex.Lock()
		defer mutex.Unlock()
		if token.Valid() {
			return token.AccessToken, nil
		}
		config, err := provider(ctx, address)
		if err != nil {
			return "", err
		}
		token, err = (&clientcredentials.Config{
			ClientID: os.Getenv("WEIR_CLIENT_ID"), ClientSecret: os.Getenv("WEIR_CLIENT_SECRET"),
			TokenURL: config.Endpoint.TokenURL, Scopes: strings.Fields(os.Getenv("WEIR_SCOPE")),
		}).Token(ctx)
		if err != nil {
			return "", fmt.Errorf("the identity provider refused WEIR_CLIENT_ID and WEIR_CLIENT_SECRET: %w", err)
		}
		return token.AccessToken, nil
	}
}

// provider asks a server where its callers sign in.
func provider(ctx context.Context, address string) (*oauth2.Config, error) {
	login, err := api.GetLogin.Call(ctx, client.Remote(address, nil), api.None{})
	if err != nil {
		return nil, err
	}
	_, config, err := login.Discover(ctx, oidc.ScopeOfflineAccess)
	return config, err
}

// signIn is the session that weir login keeps for one server, in a file that only its owner can read.
type signIn struct {
	ClientID     string    `json:"client_id"`
	TokenURL     string    `json:"token_url"`
	IDToken      string    `json:"id_token"`
	Expiry       time.Time `json:"expiry"`
	RefreshToken string    `json:"refresh_token"`
}

func signInPath(address string) (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "weir", fmt.Sprintf("%x.json", sha256.Sum256([]byte(address)))), err
}

func (s *signIn) save(address string, token *oauth2.Token) error {
	s.IDToken, _ = token.Extra("id_token").(string)
	if s.IDToken == "" {
		return errors.New("the identity provider gave no ID token")
	}
	s.Expiry = token.Expiry
	s.RefreshToken = token.RefreshToken
	path, err := signInPath(address)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return os.WriteFile(path, encoded, 0o600)
}

func signedInToken(ctx context.Context, address string) (string, error) {
	path, err := signInPath(address)
	if err != nil {
		return "", err
	}
	encoded, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("you are not signed in: run weir login --url %s, or set WEIR_TOKEN", address)
	}
	var kept signIn
	if err == nil {
		err = json.Unmarshal(encoded, &kept)
	}
	if err != nil || kept.Expiry.IsZero() || time.Until(kept.Expiry) > time.Minute {
		return kept.IDToken, err
	}
	config := oauth2.Config{
		ClientID: kept.ClientID, Endpoint: oauth2.Endpoint{
			TokenURL: kept.TokenURL, AuthStyle: oauth2.AuthStyleInParams,
		},
	}
	token, err := config.TokenSource(ctx, &oauth2.Token{RefreshToken: kept.RefreshToken}).Token()
	if err != nil {
		return "", fmt.Errorf("your session has ended: run weir login --url %s (%w)", address, err)
	}
	err = kept.save(address, token)
	return kept.IDToken, err
}

// Forget removes the session that is kept for a server, if there is one.
func Forget(address string) error {
	path, err := signInPath(address)
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
