package client

import (
	"context"
	"fmt"
	"net/url"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/evidence"
	"github.com/weir-etl/weir/shared/jobs"
)

// Gate returns one that waits.
func (c *Client) Gate(ctx context.Context, id jobs.StepID) (engine.Gate, error) {
	return get[engine.Gate](ctx, c, pathOf(id)+"/gate")
}

// Trends returns a page of an audit attempt's indicators over the cycles.
func (c *Client) Trends(ctx context.Context, id jobs.StepID, attempt, offset, limit int) (engine.TrendPage, error) {
	return get[engine.TrendPage](ctx, c, fmt.Sprintf("%s/trends?attempt=%d&offset=%d&limit=%d", pathOf(id), attempt, offset, limit))
}

// Changes compares an audit attempt's evidence with the last before it.
func (c *Client) Changes(ctx context.Context, id jobs.StepID, attempt int) (evidence.Changes, error) {
	return get[evidence.Changes](ctx, c, fmt.Sprint(pathOf(id), "/changes?attempt=", attempt))
}

// AuditHistory lists the audits of each group's runs, back from a cycle.
func (c *Client) AuditHistory(ctx context.Context, cycle string, limit int) ([]engine.RunStatus, error) {
	return get[[]engine.RunStatus](ctx, c, fmt.Sprintf("/api/audits/history?limit=%d&cycle=%s", limit, url.QueryEscape(cycle)))
}
