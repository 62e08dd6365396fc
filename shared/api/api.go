// Package api is the one door to the engine: an http.Handler that identifies each caller and checks their role.
// The command line calls it in-process on the embedded runtime, and over HTTP otherwise.
package api

import (
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/infer"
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
	ReadAtGate(ctx context.Context, job jobs.Job, sql string, read func(reader warehouse.Reader, sql string) error) error
	Read(ctx context.Context, project *spec.Project, connection string, work func(warehouse.Reader) error) error
	Probe(ctx context.Context, project *spec.Project, connection string) error
	Infer(ctx context.Context, project *spec.Project, from spec.Source, rows int64) (infer.Inference, error)
	Sample(ctx context.Context, jobs []jobs.Job, rows, maxBytes int) []jobs.Sample
}

type server struct {
	Options
	mux *http.ServeMux
	// operations has what registers each.
	operations []func(huma.API)
}

// New returns the handler.
func New(options Options) http.Handler {
	if options.Project == nil {
		options.Project = options.Engine.Project
	}
	if options.MaxAnswerBytes == 0 {
		options.MaxAnswerBytes = 64 << 20
	}
	mux := http.NewServeMux()
	s := &server{Options: options, mux: mux}
	s.routeRuns()
	s.routeSteps()
	s.routeOperations()
	s.routeGroups()
	s.routeWatching()
	s.routeMatches()
	s.routeWorkers()
	s.routeProject()
	s.routeDefinitions()
	s.routeCatalogue()
	s.routeSamples()
	s.routeConnections()
	s.routeFiles()
	s.routeAccess()
	s.routeSessions()
	s.routeAudits()
	s.routeDownloads()
	s.routeDocument()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		writeProblem(w, http.StatusNotFound, "there is no such call: /api/openapi.json lists them")
	})
	return s.identifying(mux)
}

// call describes one operation.
type call struct {
	name, method, path, summary string
	// role may make the call, and so may or, if that is set.
	role, or Role
	// maxBytes caps the request. Default: 1 MB.
	maxBytes int64
}

type reply[T any] struct{ Body T }

func (s *server) operation(c call) huma.Operation {
	operation := huma.Operation{
		OperationID: c.name, Method: c.method, Path: c.path, Summary: c.summary, MaxBodyBytes: c.maxBytes,
		Description: "Needs the role " + string(c.role) + ".", Middlewares: huma.Middlewares{s.requiring(c.role, c.or)},
	}
	if c.or != anyone {
		operation.Description = "Needs the role " + string(c.role) + " or " + string(c.or) + "."
	}
	if c.role == anyone {
		operation.Description, operation.Middlewares, operation.Security = "", nil, []map[string][]string{{}}
	}
	return operation
}

func route[In, Out any](s *server, c call, handle func(context.Context, engine.Actor, *In) (Out, error)) {
	register(s, s.operation(c), func(ctx context.Context, input *In) (*reply[Out], error) {
		output, err := handle(ctx, callerOf(ctx).Actor, input)
		if err != nil {
			return nil, problem(ctx, err)
		}
		return &reply[Out]{output}, nil
	})
}

var statusOf = map[engine.Ground]int{
	engine.Invalid:   http.StatusBadRequest,
	engine.NotFound:  http.StatusNotFound,
	engine.Forbidden: http.StatusForbidden,
	engine.Conflict:  http.StatusConflict,
}

func refusalFor(ground engine.Ground, err error) error {
	return &engine.Refusal{Ground: ground, Message: err.Error(), Next: advice.Of(err).Next}
}

func invalid(err error) error { return refusalFor(engine.Invalid, err) }

func problem(ctx context.Context, err error) error {
	if refusal, ok := errors.AsType[*engine.Refusal](err); ok {
		answer := newProblem(statusOf[refusal.Ground], refusal.Message)
		answer.Next = refusal.Next
		return answer
	}
	if problems, ok := errors.AsType[spec.Problems](err); ok {
		return huma.Error400BadRequest(problems.Error())
	}
	slog.ErrorContext(ctx, "fault", "error", err)
	return huma.Error500InternalServerError(err.Error())
}
