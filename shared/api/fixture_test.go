package api_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/spec"
)

const projectFile = `name: sales
connections: {dw: "sqlite:dw.db"}
groups:
  daily:
    schedule: "0 2 * * *"
    steps:
      - name: land
        load: {from: {file: in.csv}, to: {connection: dw, table: sales}, columns: {id: int, amount: int}, max_rejects: 9}
      - {name: review, audit: {connection: dw, table: sales, checks: [not_null: [amount]]}}
`

var (
	gatedRun = jobs.RunID{Group: "daily", Cycle: "2026-11-30"}
	gate     = gatedRun.Step("review")
)

// fixture is the handler on an embedded engine, whose one run was begun by starter and waits at its gate.
type fixture struct {
	*testing.T
	options api.Options
	handler http.Handler
	// admin calls as the owner of the state.
	admin *client.Client
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newFixture(t *testing.T) *fixture {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, spec.MainFile), []byte(projectFile), 0o666))
	must(t, os.WriteFile(filepath.Join(dir, "in.csv"), []byte("id,amount\n1,\n2,=1+1\n3,5\n"), 0o666))
	open := func(drive bool, name string) (*local.Runtime, api.Options) {
		runtime, err := local.Open(context.Background(), local.Options{Dir: dir, Env: spec.DefaultEnv, Drive: drive})
		must(t, err)
		return runtime, api.Options{
			Engine: runtime.Engine, Runner: runtime.Runner, Identify: api.Local(name), IssuesTokens: true,
		}
	}
	driver, options := open(true, "starter")
	starter := client.InProcess(api.New(options))
	must(t, api.Apply.Do(t.Context(), starter, api.With(definitions.ApplyRequest{
		Files: spec.Files{spec.MainFile: projectFile},
	})))
	must(t, api.StartRun.Do(t.Context(), starter, api.With(starts.StartRequest{Group: "daily", Cycle: gatedRun.Cycle})))
	must(t, driver.Close())

	runtime, options := open(false, "owner")
	t.Cleanup(func() { must(t, runtime.Close()) })
	f := &fixture{T: t, options: options, admin: client.InProcess(api.New(options))}
	f.serveWith(func(options *api.Options) { options.Identify = api.Tokens(runtime.Engine, nil) })
	return f
}

// serveWith replaces the handler by one with other options.
func (f *fixture) serveWith(change func(*api.Options)) {
	change(&f.options)
	f.handler = api.New(f.options)
}

func (f *fixture) token(name string, role api.Role) string {
	token, err := api.CreateToken.Call(f.Context(), f.admin, api.With(api.TokenRequest{Name: name, Role: role}))
	must(f.T, err)
	return token.Token
}

func (f *fixture) as(token string) *client.Client { return client.InProcessAs(f.handler, token) }

func (f *fixture) evidence() string {
	found, err := api.GetEvidence.Call(f.Context(), f.admin, api.Attempt(gate, 0))
	must(f.T, err)
	return found.Digest
}

// send makes a call by hand. With no token it has no Authorization header.
func (f *fixture) send(token, method, address, body string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, address, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	answer := httptest.NewRecorder()
	f.handler.ServeHTTP(answer, request)
	return answer
}

// problem checks that an answer is a problem with a status and some words, and returns it.
func (f *fixture) problem(answer *httptest.ResponseRecorder, status int, words string) (problem api.Problem) {
	f.Helper()
	must(f.T, json.Unmarshal(answer.Body.Bytes(), &problem))
	isProblem := answer.Header().Get("Content-Type") == "application/problem+json" && problem.Status == status
	if answer.Code != status || !isProblem || !strings.Contains(answer.Body.String(), words) {
		f.Errorf("got %d %v %s, want %d with %q", answer.Code, answer.Header(), answer.Body, status, words)
	}
	return problem
}

// wantStatus checks the error of a call through the client.
func (f *fixture) wantStatus(err error, status int) {
	f.Helper()
	if err == nil || client.StatusOf(err) != status {
		f.Errorf("got %v, want the status %d", err, status)
	}
}
