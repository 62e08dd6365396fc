package api_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/spec"
)

const decisionPath = "/api/runs/daily/2026-11-30/steps/review/decision"

func TestEachGroundHasItsStatusAndItsActions(t *testing.T) {
	f := newFixture(t)
	auditor, starter, digest := f.token("audrey", api.Auditor), f.token("starter", api.Auditor), f.evidence()
	approval := func(evidence, note string) string {
		return fmt.Sprintf(`{"decision": "approve", "evidence": %q, "note": %q}`, evidence, note)
	}
	for _, test := range []struct {
		token, path, body string
		status            int
		words             string
		next              []advice.Action
	}{
		{auditor, decisionPath, approval(digest, ""), http.StatusBadRequest, "add a note",
			[]advice.Action{advice.AddNote()}},
		{starter, decisionPath, approval(digest, "fine"), http.StatusForbidden, "four-eyes", nil},
		{auditor, strings.Replace(decisionPath, "11-30", "11-29", 1), approval(digest, "fine"),
			http.StatusNotFound, "there is no run", []advice.Action{advice.ListRuns()}},
		{auditor, decisionPath, approval("other", "fine"),
			http.StatusConflict, "not the evidence", []advice.Action{advice.Evidence(gate.String())}},
		{auditor, decisionPath, `{"decision": "ignore", "evidence": ""}`, http.StatusUnprocessableEntity,
			"body.decision", nil},
		{auditor, decisionPath, `{"decision": `, http.StatusBadRequest, "JSON", nil},
	} {
		problem := f.problem(f.send(test.token, http.MethodPost, test.path, test.body), test.status, test.words)
		if !reflect.DeepEqual(problem.Next, test.next) {
			t.Errorf("%q has the actions %v", problem.Detail, problem.Next)
		}
	}
	if _, err := api.GetGate.Call(t.Context(), f.admin, api.Step(gate)); err != nil {
		t.Errorf("after all those refusals, the gate should still wait: %v", err)
	}
}

func TestTheClientKeepsARefusalsActions(t *testing.T) {
	f := newFixture(t)
	err := api.StartRun.Do(t.Context(), f.admin, api.With(starts.StartRequest{Group: "daily", Cycle: "2206-01-01"}))
	f.wantStatus(err, http.StatusConflict)
	if got := advice.Of(err).Next; !reflect.DeepEqual(got, []advice.Action{advice.AddEarly()}) {
		t.Errorf("%v has the actions %v", err, got)
	}
}

func TestFaultsOfDefinitionsDatabasesAndTheServerDiffer(t *testing.T) {
	f := newFixture(t)
	admin := f.token("ada", api.Admin)
	f.problem(f.send(admin, http.MethodPost, "/api/versions", `{"files": {"weir.yaml": "name: x\nbogus: 1"}}`),
		http.StatusBadRequest, "weir.yaml:2:1")
	f.problem(f.send(admin, http.MethodGet, "/api/connections/dw/table?name=absent", ""), http.StatusNotFound, "absent")
	f.problem(f.send(admin, http.MethodPost, "/api/query", `{"connection": "dw", "sql": "delete from weir_receipts"}`),
		http.StatusConflict, "")
	f.serveWith(func(options *api.Options) {
		options.Project = func(context.Context) (*spec.Project, error) { return nil, errors.New("the disk has gone") }
	})
	f.problem(f.send(admin, http.MethodGet, "/api/catalogue", ""), http.StatusInternalServerError, "the disk has gone")
}

func TestLimits(t *testing.T) {
	f := newFixture(t)
	admin := f.token("ada", api.Admin)
	large := strings.Repeat("x", 2<<20)
	f.problem(f.send(admin, http.MethodPost, "/api/query", `{"connection": "dw", "sql": "`+large+`"}`),
		http.StatusRequestEntityTooLarge, "")
	// A project's files may be far larger than any other request.
	must(t, api.Pull.Do(t.Context(), f.as(admin),
		api.With(definitions.PullRequest{Files: spec.Files{"large.sql": large}})))

	f.problem(f.send(admin, http.MethodGet, "/api/runs?limit=501", ""), http.StatusUnprocessableEntity, "query.limit")
	f.problem(f.send(admin, http.MethodGet, "/api/runs/daily%2F2026-11-30/land", ""), http.StatusUnprocessableEntity,
		"path.group")
	f.problem(f.send(admin, http.MethodGet, "/api/definitions?version=..%2Fkey", ""), http.StatusUnprocessableEntity,
		"query.version")
	f.problem(f.send(admin, http.MethodPost, "/api/groups/daily/pause", `{"note": "`+large[:4001]+`"}`),
		http.StatusUnprocessableEntity, "body.note")

	f.serveWith(func(options *api.Options) { options.MaxAnswerBytes = 1 << 20 })
	numbers := func(count int) (api.QueryResult, error) {
		sql := fmt.Sprintf("with n(i) as (select 1 union all select i + 1 from n where i < %d) select i from n", count)
		return api.RunQuery.Call(t.Context(), f.as(admin), api.With(api.Query{Connection: "dw", SQL: sql}))
	}
	if result, err := numbers(1000); err != nil || len(result.Rows) != 1000 {
		t.Errorf("got %d rows, and %v", len(result.Rows), err)
	}
	if _, err := numbers(1_000_000); err == nil || !strings.Contains(err.Error(), "over the limit of 1 MB") {
		t.Errorf("got %v", err)
	}
}
