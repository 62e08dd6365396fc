package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/jobs"
)

var GetGrid = define(Endpoint{
	Name: "grid", Method: http.MethodGet, Path: "/api/grid", Role: Viewer,
	Summary: "A page of groups by cycles",
}, func(ctx context.Context, c call, in queries.GridFilter) (queries.Grid, error) {
	return c.Engine.Queries.Grid(ctx, in)
})

var GetTimeline = define(Endpoint{
	Name: "timeline", Method: http.MethodGet, Path: runPath + "/timeline", Role: Viewer,
	Summary: "Every attempt of a run",
}, func(ctx context.Context, c call, in RunPath) ([]queries.Track, error) {
	return c.Engine.Queries.Timeline(ctx, in.run())
})

// ExcerptQuery selects part of an attempt's log.
type ExcerptQuery struct {
	StepPath
	Attempt int   `query:"attempt" minimum:"0" doc:"Default: the latest."`
	Offset  int64 `query:"offset" default:"-1" minimum:"-1" doc:"Default: near the end."`
}

var GetLogExcerpt = define(Endpoint{
	Name: "log-excerpt", Method: http.MethodGet, Path: stepPath + "/log/excerpt", Role: RowReader,
	Summary: "64 KB of an attempt's log",
}, func(ctx context.Context, c call, in ExcerptQuery) (logs.Excerpt, error) {
	return c.Engine.Logs.Excerpt(ctx, in.step(), logs.Page{Attempt: in.Attempt, Offset: in.Offset})
})

var SearchLogs = define(Endpoint{
	Name: "search-logs", Method: http.MethodGet, Path: "/api/search/logs", Role: RowReader,
	Summary: "Find text in the logs of up to 50 attempts",
}, func(ctx context.Context, c call, in queries.ResultFilter) (queries.LogHits, error) {
	return c.Engine.Queries.SearchLogs(ctx, in)
})

var SearchLedgers = define(Endpoint{
	Name: "search-ledgers", Method: http.MethodGet, Path: "/api/search/ledgers", Role: Viewer,
	Summary: "Find entries in the ledgers of up to 50 runs",
}, func(ctx context.Context, c call, in queries.LedgerFilter) (queries.LedgerHits, error) {
	return c.Engine.Queries.SearchLedgers(ctx, in)
})

// Excerpt is the input that selects part of a step's log: its end, if the offset is -1.
func Excerpt(id jobs.StepID, page logs.Page) ExcerptQuery {
	return ExcerptQuery{StepPath: Step(id), Attempt: page.Attempt, Offset: page.Offset}
}
