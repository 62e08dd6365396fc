package api_test

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/auth"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/jobs"
)

// Who may make a call. These repeat the routes' own roles on purpose, so that a change to one has to be meant.
var (
	lookers    = []api.Role{api.Viewer, api.Operator, api.Auditor, api.Admin}
	operators  = []api.Role{api.Operator, api.Admin}
	auditors   = []api.Role{api.Auditor, api.Admin}
	colleagues = []api.Role{api.Operator, api.Auditor, api.Admin}
	workers    = []api.Role{api.Worker, api.Admin}
	admins     = []api.Role{api.Admin}
)

// example is a call that leaves the fixture's run as it is. It gets 200, unless status says otherwise.
type example struct {
	allowed     []api.Role
	query, body string
	status      int
}

const (
	dryRun   = `{"dry_run": true, "note": "why"}`
	start    = `{"group": "daily", "cycle": "2026-11-30"}`
	cycles   = `{"from": "2026-11-01", "to": "2026-11-02", "dry_run": true`
	noEdits  = `{"base": "VERSION", "edits": []`
	noFiles  = `{"files": {}}`
	sendBack = `{"decision": "send_back", "to": "land", "evidence": "EVIDENCE", "dry_run": true}`
)

var examples = map[string]example{
	"login": {allowed: api.Roles}, "caller": {allowed: lookers},
	"open-session": {allowed: lookers}, "close-session": {allowed: lookers}, "create-link": {allowed: lookers},
	"create-token": {allowed: admins, body: `{"name": "someone", "role": "viewer"}`},
	"list-tokens":  {allowed: admins}, "revoke-tokens": {allowed: admins},

	"list-runs": {allowed: lookers}, "run-status": {allowed: lookers}, "run-ledger": {allowed: lookers},
	"certificate": {allowed: lookers}, "timeline": {allowed: lookers}, "results": {allowed: lookers},
	"grid": {allowed: lookers}, "search-logs": {allowed: colleagues}, "search-ledgers": {allowed: lookers},
	"exceptions": {allowed: lookers},
	"start-run":  {allowed: operators, body: start}, "preview-start": {allowed: operators, body: start},

	"attempts": {allowed: lookers}, "log": {allowed: colleagues}, "log-excerpt": {allowed: colleagues},
	"rejects": {allowed: colleagues}, "rejects-csv": {allowed: colleagues},
	"matches": {allowed: colleagues, status: http.StatusBadRequest},

	"audits": {allowed: lookers}, "audit-history": {allowed: lookers}, "approvals": {allowed: lookers},
	"gate": {allowed: lookers}, "evidence": {allowed: lookers}, "trends": {allowed: lookers},
	"changes": {allowed: lookers}, "report-xlsx": {allowed: lookers}, "report-html": {allowed: lookers},
	"query-gate": {allowed: colleagues, body: `{"sql": "select * from sales"}`},
	"decide":     {allowed: auditors, body: sendBack},
	"verify-slices": {
		allowed: colleagues, body: `{"slices": [{"run": "daily/2026-11-30", "step": "land", "rows": 0}]}`,
	},

	// The fixture's run waits at its gate.
	"seal":       {allowed: auditors, body: `{}`, status: http.StatusConflict},
	"reopen":     {allowed: auditors, body: `{"note": "why"}`, status: http.StatusConflict},
	"verify-run": {allowed: colleagues},

	"rerun-run": {allowed: operators, body: dryRun}, "rerun-step": {allowed: operators, body: dryRun},
	"stop-run": {allowed: operators, body: dryRun}, "stop-step": {allowed: operators, body: dryRun},
	"delete-run": {allowed: operators, body: dryRun}, "delete-step": {allowed: operators, body: dryRun},
	"rollback-run":  {allowed: operators, body: dryRun},
	"rollback-step": {allowed: operators, body: dryRun, status: http.StatusConflict},
	// A skip's own rules come after its route's, so these have no note and are refused for that.
	"skip-run":   {allowed: colleagues, body: `{}`, status: http.StatusBadRequest},
	"skip-step":  {allowed: colleagues, body: `{}`, status: http.StatusBadRequest},
	"skip-range": {allowed: colleagues, body: cycles + `, "note": ""}`, status: http.StatusBadRequest},

	"group": {allowed: lookers}, "schedule": {allowed: lookers},
	"cycles":   {allowed: lookers, query: "?from=2026-11-01&to=2026-11-02"},
	"backfill": {allowed: operators, body: cycles + "}"},
	"pause":    {allowed: operators, body: `{}`}, "resume": {allowed: operators, body: `{}`},
	"advance-backfill": {allowed: operators}, "stop-backfill": {allowed: operators},
	"adopt":  {allowed: admins, body: `{"dry_run": true}`},
	"sample": {allowed: operators, body: `{"group": "daily", "rows": 1}`},

	"trial-basis": {allowed: operators, body: `{"group": "daily"}`},

	"project-ledger": {allowed: lookers}, "key": {allowed: lookers}, "catalogue": {allowed: lookers},
	"lineage": {allowed: lookers, query: "?connection=dw&name=sales"},
	"query":   {allowed: operators, body: `{"connection": "dw", "sql": "select 1"}`},
	"tables":  {allowed: operators}, "table": {allowed: operators, query: "?name=weir_receipts"},

	"definitions": {allowed: auditors}, "versions": {allowed: auditors}, "difference": {allowed: auditors},
	"apply": {allowed: admins, body: noFiles, status: http.StatusBadRequest}, "pull": {allowed: admins, body: noFiles},
	"preview-edit": {allowed: admins, body: noEdits + "}"}, "save-edit": {allowed: admins, body: noEdits + "}"},
	"test-connection":  {allowed: admins, body: noEdits + `, "connection": "dw"}`},
	"checkout":         {allowed: admins, body: `{}`},
	"preview-schedule": {allowed: admins, body: `{"cron": "@daily"}`},
	"inspect-file":     {allowed: admins, body: `{"file": "in.csv"}`},

	"write-report": {allowed: auditors, body: `{"from": "2026-11-01", "to": "2026-11-30", "no_data": true}`},
	"report-cover": {allowed: auditors, status: http.StatusNotFound},
	"period-json":  {allowed: auditors, status: http.StatusNotFound},
	"period-html":  {allowed: auditors, status: http.StatusNotFound},
	"period-xlsx":  {allowed: auditors, status: http.StatusNotFound},

	"list-workers": {allowed: lookers}, "take-work": {allowed: workers}, "sign-off": {allowed: workers},
	"dispatch": {allowed: workers, body: `not JSON`, status: http.StatusBadRequest},
}

// filler puts the fixture's own names into an example.
func (f *fixture) filler() *strings.Replacer {
	newest, err := api.GetDefinitions.Call(f.Context(), f.admin, api.VersionQuery{})
	must(f.T, err)
	return strings.NewReplacer(
		"{group}", gate.Group, "{cycle}", gate.Cycle, "{step}", gate.Name, "{connection}", "dw", "{name}", "someone",
		"{report}", strings.Repeat("A", 26),
		"{host}", "etl1", "{id}", "1", "{version}", newest.Version, "VERSION", newest.Version, "EVIDENCE", f.evidence(),
	)
}

func TestEveryRouteAsEachRole(t *testing.T) {
	f := newFixture(t)
	f.serveWith(func(options *api.Options) { options.Login = &api.Login{Issuer: "issuer", ClientID: "client"} })
	fill := f.filler()
	tokens := map[api.Role]string{}
	for _, role := range api.Roles {
		tokens[role] = f.token("the "+string(role), role)
	}
	for _, endpoint := range api.Endpoints() {
		call, known := examples[endpoint.Name]
		if !known {
			t.Errorf("the route %s needs an example", endpoint.Name)
			continue
		}
		for _, role := range api.Roles {
			if endpoint.Name == api.RevokeTokens.Name {
				f.token("someone", api.Viewer)
			}
			answer := f.send(tokens[role], endpoint.Method, fill.Replace(endpoint.Path)+call.query,
				fill.Replace(call.body))
			want, words := cmp.Or(call.status, http.StatusOK), ""
			if !slices.Contains(call.allowed, role) {
				want, words = http.StatusForbidden, "this needs the role "+string(endpoint.Role)
			}
			if answer.Code != want || !strings.Contains(answer.Body.String(), words) {
				t.Errorf("%s as %s: got %d, want %d: %.300s", endpoint.Name, role, answer.Code, want, answer.Body)
			}
		}
	}
	if len(examples) != len(api.Endpoints()) {
		t.Errorf("there are %d examples of %d routes", len(examples), len(api.Endpoints()))
	}
}

func TestEveryRouteButLoginNeedsAKnownCaller(t *testing.T) {
	f := newFixture(t)
	fill := f.filler()
	revoked := f.token("gone", api.Admin)
	must(t, api.RevokeTokens.Do(t.Context(), f.admin, api.TokenHolder{Name: "gone"}))
	others := []api.Endpoint{
		{Method: http.MethodGet, Path: "/api/openapi.json"}, {Method: http.MethodPost, Path: "/api/login"},
	}
	for _, endpoint := range append(api.Endpoints(), others...) {
		for _, token := range []string{"", "made-up", auth.TokenPrefix + "x", auth.SessionPrefix + "x", revoked} {
			answer := f.send(token, endpoint.Method, fill.Replace(endpoint.Path), "{}")
			if endpoint.Name == api.GetLogin.Name {
				f.problem(answer, http.StatusNotFound, "no identity provider")
				continue
			}
			f.problem(answer, http.StatusUnauthorized, "the token is not valid")
			if answer.Header().Get("WWW-Authenticate") != "Bearer" ||
				answer.Header().Get("Cache-Control") != "no-store" {
				t.Errorf("%s has the headers %v", endpoint.Path, answer.Header())
			}
		}
	}
}

// documented gives the description of each operation in the OpenAPI document, by its method and path.
func (f *fixture) documented(token string) map[string]string {
	var document struct {
		Paths map[string]map[string]struct{ Description string }
	}
	must(f.T, json.Unmarshal(f.send(token, http.MethodGet, "/api/openapi.json", "").Body.Bytes(), &document))
	descriptions := map[string]string{}
	for path, methods := range document.Paths {
		for method, operation := range methods {
			descriptions[strings.ToUpper(method)+" "+path] = operation.Description
		}
	}
	return descriptions
}

func TestTheDocumentHasTheRoutesThatAreServed(t *testing.T) {
	f := newFixture(t)
	token := f.token("ada", api.Admin)
	all := f.documented(token)
	for _, endpoint := range api.Endpoints() {
		description, listed := all[endpoint.Method+" "+endpoint.Path]
		if !listed || !strings.Contains(description, string(endpoint.Role)) ||
			!strings.Contains(description, string(endpoint.OrRole)) {
			t.Errorf("%s is described as %q", endpoint.Name, description)
		}
	}
	f.serveWith(func(options *api.Options) { options.IssuesTokens = false })
	if left := f.documented(token); len(left) != len(all)-3 || left["POST /api/tokens"] != "" {
		t.Errorf("without its own tokens, the API has %d of %d routes", len(left), len(all))
	}
	f.problem(f.send(token, http.MethodPost, "/api/tokens", `{"name": "x", "role": "admin"}`), http.StatusNotFound,
		"identity provider")
	f.problem(f.send(token, http.MethodGet, "/api/nowhere", ""), http.StatusNotFound, "no such call")
}

func TestARouteWritesItsInputAsTheHandlerReadsIt(t *testing.T) {
	f := newFixture(t)
	const name = "a/b ?&%é"
	f.token(name, api.Viewer)
	must(t, api.RevokeTokens.Do(t.Context(), f.admin, api.TokenHolder{Name: name}))
	_, err := api.GetRun.Call(t.Context(), f.admin, api.Run(jobs.RunID{Group: "a ?#%", Cycle: "b"}))
	if err == nil || !strings.Contains(err.Error(), "there is no run a ?#%/b") {
		t.Errorf("got %v", err)
	}

	results := func(filter queries.ResultFilter) int {
		filter.Limit = 10
		page, err := api.ListResults.Call(t.Context(), f.admin, filter)
		must(t, err)
		return len(page.Results)
	}
	future := time.Now().Add(time.Hour).In(time.FixedZone("", 8*60*60))
	got := []int{
		results(queries.ResultFilter{}), results(queries.ResultFilter{Step: "land"}),
		results(queries.ResultFilter{Text: "a&step=land"}),
		results(queries.ResultFilter{Since: future}), results(queries.ResultFilter{Until: future}),
	}
	if !slices.Equal(got, []int{2, 1, 0, 0, 2}) {
		t.Errorf("the filters found %v results", got)
	}
	// Zero is sent as it is, and not left to become the default.
	_, err = api.ListRuns.Call(t.Context(), f.admin, api.RunsQuery{})
	if client.StatusOf(err) != http.StatusUnprocessableEntity || !strings.Contains(err.Error(), "query.limit") {
		t.Errorf("got %v", err)
	}
}

func TestDownloadsAreFilesThatRunNoFormula(t *testing.T) {
	f := newFixture(t)
	answer := f.send(f.token("otto", api.Operator), http.MethodGet, "/api/runs/daily/2026-11-30/steps/land/rejects.csv",
		"")
	got := answer.Header().Get("Content-Disposition")
	if got != "attachment; filename=daily_2026-11-30_land_rejects.csv" {
		t.Errorf("the file is sent as %s", got)
	}
	if got := answer.Body.String(); !strings.Contains(got, "in.csv,3,amount,'=1+1,") {
		t.Errorf("the file holds %s", got)
	}
}
