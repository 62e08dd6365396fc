package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/refusal"
	"github.com/weir-etl/weir/shared/warehouse"
)

var GetEvidence = define(Endpoint{
	Name: "evidence", Method: http.MethodGet, Path: stepPath + "/evidence", Role: Viewer,
	Summary: "What an audit found",
}, func(ctx context.Context, c call, in AttemptPath) (gates.Evidence, error) {
	found, err := c.Engine.Gates.Evidence(ctx, in.step(), in.Attempt)
	if err != nil {
		return found, err
	}
	return c.withTablesBehind(ctx, in.step(), found)
})

var ListAttempts = define(Endpoint{
	Name: "attempts", Method: http.MethodGet, Path: stepPath + "/attempts", Role: Viewer,
	Summary: "Every attempt of a step",
}, func(ctx context.Context, c call, in StepPath) ([]state.Attempt, error) {
	return c.Engine.Queries.Attempts(ctx, in.step())
})

// OutputQuery selects a page of an attempt's log or rejected rows.
type OutputQuery struct {
	StepPath
	Attempt int   `query:"attempt" minimum:"0" doc:"Default: the latest."`
	Offset  int64 `query:"offset" minimum:"0" doc:"The value of next in the page before."`
	Rows    int   `query:"rows" minimum:"0" doc:"The most rejected rows to return. Default: 512 KB of them."`
}

var GetLog = define(Endpoint{
	Name: "log", Method: http.MethodGet, Path: stepPath + "/log", Role: RowReader,
	Summary: "A page of an attempt's log",
}, func(ctx context.Context, c call, in OutputQuery) (logs.LogPage, error) {
	return c.Engine.Logs.Log(ctx, in.step(), logs.Page{Attempt: in.Attempt, Offset: in.Offset})
})

var GetRejects = define(Endpoint{
	Name: "rejects", Method: http.MethodGet, Path: stepPath + "/rejects", Role: RowReader,
	Summary: "A page of an attempt's rejected rows",
}, func(ctx context.Context, c call, in OutputQuery) (logs.RejectsPage, error) {
	return c.Engine.Logs.Rejects(ctx, in.step(), logs.Page{Attempt: in.Attempt, Offset: in.Offset, Rows: in.Rows})
})

var QueryGate = define(Endpoint{
	Name: "query-gate", Method: http.MethodPost, Path: stepPath + "/query", Role: Auditor, OrRole: Operator,
	Summary: "Read the tables as an audit would leave them",
}, queryGate)

var Decide = define(Endpoint{
	Name: "decide", Method: http.MethodPost, Path: stepPath + "/decision", Role: Auditor,
	Summary: "Approve, reject or send back",
}, func(ctx context.Context, c call, in StepRequest[gates.DecisionRequest]) (gates.Decided, error) {
	return c.Engine.Gates.Decide(ctx, c.caller.requester(), in.step(), in.Body)
})

// GateQuery is one statement that only reads, on the connection of an audit.
type GateQuery struct {
	SQL string `json:"sql"`
}

func queryGate(ctx context.Context, c call, in StepRequest[GateQuery]) (result QueryResult, err error) {
	job, err := c.Engine.Queries.GateJob(ctx, in.step())
	if err != nil {
		return result, err
	}
	err = c.Runner.ReadAtGate(ctx, job, in.Body.SQL, func(reader warehouse.Reader, sql string) (err error) {
		result, err = c.collect(ctx, reader, sql, 0)
		return err
	})
	if err != nil {
		return QueryResult{}, refusalFor(refusal.Conflict, err)
	}
	return result, nil
}

// Output is the input that selects a page of a step's log or rejected rows.
func Output(id jobs.StepID, page logs.Page) OutputQuery {
	return OutputQuery{StepPath: Step(id), Attempt: page.Attempt, Offset: page.Offset, Rows: page.Rows}
}
