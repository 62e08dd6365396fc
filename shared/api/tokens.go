package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/auth"
)

// TokenRequest asks for a bearer token.
type TokenRequest struct {
	Name   string   `json:"name" minLength:"1" maxLength:"200" pattern:"^\\S(.*\\S)?$"`
	Role   Role     `json:"role" enum:"viewer,operator,auditor,admin,worker"`
	Groups []string `json:"groups,omitempty" maxItems:"100" doc:"Groups that an audit's approvers may name."`
}

// Token is a new bearer token.
type Token struct {
	TokenRequest
	Token string `json:"token"`
}

var CreateToken = define(Endpoint{
	Name: "create-token", Method: http.MethodPost, Path: "/api/tokens", Role: Admin,
	Summary: "Create a bearer token", ownTokens: true,
}, func(ctx context.Context, c call, in Request[TokenRequest]) (Token, error) {
	token, err := c.Engine.Auth.CreateToken(ctx, c.caller.Actor, in.Body.Name, string(in.Body.Role), in.Body.Groups)
	return Token{TokenRequest: in.Body, Token: token}, err
})

var ListTokens = define(Endpoint{
	Name: "list-tokens", Method: http.MethodGet, Path: "/api/tokens", Role: Admin,
	Summary: "Who holds tokens", ownTokens: true,
}, func(ctx context.Context, c call, _ None) ([]auth.Credential, error) {
	return c.Engine.Auth.Credentials(ctx)
})

// TokenHolder names whose tokens are meant.
type TokenHolder struct {
	Name string `path:"name"`
}

var RevokeTokens = define(Endpoint{
	Name: "revoke-tokens", Method: http.MethodDelete, Path: "/api/tokens/{name}", Role: Admin,
	Summary: "Revoke a name's tokens", ownTokens: true,
}, func(ctx context.Context, c call, in TokenHolder) (None, error) {
	return None{}, c.Engine.Auth.RevokeTokens(ctx, c.caller.Actor, in.Name)
})
