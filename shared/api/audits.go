package api

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/evidence"
)

var GetGate = define(Endpoint{
	Name: "gate", Method: http.MethodGet, Path: stepPath + "/gate", Role: Viewer,
	Summary: "A gate that waits, and whether the caller may approve",
}, func(ctx context.Context, c call, in StepPath) (gates.Gate, error) {
	return c.Engine.Gates.Gate(ctx, c.caller.requester(), in.step())
})

// TrendsQuery selects a page of an audit attempt's indicators.
type TrendsQuery struct {
	AttemptPath
	Offset int `query:"offset" minimum:"0"`
	Limit  int `query:"limit" default:"50" minimum:"1" maximum:"500"`
}

var GetTrends = define(Endpoint{
	Name: "trends", Method: http.MethodGet, Path: stepPath + "/trends", Role: Viewer,
	Summary: "An audit's indicators over the cycles",
}, func(ctx context.Context, c call, in TrendsQuery) (queries.TrendPage, error) {
	return c.Engine.Queries.Trends(ctx, in.step(), in.Attempt, in.Offset, in.Limit)
})

var GetChanges = define(Endpoint{
	Name: "changes", Method: http.MethodGet, Path: stepPath + "/changes", Role: Viewer,
	Summary: "How an audit's evidence differs from the attempt before",
}, getChanges)

// AuditHistoryQuery says how far back the history of audits goes.
type AuditHistoryQuery struct {
	Cycle string `query:"cycle" maxLength:"200" doc:"The last cycle. Default: each group's latest."`
	Limit int    `query:"limit" default:"7" minimum:"1" maximum:"60" doc:"Cycles of each group."`
}

var ListAuditHistory = define(Endpoint{
	Name: "audit-history", Method: http.MethodGet, Path: "/api/audits/history", Role: Viewer,
	Summary: "The audits of each group's latest runs",
}, func(ctx context.Context, c call, in AuditHistoryQuery) ([]queries.RunStatus, error) {
	return c.Engine.Queries.AuditHistory(ctx, in.Cycle, in.Limit)
})

func getChanges(ctx context.Context, c call, in AttemptPath) (changes evidence.Changes, err error) {
	after, err := c.Engine.Gates.Evidence(ctx, in.step(), in.Attempt)
	if err != nil {
		return changes, err
	}
	attempts, err := c.Engine.Queries.Attempts(ctx, in.step())
	earlier := 0
	for _, attempt := range attempts {
		if attempt.Number < after.Attempt && attempt.Evidence != "" {
			earlier = attempt.Number
		}
	}
	if err != nil || earlier == 0 {
		return changes, err
	}
	before, err := c.Engine.Gates.Evidence(ctx, in.step(), earlier)
	return evidence.Compare(before, after), err
}
