package client

import (
	"context"
	"net/http"

	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

// Sample tries a group's loads on their first rows, and publishes nothing.
func (c *Client) Sample(ctx context.Context, request engine.SampleRequest) ([]jobs.Sample, error) {
	return call[[]jobs.Sample](ctx, c, http.MethodPost, "/api/samples", request)
}
