package notify_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/notify"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

// listen sets ${env:HOOK} to a server that takes alerts, except at /down.
func listen(t *testing.T, site *stepstest.Site) chan alerts.Alert {
	received := make(chan alerts.Alert, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var alert alerts.Alert
		if err := json.NewDecoder(r.Body).Decode(&alert); err != nil || r.URL.Path == "/down" {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		received <- alert
	}))
	t.Cleanup(server.Close)
	site.Values = map[string]string{"HOOK": server.URL}
	return received
}

func job(t *testing.T, keys string) jobs.Job {
	t.Helper()
	return stepstest.Job(t, `notify: {to: {webhook: "${env:HOOK}"}, `+keys+`}`, nil, nil)
}

func TestAQuerysResult(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		received := listen(t, site)
		site.Exec(t, "create table t (id int, note text)", "insert into t values (1, 'two\nlines'), (22, null), (3, 'x'), (4, 'north')")
		const wide = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 5000) select i, '%s' as v from n"
		for keys, want := range map[string]string{
			`message: "Late in {{cycle}}", connection: dw, limit: 2, query: "select * from t where note is null or note <> {{params.text}};"`: "Late in 2026-11-30\n\nid  note\n1   two lines\n22  NULL\n(the first 2 of 3 rows)",
			`connection: dw, query: select id from t where id < 0`:                                                                            "test: daily/2026-11-30/work\n\nid\n(0 rows)",
			`connection: dw, limit: 1000, query: "` + fmt.Sprintf(wide, strings.Repeat("é", 300)) + `"`:                                       "é…\n(the first 242 of 5,000 rows)",
		} {
			if _, err := notify.Run(t.Context(), site, job(t, keys)); err != nil {
				t.Fatal(err)
			}
			if got := (<-received).Text; !strings.HasSuffix(got, want) || len(got) > 101_000 {
				t.Errorf("got %q, want %q", got[max(0, len(got)-200):], want)
			}
		}
		if _, err := notify.Run(t.Context(), site, job(t, "connection: dw, skip_empty: true, query: select id from t where id < 0")); err != nil {
			t.Error(err)
		}
		if _, err := notify.Run(t.Context(), site, job(t, "connection: dw, query: delete from t returning id")); err == nil || len(received) > 0 {
			t.Errorf("got %v, and %d messages", err, len(received))
		}
		site.Expect(t, "select count(*) from t", "4")
	})
}

func TestChannels(t *testing.T) {
	site := &stepstest.Site{}
	received := listen(t, site)
	attempt := job(t, `subject: "{{group}} is done", message: "{{params.text}}"`)
	attempt.Step.Definition.(*notify.Notify).To = nil
	if result, err := notify.Run(t.Context(), site, attempt); err != nil || len(result.Warnings) != 1 {
		t.Errorf("with no channel: %+v, %v", result, err)
	}
	attempt.Project.Alerts = []spec.Channel{
		{Webhook: "${env:HOOK}/down"}, {Webhook: "${env:HOOK}/pager", On: []spec.AlertKind{spec.AlertFailed}}, {Webhook: "${env:HOOK}"},
	}
	send := func() alerts.Alert {
		_, err := notify.Run(t.Context(), site, attempt)
		if fmt.Sprint(err) != "cannot send to channel 1 of 2: webhook: the server answered 502 Bad Gateway" || len(received) != 1 {
			t.Fatalf("got %v, and %d messages", err, len(received))
		}
		return <-received
	}
	first := send()
	if first.Subject != "daily is done" || first.Text != "north" || first.Kind != spec.AlertNotify || first.Run != "daily/2026-11-30" {
		t.Errorf("got %+v", first)
	}
	attempt.Attempt = 2
	if send().ID != first.ID {
		t.Error("a retry has another ID")
	}
	attempt.FirstAttempt = 2
	if send().ID == first.ID {
		t.Error("a rerun has the same ID")
	}
	attempt.Rollback = true
	if _, err := notify.Run(t.Context(), site, attempt); err != nil || len(received) > 0 {
		t.Errorf("a rollback: %v, and %d messages", err, len(received))
	}
}
