package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
)

const stepPath = runPath + "/steps/{step}"

// StepPath holds the parameters of stepPath.
type StepPath struct {
	RunPath
	Step string `path:"step" maxLength:"200"`
}

func (p StepPath) step() jobs.StepID { return p.run().Step(p.Step) }

func (s *server) routeSteps() {
	route(s, call{name: "evidence", method: http.MethodGet, path: stepPath + "/evidence", summary: "What an audit found", role: Viewer},
		func(ctx context.Context, _ engine.Actor, in *AttemptPath) (engine.Evidence, error) {
			return s.Engine.Evidence(ctx, in.step(), in.Attempt)
		})
	route(s, call{name: "attempts", method: http.MethodGet, path: stepPath + "/attempts", summary: "Every attempt of a step", role: Viewer},
		func(ctx context.Context, _ engine.Actor, in *StepPath) ([]engine.Attempt, error) {
			return s.Engine.Attempts(ctx, in.step())
		})

	type page struct {
		StepPath
		Attempt int   `query:"attempt" minimum:"0" doc:"Default: the latest."`
		Offset  int64 `query:"offset" minimum:"0" doc:"The value of next in the page before."`
		Rows    int   `query:"rows" minimum:"0" doc:"The most rejected rows to return. Default: 512 KB of them."`
	}
	route(s, call{name: "log", method: http.MethodGet, path: stepPath + "/log", summary: "A page of an attempt's log", role: Viewer},
		func(ctx context.Context, _ engine.Actor, in *page) (engine.LogPage, error) {
			return s.Engine.Log(ctx, in.step(), engine.Page{Attempt: in.Attempt, Offset: in.Offset})
		})
	route(s, call{name: "rejects", method: http.MethodGet, path: stepPath + "/rejects", summary: "A page of an attempt's rejected rows", role: Viewer},
		func(ctx context.Context, _ engine.Actor, in *page) (engine.RejectsPage, error) {
			return s.Engine.Rejects(ctx, in.step(), engine.Page{Attempt: in.Attempt, Offset: in.Offset, Rows: in.Rows})
		})

	route(s, call{name: "query-gate", method: http.MethodPost, path: stepPath + "/query", summary: "Read the tables as an audit would leave them", role: Auditor, or: Operator},
		s.queryGate)

	type decision struct {
		StepPath
		Body engine.DecisionRequest
	}
	route(s, call{name: "decide", method: http.MethodPost, path: stepPath + "/decision", summary: "Approve, reject or send back", role: Auditor},
		func(ctx context.Context, _ engine.Actor, in *decision) (engine.Decided, error) {
			return s.Engine.Decide(ctx, callerOf(ctx).requester(), in.step(), in.Body)
		})
}

// GateQuery is one statement that only reads, on the connection of an audit.
type GateQuery struct {
	SQL string `json:"sql"`
}

type gateQueryCall struct {
	StepPath
	Body GateQuery
}

func (s *server) queryGate(ctx context.Context, _ engine.Actor, in *gateQueryCall) (result QueryResult, err error) {
	job, err := s.Engine.GateJob(ctx, in.step())
	if err != nil {
		return result, err
	}
	err = s.Runner.ReadAtGate(ctx, job, in.Body.SQL, func(reader warehouse.Reader, sql string) (err error) {
		result, err = s.collect(ctx, reader, sql, 0)
		return err
	})
	if err != nil {
		return QueryResult{}, refusalFor(engine.Conflict, err)
	}
	return result, nil
}
