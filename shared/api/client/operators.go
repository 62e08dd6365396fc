package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

// Grid returns a page of groups by cycles.
func (c *Client) Grid(ctx context.Context, filter engine.GridFilter) (engine.Grid, error) {
	return get[engine.Grid](ctx, c, "/api/grid?"+url.Values{
		"q": {filter.Text}, "frequency": {filter.Frequency}, "with": {filter.With}, "until": {filter.Until},
		"offset": {fmt.Sprint(filter.Offset)}, "groups": {fmt.Sprint(filter.Groups)}, "cycles": {fmt.Sprint(filter.Cycles)},
	}.Encode())
}

// Group describes a group.
func (c *Client) Group(ctx context.Context, group string) (engine.GroupStatus, error) {
	return get[engine.GroupStatus](ctx, c, groupPath(group))
}

// PreviewStart tells what Start would do.
func (c *Client) PreviewStart(ctx context.Context, request engine.StartRequest) (engine.StartPlan, error) {
	return call[engine.StartPlan](ctx, c, http.MethodPost, "/api/runs/preview", request)
}

// Backfill has the server run a range of cycles.
func (c *Client) Backfill(ctx context.Context, group string, request engine.BackfillRequest) (engine.BackfillPlan, error) {
	return call[engine.BackfillPlan](ctx, c, http.MethodPost, groupPath(group)+"/backfill", request)
}

// AdvanceBackfill starts a backfill's next runs, if it has room, and tells how far it has come.
func (c *Client) AdvanceBackfill(ctx context.Context, group, cycleRange string) (engine.BackfillProgress, error) {
	return call[engine.BackfillProgress](ctx, c, http.MethodPost, groupPath(group)+"/backfill/advance?range="+url.QueryEscape(cycleRange), nil)
}

// SkipRange skips the unfinished cycles of a range.
func (c *Client) SkipRange(ctx context.Context, group string, request engine.SkipRangeRequest) (engine.SkippedRange, error) {
	return call[engine.SkippedRange](ctx, c, http.MethodPost, groupPath(group)+"/skip", request)
}

// StopBackfill starts no more runs of a group's backfill.
func (c *Client) StopBackfill(ctx context.Context, group string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, groupPath(group)+"/backfill", nil)
	return err
}

// Timeline lists every attempt of a run.
func (c *Client) Timeline(ctx context.Context, id jobs.RunID) ([]engine.Track, error) {
	return get[[]engine.Track](ctx, c, pathOf(id.Step(""))+"/timeline")
}

// Excerpt returns part of a log: its end, if the offset is -1.
func (c *Client) Excerpt(ctx context.Context, id jobs.StepID, page engine.Page) (engine.Excerpt, error) {
	return get[engine.Excerpt](ctx, c, pathOf(id)+"/log/excerpt"+pageOf(page))
}

// SearchLogs returns a page of the attempts whose logs have the filter's text.
func (c *Client) SearchLogs(ctx context.Context, filter engine.ResultFilter) (engine.LogHits, error) {
	return get[engine.LogHits](ctx, c, "/api/search/logs?"+resultQuery(filter))
}

// SearchLedgers returns a page of entries of the runs' ledgers.
func (c *Client) SearchLedgers(ctx context.Context, filter engine.LedgerFilter) (engine.LedgerHits, error) {
	return get[engine.LedgerHits](ctx, c, "/api/search/ledgers?"+url.Values{"group": {filter.Group}, "q": {filter.Text}, "after": {filter.After}}.Encode())
}

// Matches returns a page of the rows that a match step wrote.
func (c *Client) Matches(ctx context.Context, id jobs.StepID, offset, limit int) (api.Matches, error) {
	return get[api.Matches](ctx, c, fmt.Sprintf("%s/matches?offset=%d&limit=%d", pathOf(id), offset, limit))
}
