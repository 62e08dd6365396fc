package aws_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sns"

	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/shared/engine/state"
)

// published joins the messages that went to a topic.
func (s *site) published(topic string) (text string) {
	for _, message := range s.stack.Record().Published {
		if message.Topic == topic {
			text += message.Text + "\n"
		}
	}
	return text
}

func (s *site) announced() string { return s.published(s.stack.Env[names.Topic]) }

// expectMetrics reads the functions' log as CloudWatch does. Each but the ticks' is written as NAME RUN/STEP#ATTEMPT.
func (s *site) expectMetrics(want ...string) {
	s.Helper()
	var counted []string
	for line := range strings.Lines(s.stack.Record().Log) {
		var entry struct {
			Run, Step string
			Attempt   int
			AWS       struct {
				CloudWatchMetrics []struct{ Metrics []struct{ Name string } }
			} `json:"_aws"`
		}
		must(s, json.Unmarshal([]byte(line), &entry))
		for _, directive := range entry.AWS.CloudWatchMetrics {
			name, about := directive.Metrics[0].Name, entry.Run
			s.expectText(line, `"`+name+`":1`, `"Namespace":"Weir"`, `"Dimensions":[["Stack"]]`, `"Stack":"`+s.stack.Name+`"`, `"Timestamp":`)
			if entry.Step != "" {
				about += "/" + entry.Step
			}
			if entry.Attempt > 0 {
				about += fmt.Sprint("#", entry.Attempt)
			}
			if name != string(names.Ticks) {
				counted = append(counted, strings.TrimSpace(name+" "+about))
			}
		}
	}
	slices.Sort(counted)
	if !slices.Equal(counted, want) {
		s.Errorf("got the metrics %q, want %q", counted, want)
	}
}

func TestAlertsReachEveryChannel(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.needMoto()
	hooked := make(chan string, 10)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		hooked <- string(body)
	}))
	defer hook.Close()
	expectHook := func(wants ...string) {
		t.Helper()
		if len(hooked) != 1 {
			t.Fatalf("the webhook has %d new alerts, want one with %q", len(hooked), wants)
		}
		s.expectText(<-hooked, wants...)
	}
	pages, err := sns.NewFromConfig(account(t).Config()).CreateTopic(t.Context(), &sns.CreateTopicInput{Name: new(s.stack.Name + "-pages")})
	must(t, err)
	s.apply(fmt.Sprintf(`
  daily:
    deadline: 1h
    steps:
      - {name: fill, sql: {connection: dw, run: "create table calls as select 1 as id"}}
      - {name: review, audit: {connection: dw, table: calls, review: always, remind: 2h, checks: [not_null: [id]]}}
      - {name: tell, notify: {message: "{{cycle}} is ready", to: [sns: "%[2]s"]}}
alerts:
  - webhook: ${secret:%[1]s}
  - {sns: "%[2]s", on: [deadline]}
`, s.newSecret(hook.URL), *pages.TopicArn))
	s.start(gatedRun)
	s.awaitParked()
	link := s.stack.Env[names.URL] + "/"
	expectHook("waits for a decision", link)
	s.expectText(s.announced(), link)

	for range 2 {
		s.tick(time.Now().Add(90 * time.Minute))
	}
	expectHook("has passed its deadline")
	for range 2 {
		s.tick(time.Now().Add(3 * time.Hour))
	}
	expectHook("still waits for a decision")

	s.decide("approve", "")
	s.await(gatedRun, state.Succeeded)
	paged := s.published(*pages.TopicArn)
	s.expectText(paged, "has passed its deadline", "2026-11-30 is ready")
	if strings.Contains(paged, "waits") {
		t.Errorf("the topic got alerts that it did not ask for:\n%s", paged)
	}
	s.expectText(s.announced(), "has passed its deadline", "still waits for a decision")
	s.expectMetrics("DeadlinesPassed "+gatedRun, "GatesOpened "+gatedRun+"/review#1")
}

func TestACallIsRecordedAndMonitored(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.needMoto()
	s.query(s.postgres, "create function settle(day text, out code int, out message text) language sql as $$ select 0, 'settled ' || day $$")
	s.apply(`
  daily:
    steps:
      - {name: settle, call: {connection: dw, function: settle, args: ["{{cycle}}"]}}
      - {name: noisy, shell: "echo WARNING: low on disk", monitor: {log: WARNING}}
`)
	s.weir(0, "run", "daily", "--cycle", "2026-11-30")
	s.awaitExecutions("2026-11-30_pass1 SUCCEEDED")
	s.expectText(s.weir(0, "status", gatedRun), "settled 2026-11-30")
	s.expectText(s.announced(), "weir logs "+gatedRun+"/noisy")
}

func TestAStalledStepAndAMissingWorkerAreCounted(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.needMoto()
	s.apply(`
  daily:
    steps:
      - {name: quiet, needs: [], stall_after: 1s, shell: sleep 7}
      - {name: hosted, needs: [], host: etl1, shell: "true"}
`)
	s.start(gatedRun)
	s.eventually("the step is stalled", func() bool { return strings.Contains(s.announced(), "quiet is stalled") })
	s.tick(time.Now().Add(2 * time.Minute))
	s.expectText(s.announced(), "host etl1 has no worker")

	env := []string{"WEIR_URL=" + s.url, "WEIR_TOKEN=" + s.programToken("worker")}
	s.expectText(s.command(1, env, "status"), "viewer")
	worker := s.process(env, "worker", "--host", "etl1")
	must(t, worker.Start())
	s.awaitExecutions("2026-11-30_pass1 SUCCEEDED")
	must(t, worker.Process.Kill())
	_ = worker.Wait()
	s.tick(time.Now().Add(2 * time.Minute))
	s.expectText(s.announced(), "of host etl1 is missing")
	s.expectMetrics("StepsStalled "+gatedRun+"/quiet", "WorkersMissing", "WorkersMissing "+gatedRun+"/hosted")
}
