package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine/exceptions"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/starts"
)

// RunsQuery selects runs.
type RunsQuery struct {
	Group  string `query:"group" doc:"List this group's latest cycles."`
	Before string `query:"before" maxLength:"200" doc:"With group: go on from the run of this cycle."`
	Limit  int    `query:"limit" default:"20" minimum:"1" maximum:"500"`
}

var ListRuns = define(Endpoint{
	Name: "list-runs", Method: http.MethodGet, Path: "/api/runs", Role: Viewer,
	Summary: "The runs created last",
}, func(ctx context.Context, c call, in RunsQuery) ([]queries.RunStatus, error) {
	return c.Engine.Queries.Runs(ctx, queries.RunFilter{Group: in.Group, Before: in.Before, Limit: in.Limit})
})

var StartRun = define(Endpoint{
	Name: "start-run", Method: http.MethodPost, Path: "/api/runs", Role: Operator,
	Summary: "Create a run, or continue it and retry its failed steps",
}, func(ctx context.Context, c call, in Request[starts.StartRequest]) (starts.Started, error) {
	return c.Engine.Starts.Start(ctx, c.caller.Actor, in.Body)
})

var PreviewStart = define(Endpoint{
	Name: "preview-start", Method: http.MethodPost, Path: "/api/runs/preview", Role: Operator,
	Summary: "What starting a run would do",
}, func(ctx context.Context, c call, in Request[starts.StartRequest]) (starts.StartPlan, error) {
	in.Body.Previewed = ""
	return c.Engine.Starts.PreviewStart(ctx, c.caller.Actor, in.Body)
})

var GetRun = define(Endpoint{
	Name: "run-status", Method: http.MethodGet, Path: runPath, Role: Viewer,
	Summary: "A run and its steps",
}, func(ctx context.Context, c call, in RunPath) (queries.RunStatus, error) {
	return c.Engine.Queries.Status(ctx, in.run())
})

var GetRunLedger = define(Endpoint{
	Name: "run-ledger", Method: http.MethodGet, Path: runPath + "/ledger", Role: Viewer,
	Summary: "Every change to a run",
}, func(ctx context.Context, c call, in RunPath) ([]ledger.Entry, error) {
	return c.Engine.Queries.Ledger(ctx, in.run())
})

var GetCertificate = define(Endpoint{
	Name: "certificate", Method: http.MethodGet, Path: runPath + "/certificate", Role: Viewer,
	Summary: "A run's signed record",
}, getCertificate)

var ListExceptions = define(Endpoint{
	Name: "exceptions", Method: http.MethodGet, Path: runPath + "/exceptions", Role: Viewer,
	Summary: "What a reader should not miss, in a run and in all that it needed",
}, func(ctx context.Context, c call, in RunPath) ([]exceptions.Exception, error) {
	return c.Engine.Certificates.Exceptions(ctx, in.run())
})

// CycleQuery names a cycle of every group.
type CycleQuery struct {
	Cycle string `query:"cycle" doc:"Default: each group's latest run, and its unfinished ones."`
}

var ListAudits = define(Endpoint{
	Name: "audits", Method: http.MethodGet, Path: "/api/audits", Role: Viewer,
	Summary: "The runs of the audit tree, with their audits",
}, func(ctx context.Context, c call, in CycleQuery) ([]queries.RunStatus, error) {
	return c.Engine.Queries.Audits(ctx, in.Cycle)
})

var ListResults = define(Endpoint{
	Name: "results", Method: http.MethodGet, Path: "/api/results", Role: Viewer,
	Summary: "A page of the result log",
}, func(ctx context.Context, c call, in queries.ResultFilter) (queries.ResultPage, error) {
	return c.Engine.Queries.Results(ctx, in)
})

var ListGates = define(Endpoint{
	Name: "approvals", Method: http.MethodGet, Path: "/api/approvals", Role: Viewer,
	Summary: "The gates that wait",
}, func(ctx context.Context, c call, _ None) ([]gates.Gate, error) {
	return c.Engine.Gates.Waiting(ctx, c.caller.requester())
})
