package client

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
)

// pathOf gives a run's path if id has no step name.
func pathOf(id jobs.StepID) string {
	path := "/api/runs/" + url.PathEscape(id.Group) + "/" + url.PathEscape(id.Cycle)
	if id.Name != "" {
		path += "/steps/" + url.PathEscape(id.Name)
	}
	return path
}

func pageOf(page engine.Page) string {
	return fmt.Sprintf("?attempt=%d&offset=%d&rows=%d", page.Attempt, page.Offset, page.Rows)
}

func get[Out any](ctx context.Context, c *Client, path string) (Out, error) {
	return call[Out](ctx, c, http.MethodGet, path, nil)
}

// Login asks where to sign in.
func (c *Client) Login(ctx context.Context) (api.Login, error) {
	return get[api.Login](ctx, c, "/api/login")
}

// Caller asks who the API takes the caller to be.
func (c *Client) Caller(ctx context.Context) (api.Caller, error) {
	return get[api.Caller](ctx, c, "/api/caller")
}

// Apply makes files the newest version.
func (c *Client) Apply(ctx context.Context, request engine.ApplyRequest) (engine.Applied, error) {
	return call[engine.Applied](ctx, c, http.MethodPost, "/api/versions", request)
}

// Start creates or continues a run.
func (c *Client) Start(ctx context.Context, request engine.StartRequest) (engine.Started, error) {
	return call[engine.Started](ctx, c, http.MethodPost, "/api/runs", request)
}

// Runs lists the runs created last, or a group's latest.
func (c *Client) Runs(ctx context.Context, filter engine.RunFilter) ([]engine.RunStatus, error) {
	return get[[]engine.RunStatus](ctx, c, fmt.Sprintf("/api/runs?limit=%d&group=%s&before=%s", filter.Limit, url.QueryEscape(filter.Group), url.QueryEscape(filter.Before)))
}

// Audits lists the runs of the audit tree.
func (c *Client) Audits(ctx context.Context, cycle string) ([]engine.RunStatus, error) {
	return get[[]engine.RunStatus](ctx, c, "/api/audits?cycle="+url.QueryEscape(cycle))
}

// Results returns a page of the result log.
func (c *Client) Results(ctx context.Context, filter engine.ResultFilter) (engine.ResultPage, error) {
	return get[engine.ResultPage](ctx, c, "/api/results?"+resultQuery(filter))
}

func resultQuery(filter engine.ResultFilter) string {
	query := url.Values{
		"group": {filter.Group}, "cycle": {filter.Cycle}, "step": {filter.Step}, "status": {string(filter.Status)},
		"limit": {fmt.Sprint(filter.Limit)}, "after": {filter.After}, "q": {filter.Text},
	}
	for name, at := range map[string]time.Time{"since": filter.Since, "until": filter.Until} {
		if !at.IsZero() {
			query.Set(name, at.Format(time.RFC3339Nano))
		}
	}
	return query.Encode()
}

// Certificate returns a run's signed record, exactly as it was signed.
func (c *Client) Certificate(ctx context.Context, id jobs.RunID) (json.RawMessage, error) {
	return get[json.RawMessage](ctx, c, pathOf(id.Step(""))+"/certificate")
}

// PublicKey returns the key that checks certificates.
func (c *Client) PublicKey(ctx context.Context) (proof.PublicKey, error) {
	return get[proof.PublicKey](ctx, c, "/api/key")
}

func groupPath(group string) string { return "/api/groups/" + url.PathEscape(group) }

// Schedule lists a group's fire times from a time on.
func (c *Client) Schedule(ctx context.Context, group, from string, count int) (api.Schedule, error) {
	return get[api.Schedule](ctx, c, fmt.Sprintf("%s/schedule?count=%d&from=%s", groupPath(group), count, url.QueryEscape(from)))
}

// Switch pauses or resumes a schedule. verb is one of those two words.
func (c *Client) Switch(ctx context.Context, group, verb, note string) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, groupPath(group)+"/"+verb, api.Switch{Note: note})
	return err
}

// Adopt makes a group the writer of rows that another published.
func (c *Client) Adopt(ctx context.Context, group string, request engine.AdoptRequest) (engine.Adopted, error) {
	return call[engine.Adopted](ctx, c, http.MethodPost, groupPath(group)+"/adopt", request)
}

// Status returns a run with its steps.
func (c *Client) Status(ctx context.Context, id jobs.RunID) (engine.RunStatus, error) {
	return get[engine.RunStatus](ctx, c, pathOf(id.Step("")))
}

// Gates lists those that wait.
func (c *Client) Gates(ctx context.Context) ([]engine.Gate, error) {
	return get[[]engine.Gate](ctx, c, "/api/approvals")
}

// Ledger returns a run's entries.
func (c *Client) Ledger(ctx context.Context, id jobs.RunID) ([]engine.Entry, error) {
	return get[[]engine.Entry](ctx, c, pathOf(id.Step(""))+"/ledger")
}

// ProjectLedger returns the entries that are of no run.
func (c *Client) ProjectLedger(ctx context.Context) ([]engine.Entry, error) {
	return get[[]engine.Entry](ctx, c, "/api/ledger")
}

// Attempts lists a step's attempts.
func (c *Client) Attempts(ctx context.Context, id jobs.StepID) ([]engine.Attempt, error) {
	return get[[]engine.Attempt](ctx, c, pathOf(id)+"/attempts")
}

// Evidence returns an audit attempt's evidence. Attempt zero is the latest.
func (c *Client) Evidence(ctx context.Context, id jobs.StepID, attempt int) (engine.Evidence, error) {
	return get[engine.Evidence](ctx, c, fmt.Sprint(pathOf(id), "/evidence?attempt=", attempt))
}

// Log returns a page of an attempt's log.
func (c *Client) Log(ctx context.Context, id jobs.StepID, page engine.Page) (engine.LogPage, error) {
	return get[engine.LogPage](ctx, c, pathOf(id)+"/log"+pageOf(page))
}

// Rejects returns a page of an attempt's rejected rows.
func (c *Client) Rejects(ctx context.Context, id jobs.StepID, page engine.Page) (engine.RejectsPage, error) {
	return get[engine.RejectsPage](ctx, c, pathOf(id)+"/rejects"+pageOf(page))
}

// Decide records a decision at a gate.
func (c *Client) Decide(ctx context.Context, id jobs.StepID, request engine.DecisionRequest) (engine.Decided, error) {
	return call[engine.Decided](ctx, c, http.MethodPost, pathOf(id)+"/decision", request)
}

// Operate reruns, stops, skips, rolls back or deletes a step or, with no step name, a run.
func (c *Client) Operate(ctx context.Context, choice engine.Choice, id jobs.StepID, request engine.OperationRequest) (engine.Operated, error) {
	return call[engine.Operated](ctx, c, http.MethodPost, pathOf(id)+"/"+string(choice), request)
}

// Query reads from a connection.
func (c *Client) Query(ctx context.Context, query api.Query) (api.QueryResult, error) {
	return call[api.QueryResult](ctx, c, http.MethodPost, "/api/query", query)
}

// QueryGate reads the tables as an audit would leave them.
func (c *Client) QueryGate(ctx context.Context, id jobs.StepID, sql string) (api.QueryResult, error) {
	return call[api.QueryResult](ctx, c, http.MethodPost, pathOf(id)+"/query", api.GateQuery{SQL: sql})
}

// CreateToken returns a new bearer token.
func (c *Client) CreateToken(ctx context.Context, request api.TokenRequest) (api.Token, error) {
	return call[api.Token](ctx, c, http.MethodPost, "/api/tokens", request)
}

// Tokens lists who holds tokens.
func (c *Client) Tokens(ctx context.Context) ([]engine.Credential, error) {
	return get[[]engine.Credential](ctx, c, "/api/tokens")
}

// RevokeTokens ends every token of a name.
func (c *Client) RevokeTokens(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, "/api/tokens/"+url.PathEscape(name), nil)
	return err
}
