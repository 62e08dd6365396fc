package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

const runPath = "/api/runs/{group}/{cycle}"

// RunPath holds the parameters of runPath. The router fills only exported types that are embedded.
type RunPath struct {
	Group string `path:"group" maxLength:"200" pattern:"^[^/]+$"`
	Cycle string `path:"cycle" maxLength:"200" pattern:"^[^/]+$"`
}

func (p RunPath) run() jobs.RunID { return jobs.RunID{Group: p.Group, Cycle: p.Cycle} }

func (s *server) routeRuns() {
	type listing struct {
		Group  string `query:"group" doc:"List this group's latest cycles."`
		Before string `query:"before" maxLength:"200" doc:"With group: go on from the run of this cycle."`
		Limit  int    `query:"limit" default:"20" minimum:"1" maximum:"500"`
	}
	route(s, call{name: "list-runs", method: http.MethodGet, path: "/api/runs", summary: "The runs created last", role: Viewer},
		func(ctx context.Context, _ engine.Actor, in *listing) ([]engine.RunStatus, error) {
			return s.Engine.Runs(ctx, engine.RunFilter{Group: in.Group, Before: in.Before, Limit: in.Limit})
		})
	route(s, call{name: "start-run", method: http.MethodPost, path: "/api/runs", summary: "Create a run, or continue it and retry its failed steps", role: Operator},
		func(ctx context.Context, actor engine.Actor, in *struct{ Body engine.StartRequest }) (engine.Started, error) {
			return s.Engine.Start(ctx, actor, in.Body)
		})
	route(s, call{name: "preview-start", method: http.MethodPost, path: "/api/runs/preview", summary: "What starting a run would do", role: Operator},
		func(ctx context.Context, actor engine.Actor, in *struct{ Body engine.StartRequest }) (engine.StartPlan, error) {
			in.Body.Previewed = ""
			return s.Engine.PreviewStart(ctx, actor, in.Body)
		})
	route(s, call{name: "run-status", method: http.MethodGet, path: runPath, summary: "A run and its steps", role: Viewer},
		func(ctx context.Context, _ engine.Actor, in *RunPath) (engine.RunStatus, error) {
			return s.Engine.Status(ctx, in.run())
		})
	route(s, call{name: "run-ledger", method: http.MethodGet, path: runPath + "/ledger", summary: "Every change to a run", role: Viewer},
		func(ctx context.Context, _ engine.Actor, in *RunPath) ([]engine.Entry, error) {
			return s.Engine.Ledger(ctx, in.run())
		})
	route(s, call{name: "certificate", method: http.MethodGet, path: runPath + "/certificate", summary: "A run's signed record", role: Viewer},
		func(ctx context.Context, _ engine.Actor, in *RunPath) (engine.Certificate, error) {
			return s.Engine.Certificate(ctx, in.run())
		})
	type ofCycle struct {
		Cycle string `query:"cycle" doc:"Default: each group's latest run, and its unfinished ones."`
	}
	route(s, call{name: "audits", method: http.MethodGet, path: "/api/audits", summary: "The runs of the audit tree, with their audits", role: Viewer},
		func(ctx context.Context, _ engine.Actor, in *ofCycle) ([]engine.RunStatus, error) {
			return s.Engine.Audits(ctx, in.Cycle)
		})
	route(s, call{name: "results", method: http.MethodGet, path: "/api/results", summary: "A page of the result log", role: Viewer},
		func(ctx context.Context, _ engine.Actor, in *engine.ResultFilter) (engine.ResultPage, error) {
			return s.Engine.Results(ctx, *in)
		})
	route(s, call{name: "approvals", method: http.MethodGet, path: "/api/approvals", summary: "The gates that wait", role: Viewer},
		func(ctx context.Context, _ engine.Actor, _ *struct{}) ([]engine.Gate, error) {
			return s.Engine.Gates(ctx, callerOf(ctx).requester())
		})
}
