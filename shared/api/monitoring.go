package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

var GetGrid = define(Endpoint{
	Name: "grid", Method: http.MethodGet, Path: "/api/grid", Role: Viewer,
	Summary: "A page of groups by cycles",
}, func(ctx context.Context, c call, in engine.GridFilter) (engine.Grid, error) {
	return c.Engine.Grid(ctx, in)
})

var GetTimeline = define(Endpoint{
	Name: "timeline", Method: http.MethodGet, Path: runPath + "/timeline", Role: Viewer,
	Summary: "Every attempt of a run",
}, func(ctx context.Context, c call, in RunPath) ([]engine.Track, error) {
	return c.Engine.Timeline(ctx, in.run())
})

// ExcerptQuery selects part of an attempt's log.
type ExcerptQuery struct {
	StepPath
	Attempt int   `query:"attempt" minimum:"0" doc:"Default: the latest."`
	Offset  int64 `query:"offset" default:"-1" minimum:"-1" doc:"Default: near the end."`
}

var GetLogExcerpt = define(Endpoint{
	Name: "log-excerpt", Method: http.MethodGet, Path: stepPath + "/log/excerpt", Role: Viewer,
	Summary: "64 KB of an attempt's log",
}, func(ctx context.Context, c call, in ExcerptQuery) (engine.Excerpt, error) {
	return c.Engine.Excerpt(ctx, in.step(), engine.Page{Attempt: in.Attempt, Offset: in.Offset})
})

var SearchLogs = define(Endpoint{
	Name: "search-logs", Method: http.MethodGet, Path: "/api/search/logs", Role: Viewer,
	Summary: "Find text in the logs of up to 50 attempts",
}, func(ctx context.Context, c call, in engine.ResultFilter) (engine.LogHits, error) {
	return c.Engine.SearchLogs(ctx, in)
})

var SearchLedgers = define(Endpoint{
	Name: "search-ledgers", Method: http.MethodGet, Path: "/api/search/ledgers", Role: Viewer,
	Summary: "Find entries in the ledgers of up to 50 runs",
}, func(ctx context.Context, c call, in engine.LedgerFilter) (engine.LedgerHits, error) {
	return c.Engine.SearchLedgers(ctx, in)
})

// Excerpt is the input that selects part of a step's log: its end, if the offset is -1.
func Excerpt(id jobs.StepID, page engine.Page) ExcerptQuery {
	return ExcerptQuery{StepPath: Step(id), Attempt: page.Attempt, Offset: page.Offset}
}
