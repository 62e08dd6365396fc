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

func workerPath(host, id string) string {
	return "/api/workers/" + url.PathEscape(host) + "/" + url.PathEscape(id)
}

// Workers lists those that have not signed off.
func (c *Client) Workers(ctx context.Context) ([]engine.Worker, error) {
	return get[[]engine.Worker](ctx, c, "/api/workers")
}

// TakeWork says that a worker is alive and, if it has room, claims a step. It returns nil if none is ready.
func (c *Client) TakeWork(ctx context.Context, host, id string, room bool) (*jobs.Assignment, error) {
	return call[*jobs.Assignment](ctx, c, http.MethodPost, fmt.Sprint(workerPath(host, id), "/take?room=", room), nil)
}

// Dispatch sends a step's heartbeat, output or result.
func (c *Client) Dispatch(ctx context.Context, host, id string, dispatch engine.Dispatch) (jobs.Halt, error) {
	receipt, err := call[api.Receipt](ctx, c, http.MethodPost, workerPath(host, id)+"/dispatch", dispatch)
	return receipt.Halt, err
}

// SignOff says that a worker has drained.
func (c *Client) SignOff(ctx context.Context, host, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, workerPath(host, id), nil)
	return err
}
