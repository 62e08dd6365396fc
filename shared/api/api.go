// Package api is the one door to the engine: an http.Handler that identifies each caller and checks their role.
// The command line calls it in-process on the embedded runtime, and over HTTP otherwise.
//
// Each route is one variable, such as GetRun, that holds its address, its role, its types and its work. The handler,
// the OpenAPI document and every caller use that same variable. Start at route.go.
package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/infer"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Options hold what the handler serves.
type Options struct {
	Engine *engine.Engine
	Runner Runner
	// Identify is asked about every call but GET /api/login.
	Identify Identifier
	// Login, if set, tells weir login where to sign in.
	Login *Login
	// IssuesTokens adds the calls of weir token. Set it if Identify accepts those tokens.
	IssuesTokens bool
	// Project gives the definitions for calls that change nothing, such as a query. Default: the newest version.
	Project func(context.Context) (*spec.Project, error)
	// MaxAnswerBytes caps the result of a query. Default: 64 MB.
	MaxAnswerBytes int
}

// Runner reads from a project's connections.
type Runner interface {
	ReadAtGate(ctx context.Context, job jobs.Job, sql string,
		read func(reader warehouse.Reader, sql string) error) error
	Read(ctx context.Context, project *spec.Project, connection string, work func(warehouse.Reader) error) error
	Probe(ctx context.Context, project *spec.Project, connection string) error
	Infer(ctx context.Context, project *spec.Project, from loadspec.Source, rows int64) (infer.Inference, error)
	Sample(ctx context.Context, jobs []jobs.Job, rows, maxBytes int) []jobs.Sample
}

// New returns the handler.
func New(options Options) http.Handler {
	if options.Project == nil {
		options.Project = options.Engine.Definitions.Project
	}
	if options.MaxAnswerBytes == 0 {
		options.MaxAnswerBytes = 64 << 20
	}
	mux := http.NewServeMux()
	var served []servedRoute
	for _, route := range allRoutes {
		pattern := route.Method + " " + route.Path
		if route.ownTokens && !options.IssuesTokens {
			mux.Handle(pattern, notFound("this deployment accepts only its identity provider's tokens: use weir login"))
			continue
		}
		served = append(served, route)
		mux.Handle(pattern, lazyHandler(&options, route))
	}
	document := lazyHandler(&options, served...)
	for _, ending := range []string{".json", ".yaml", "-3.0.json", "-3.0.yaml"} {
		mux.Handle("GET "+documentPath+ending, document)
	}
	mux.Handle("/", notFound("there is no such call: /api/openapi.json lists them"))
	return identifying(&options, mux)
}

func notFound(detail string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { writeProblem(w, http.StatusNotFound, detail) }
}
