// Package client carries calls to Weir's API, over HTTP or in-process. It knows no route: a caller writes
// api.GetRun.Call(ctx, client, api.Run(id)).
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/api"
)

// Client is safe for concurrent use.
type Client struct {
	url   string
	token func(context.Context) (string, error)
	do    func(*http.Request) (*http.Response, error)
}

// Remote calls a deployed stack or a weir serve. token may be nil, for a client that only asks where to sign in.
func Remote(url string, token func(context.Context) (string, error)) *Client {
	return &Client{url: strings.TrimRight(url, "/"), token: token, do: (&http.Client{Timeout: 10 * time.Minute}).Do}
}

// InProcess calls a handler that knows its caller already.
func InProcess(handler http.Handler) *Client { return InProcessAs(handler, "") }

// InProcessAs calls a handler with a bearer token.
func InProcessAs(handler http.Handler, token string) *Client {
	return &Client{
		token: func(context.Context) (string, error) { return token, nil },
		do: func(request *http.Request) (*http.Response, error) {
			recorder := httptest.NewRecorder()
			handler.ServeHTTP(recorder, request)
			return recorder.Result(), nil
		},
	}
}

// Problem is an error that the API answered with.
type Problem struct {
	Status int
	Detail string
	// Next holds the actions that Detail names.
	Next []advice.Action
}

func (p *Problem) Error() string { return p.Detail }

// Actions implements advice.Adviser.
func (p *Problem) Actions() []advice.Action { return p.Next }

// Refuse makes a Problem, for a front end that refuses by itself as the API would.
func Refuse(status int, format string, args ...any) error {
	return &Problem{Status: status, Detail: fmt.Sprintf(format, args...)}
}

// StatusOf gives the status of a Problem. For any other error, and for none, it is 500.
func StatusOf(err error) int {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Status
	}
	return http.StatusInternalServerError
}

// tries bounds the repeats of a call that was throttled, or that only reads and met a fault on the way.
const tries = 5

// Send implements api.Transport. Any answer but 200 is a *Problem.
func (c *Client) Send(ctx context.Context, method, address string, body []byte, into any) error {
	for try := 1; ; try++ {
		status, answer, err := c.sendOnce(ctx, method, address, body)
		transient := status == http.StatusTooManyRequests || method == http.MethodGet && status >= http.StatusBadGateway
		switch {
		case err != nil:
			return err
		case transient && try < tries:
			time.Sleep(100 * time.Millisecond << try)
		case status != http.StatusOK:
			return problemOf(status, answer)
		default:
			if err := json.Unmarshal(answer, into); err != nil {
				return fmt.Errorf("%s did not answer as Weir does: %w", c.url, err)
			}
			return nil
		}
	}
}

func (c *Client) sendOnce(ctx context.Context, method, address string, body []byte) (int, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.url+address, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if c.token != nil {
		token, err := c.token(ctx)
		if err != nil {
			return 0, nil, err
		}
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := c.do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	return response.StatusCode, answer, err
}

func problemOf(status int, answer []byte) *Problem {
	var model api.Problem
	// A gateway's own refusals have another form.
	if json.Unmarshal(answer, &model) != nil || model.Detail == "" {
		model.Detail = fmt.Sprintf("the server answered %d %s", status, http.StatusText(status))
	}
	for _, detail := range model.Errors {
		model.Detail += fmt.Sprintf("; %s: %s", strings.TrimPrefix(detail.Location, "body."), detail.Message)
	}
	if status == http.StatusUnauthorized {
		model.Detail += ". Sign in with weir login, or set WEIR_TOKEN"
	}
	return &Problem{Status: status, Detail: model.Detail, Next: model.Next}
}
