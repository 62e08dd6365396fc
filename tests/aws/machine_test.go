package aws_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sfn"

	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/shell"
	"github.com/weir-etl/weir/statemachines"
	"github.com/weir-etl/weir/tests/aws/emulator"
)

// No nesting draws these needs. Step a cannot end until d has, so a false edge from a to d would hang the run.
func TestStepsStartExactlyWhenTheirNeedsAreMet(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.query(s.postgres, "create table seen (n serial, step text)")
	step := func(name, needs, after string) string {
		wait := "select 1"
		if after != "" {
			wait = "do $$ begin while not exists (select from seen where step = '" + after + "') loop perform pg_sleep(0.05); end loop; end $$"
		}
		return fmt.Sprintf("      - {name: %s, needs: [%s], sql: {connection: dw, run: \"%s; insert into seen (step) values ('{{step}}')\"}}\n", name, needs, wait)
	}
	s.apply("  daily:\n    steps:\n" + step("a", "", "d") + step("b", "", "") + step("c", "a, b", "") + step("d", "b", "") + step("e", "c, d", "") +
		"  mirror:\n    steps:\n" + step("a", "", "") + step("b", "", "f") + step("c", "a, b", "") + step("d", "b", "c") + step("f", "a", ""))
	s.weir(0, "run", "daily", "--cycle", "2026-11-30")
	s.expectRows("select step from seen order by n", "b", "d", "a", "c", "e")
	s.query(s.postgres, "delete from seen")
	s.weir(0, "run", "mirror", "--cycle", "2026-11-30")
	s.expectRows("select step from seen order by n", "a", "f", "b", "c", "d")
}

func TestAFailedRunIsAFailedExecution(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply(gatedGroup + `      - {name: broken, needs: [], sql: {connection: dw, run: "select * from nowhere"}}
      - {name: sibling, needs: [], sql: {connection: dw, run: "select pg_sleep(1); create table done as select 1 as id"}}
      - {name: follower, needs: [broken], shell: "true"}
`)
	s.weir(1, "run", "daily", "--cycle", "2026-11-30")
	s.awaitExecutions("2026-11-30_pass1 FAILED")
	s.expectRows("select id::text from done", "1")
	execution, err := s.machines.DescribeExecution(t.Context(), &sfn.DescribeExecutionInput{ExecutionArn: s.executions()[0].ExecutionArn})
	must(t, err)
	s.expectText(*execution.Cause, "broken")
	s.expectText(s.weir(0, "status", gatedRun), "https://console.aws.amazon.com/states/home?region=us-east-1#/v2/executions/details/"+*execution.ExecutionArn)

	s.needMoto()
	announced := s.announced()
	s.expectText(announced, gatedRun+"/review waits for a decision", "weir status "+gatedRun)
	if strings.Contains(announced, "nowhere") {
		t.Errorf("an announcement quotes the database:\n%s", announced)
	}
	s.expectMetrics("GatesOpened "+gatedRun+"/review#1", "RunsFailed "+gatedRun, "StepsFailed "+gatedRun+"/broken#1")
}

func TestAGateCostsNothingAndKeepsItsToken(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply(gatedGroup)
	s.weir(3, "run", "daily", "--cycle", "2026-11-30")
	s.awaitParked()

	s.tick(time.Now())
	t.Log("a tick while a gate waits:", s.stack.TakeCounts())

	var token string
	for _, event := range s.history(s.executions()[0]) {
		if scheduled := event.TaskScheduledEventDetails; scheduled != nil {
			token = regexp.MustCompile(`token\W+([\w-]{20,})`).FindStringSubmatch(*scheduled.Parameters)[1]
		}
	}
	for _, path := range []string{"/api/approvals", "/api/runs/" + gatedRun, "/api/runs/" + gatedRun + "/steps/review/evidence"} {
		if code, _ := s.request("", http.MethodGet, path, nil); code != http.StatusUnauthorized {
			t.Errorf("%s without a token: got %d", path, code)
		}
		if code, answer := s.request(s.token("auditor", "auditor"), http.MethodGet, path, nil); code != http.StatusOK || strings.Contains(string(answer), token) {
			t.Errorf("%s: got %d %s, want an answer without the task token %s", path, code, answer, token)
		}
	}
	_, login := s.request("", http.MethodGet, "/api/login", nil)
	s.expectText(string(login), s.issuer.Issuer())

	s.decide("approve", "")
	if decision := s.await(gatedRun, state.Succeeded).Steps[1].Decision; decision.Actor != (ledger.Actor{Name: "the-auditor", Subject: s.issuer.Issuer() + " id-of-the-auditor", Verified: true}) {
		t.Errorf("the decision is recorded as %+v", decision)
	}
	s.awaitExecutions("2026-11-30_pass1 SUCCEEDED")
	if log := s.stack.Record().Log; strings.Contains(log, token) || strings.Contains(log, s.postgres) {
		t.Error("the task token or the secret is in the functions' log")
	}
}

func TestApplyPublishesAndPrunesVersions(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("  daily:\n    steps:\n      - {name: land, load: {from: {file: in.csv}, to: {connection: dw, table: calls}}}\n")
	s.expectText(s.weir(2, "apply"), "step land of group daily cannot run on AWS", "in.csv")
	s.write(gatedGroup)
	s.expectText(s.weir(0, "apply", "--dry-run"), "weir.yaml")
	if machines := s.ownMachines(t.Context()); len(machines) != 0 {
		t.Fatal("a refused apply or a dry run made a machine")
	}

	job := []string{"WEIR_URL=" + s.url, "WEIR_TOKEN=" + s.programToken("admin")}
	s.command(0, job, "apply")
	s.weir(3, "run", "daily", "--cycle", "2026-11-30")
	s.expectText(s.command(1, job, "approve", gatedRun+"/review"), "auditor")
	for i := 2; i <= 6; i++ {
		s.apply(fmt.Sprintf("  daily:\n    steps:\n      - {name: version%d, shell: \"true\"}\n", i))
	}
	for version, want := range map[int]bool{1: true, 2: false, 3: false, 6: true} {
		arn := fmt.Sprint(*s.ownMachines(t.Context())[0], ":", version)
		if _, err := s.machines.DescribeStateMachine(t.Context(), &sfn.DescribeStateMachineInput{StateMachineArn: &arn}); (err == nil) != want {
			t.Errorf("version %d: got %v, want it kept: %v", version, err, want)
		}
	}
	s.decide("approve", "")
	s.await(gatedRun, state.Succeeded)
	s.expectRows("select id::text from mart", "1")
}

func TestStepsReachOnlyWhatTheSettingsName(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.needMoto()
	s.apply(`
  daily:
    steps:
      - {name: own, needs: [], shell: "env"}
      - {name: other, needs: [], shell: {run: "true", env: {KEY: "${secret:payroll}"}}}
`)
	s.expectText(s.weir(1, "run", "daily", "--cycle", "2026-11-30"), "${secret:payroll}: the stack may not read it")
	if env := s.weir(0, "logs", gatedRun+"/own"); strings.Contains(env, "AWS_") || !strings.Contains(env, "PATH=") {
		t.Errorf("a shell step sees:\n%s", env)
	}
	s.awaitExecutions("2026-11-30_pass1 FAILED")
	if denied := s.stack.TakeRecord().Denied; len(denied) != 1 || !strings.Contains(denied[0], "secret:payroll") {
		t.Errorf("got the refusals %q, want one for the secret", denied)
	}
}

func TestABucketIsOnlyReadUnlessItIsWritable(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.needMoto()
	s.bucket = newBucket(t, s.stack.Name+"-readable", false)
	putObject(t, s.bucket, s.folder+"/calls.csv", "id\n1\n")
	s.apply(`
  daily:
    steps:
      - {name: land, load: {from: {connection: landing, file: calls.csv}, to: {connection: dw, table: calls}}}
      - {name: send, export: {from: {connection: dw, table: calls}, to: {connection: landing, file: sent.csv}}}
`)
	s.expectText(s.weir(1, "run", "daily", "--cycle", "2026-11-30"), "writes only to its writable_buckets")
	s.awaitExecutions("2026-11-30_pass1 FAILED")
	if denied := s.stack.TakeRecord().Denied; len(denied) == 0 || !strings.Contains(denied[0], "s3:PutObject") {
		t.Errorf("got the refusals %q, want the first for a write", denied)
	}
}

func TestConnectionsAreReusedAcrossInvocations(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.needMoto()
	s.query(s.postgres, "create table seen (backend int)")
	group := "  daily:\n    steps:\n"
	for i := range 10 {
		group += fmt.Sprintf("      - {name: s%d, sql: {connection: dw, run: insert into seen values (pg_backend_pid())}}\n", i)
	}
	s.apply(group)
	s.weir(0, "run", "daily", "--cycle", "2026-11-30")
	s.expectRows("select count(*) || ' steps, ' || count(distinct backend) || ' connection' from seen", "10 steps, 1 connection")
}

func TestMachinesPassASLValidator(t *testing.T) {
	validator, err := emulator.Tool("asl-validator")
	must(t, err)
	steps := []*spec.Step{{Name: "first", Action: spec.Action{Audit: &spec.Audit{}}}}
	for i := 1; i < 500; i++ {
		steps = append(steps, &spec.Step{Name: fmt.Sprint("步骤.", i), Needs: []string{steps[i/2].Name, steps[i/7].Name}, Action: spec.Action{Definition: &shell.Shell{}}})
	}
	const function = "arn:aws:lambda:" + emulator.Region + ":123456789012:function:weir-"
	for _, size := range []int{1, 500} {
		project := &spec.Project{Groups: map[string]*spec.Group{"daily": {Steps: steps[:size]}}}
		definition, err := statemachines.Compile(project, "daily", statemachines.Functions{Task: function + "task", Audit: function + "audit"})
		must(t, err)
		path := filepath.Join(t.TempDir(), "machine.json")
		must(t, os.WriteFile(path, []byte(definition), 0o600))
		if output, err := exec.CommandContext(t.Context(), validator, "--json-path", path).CombinedOutput(); err != nil {
			t.Errorf("%d steps: %v\n%s", size, err, output)
		}
	}
}
