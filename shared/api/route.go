package api

import (
	"context"
	"encoding/json"

	"github.com/danielgtaylor/huma/v2"
)

// Endpoint is all of a route but its types and its work.
type Endpoint struct {
	// Name is the operation's id in the OpenAPI document.
	Name, Method, Path, Summary string
	// Role may make the call, and so may OrRole, if that is set.
	Role, OrRole Role
	// MaxBytes caps the request. Default: 1 MB.
	MaxBytes int64

	// ownTokens is set for a route that exists only with Options.IssuesTokens.
	ownTokens bool
	// fileType is the content type of a route that answers with a file, and not with JSON.
	fileType string
}

// Route is one call of the API. In is a struct whose fields are tagged path or query, or are named Body.
// Out is the answer.
type Route[In, Out any] struct{ Endpoint }

// Transport sends a request to the API, and decodes the JSON of its answer. The package client has one.
type Transport interface {
	Send(ctx context.Context, method, address string, body []byte, answer any) error
}

// Call makes the call.
func (r Route[In, Out]) Call(ctx context.Context, via Transport, in In) (out Out, err error) {
	err = r.send(ctx, via, in, &out)
	return out, err
}

// CallRaw makes the call, and returns the answer's JSON exactly as it came.
func (r Route[In, Out]) CallRaw(ctx context.Context, via Transport, in In) (raw json.RawMessage, err error) {
	err = r.send(ctx, via, in, &raw)
	return raw, err
}

// Do makes the call, for a caller that needs no answer.
func (r Route[In, Out]) Do(ctx context.Context, via Transport, in In) error {
	_, err := r.Call(ctx, via, in)
	return err
}

func (r Route[In, Out]) send(ctx context.Context, via Transport, in In, answer any) error {
	address, body, err := encodeRequest(r.Path, in)
	if err != nil {
		return err
	}
	return via.Send(ctx, r.Method, address, body, answer)
}

// call is what a route's work is given besides its input.
type call struct {
	*Options
	caller Caller
}

// servedRoute is a route as the handler needs it, whatever its types.
type servedRoute struct {
	Endpoint
	register func(huma.API, *Options)
}

// allRoutes is filled as the routes' variables are initialised.
var allRoutes []servedRoute

// reply tells the router that its Body is the JSON of the answer.
type reply[T any] struct{ Body T }

// define makes a route that answers with JSON, and has the handler serve it.
func define[In, Out any](endpoint Endpoint, work func(context.Context, call, In) (Out, error)) Route[In, Out] {
	addRoute(endpoint, func(ctx context.Context, c call, in In) (*reply[Out], error) {
		out, err := work(ctx, c, in)
		return &reply[Out]{out}, err
	})
	return Route[In, Out]{endpoint}
}

// addRoute adds a route to those that the handler serves. Reply is in a form that the router knows.
func addRoute[In, Reply any](endpoint Endpoint, work func(context.Context, call, In) (*Reply, error)) {
	register := func(router huma.API, options *Options) {
		huma.Register(router, endpoint.operation(), func(ctx context.Context, in *In) (*Reply, error) {
			c := call{options, callerOf(ctx)}
			seeing, err := c.withSight(ctx, endpoint)
			if err != nil {
				return nil, problemOf(ctx, err)
			}
			answer, err := work(seeing, c, *in)
			if err != nil {
				return nil, problemOf(ctx, err)
			}
			return answer, nil
		})
	}
	allRoutes = append(allRoutes, servedRoute{endpoint, register})
}
