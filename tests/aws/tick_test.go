package aws_test

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/tests/aws/emulator"
)

func TestTicksCreateEachRunOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.query(s.postgres, "create table seen (cycle text)")
	s.apply(`
  daily:
    schedule: {cron: "30 2 * * *", from: 2100-01-01}
    steps:
      - {name: note, sql: {connection: dw, run: "insert into seen values ('{{cycle}}')"}}
`)
	day := func(n int) time.Time { return time.Date(2100, 1, n, 2, 30, 0, 0, time.UTC) }
	idleTick := func(at time.Time) map[string]int {
		s.stack.TakeCounts()
		s.tick(at)
		return s.stack.TakeCounts()
	}
	s.tick(day(1).Add(-2 * time.Minute))
	before := idleTick(day(1).Add(-time.Minute))

	var twice sync.WaitGroup
	twice.Go(func() { s.tick(day(1)) })
	twice.Go(func() { s.tick(day(1)) })
	twice.Wait()
	s.tick(day(3))
	s.tick(day(2))
	s.tick(day(3).Add(time.Minute))
	s.awaitExecutions("2099-12-31_pass1 SUCCEEDED", "2100-01-01_pass1 SUCCEEDED", "2100-01-02_pass1 SUCCEEDED")
	s.expectRows("select cycle from seen order by 1", "2099-12-31", "2100-01-01", "2100-01-02")

	s.tick(day(3).Add(2 * time.Minute))
	if after := idleTick(day(3).Add(3 * time.Minute)); !maps.Equal(before, after) {
		t.Errorf("an idle tick made the requests %v, and with old runs %v", before, after)
	}
	t.Log("an idle tick:", before)
}

func TestTicksTakeEachNewFileOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply(`
  arrivals:
    schedule: {watch: {connection: landing, file: "*.csv", ready: .ok}, from: 2100-01-01}
    steps:
      - {name: land, load: {from: {connection: landing, file: "*.csv"}, to: {connection: dw, table: calls}}}
`)
	minute := func(n int) time.Time { return time.Date(2100, 1, 1, 0, n, 0, 0, time.UTC) }
	for i, id := range []string{"1", "2"} {
		putObject(t, s.bucket, s.folder+"/calls_"+id+".csv", "id\n"+id+"\n")
		putObject(t, s.bucket, s.folder+"/calls_"+id+".csv.ok", "")
		s.tick(minute(2 * i))
		s.tick(minute(2*i + 1))
		s.eventually("file "+id+" is loaded", func() bool {
			all := s.executions()
			return len(all) == i+1 && all[i].Status == types.ExecutionStatusSucceeded
		})
	}
	s.expectRows("select id from calls order by 1", "1", "2")
}

func TestTicksHonourAPauseAndCatchUpInOrder(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.query(s.postgres, "create table seen (n serial, cycle text)")
	fired := time.Now().UTC().Truncate(time.Minute).Add(-5 * time.Minute)
	s.apply(`
  daily:
    schedule: {cron: "` + fired.Format("4 15") + ` * * *", catchup: 2 days}
    steps:
      - {name: note, sql: {connection: dw, run: "insert into seen (cycle) values ('{{cycle}}')"}}
`)
	s.weir(0, "pause", "daily")
	s.tick(fired)
	s.tick(fired.AddDate(0, 0, 1))
	s.weir(0, "resume", "daily")
	s.tick(fired)
	s.awaitExecutions()

	s.tick(fired.AddDate(0, 0, 5))
	var cycles, executions []string
	for day := 2; day <= 4; day++ {
		cycle := fired.AddDate(0, 0, day).Format(time.DateOnly)
		cycles, executions = append(cycles, cycle), append(executions, cycle+"_pass1 SUCCEEDED")
	}
	s.awaitExecutions(executions...)
	s.expectRows("select cycle from seen order by n", cycles...)
	s.expectText(s.announced(), "weir backfill daily --from "+fired.Format(time.DateOnly))
}

func TestTicksPruneOutputAndKeepEvidence(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	putObject(t, s.bucket, s.folder+"/calls.csv", "id\n1\ntwo\n")
	s.apply(`
  daily:
    steps:
      - name: land
        load: {from: {connection: landing, file: calls.csv}, to: {connection: dw, table: kept}, mode: replace, columns: {id: int}, max_rejects: 1}
      - {name: review, audit: {connection: dw, table: kept, checks: [not_null: [id]]}}
      - {name: say, shell: echo hello}
retention: 1s
`)
	s.weir(0, "run", "daily", "--cycle", "2026-11-29")
	s.weir(0, "run", "daily", "--cycle", "2026-11-30")
	folders := func() (found []string) {
		listed, err := s3.NewFromConfig(account(t).Config()).ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: new(s.stack.Env[names.Bucket])})
		must(t, err)
		for _, object := range listed.Contents {
			found = append(found, strings.Split(*object.Key, "/")[0])
		}
		return slices.Compact(found)
	}
	if got, want := folders(), []string{"evidence", "logs", "rejects", "versions"}; !slices.Equal(got, want) {
		t.Fatalf("the bucket holds %v, want %v", got, want)
	}
	const copies = "select (count(*) > 0)::text from pg_tables where tablename like 'weir_copy%'"
	s.expectRows(copies, "true")

	// A copy expires by the clock of the function, not by the time in its event.
	time.Sleep(1100 * time.Millisecond)
	s.tick(time.Now().Add(time.Hour))
	if got, want := folders(), []string{"evidence", "versions"}; !slices.Equal(got, want) {
		t.Errorf("the bucket holds %v, want %v", got, want)
	}
	s.expectRows(copies, "false")
	s.weir(0, "certificate", gatedRun)
}

const gatedGroup = `
  daily:
    steps:
      - {name: fill, sql: {connection: dw, run: "create table calls as select 1 as id"}}
      - {name: review, audit: {connection: dw, table: calls, review: always, checks: [not_null: [id]]}}
      - {name: publish, sql: {connection: dw, run: "create table mart as select * from calls"}}
`

const gatedRun = "daily/2026-11-30"

// awaitParked returns once the gate waits, and the function that opened it has returned.
func (s *site) awaitParked() {
	s.await(gatedRun, state.Waiting)
	s.eventually("the functions rest", func() bool {
		s.stack.TakeCounts()
		time.Sleep(1500 * time.Millisecond)
		return len(s.stack.TakeCounts()) == 0
	})
}

func TestTicksRepairWhatWasLost(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply(gatedGroup)

	t.Log("a run with no execution")
	s.stack.Inject(emulator.Faults{Lose: "states:StartExecution"})
	s.start(gatedRun)
	s.awaitExecutions()
	s.stack.Inject(emulator.Faults{})
	s.tick(time.Now())
	s.awaitParked()

	t.Log("an execution aborted in the console")
	_, err := s.machines.StopExecution(t.Context(), &sfn.StopExecutionInput{ExecutionArn: s.executions()[0].ExecutionArn})
	must(t, err)
	s.awaitExecutions("2026-11-30_pass1 ABORTED")
	s.tick(time.Now())
	s.awaitParked()

	t.Log("a decision whose token was never woken")
	s.stack.Inject(emulator.Faults{Lose: "states:SendTaskFailure"})
	s.decide("approve", "")
	s.awaitExecutions("2026-11-30_pass1 ABORTED", "2026-11-30_pass2 RUNNING")
	s.stack.Inject(emulator.Faults{})
	s.tick(time.Now())
	s.awaitExecutions("2026-11-30_pass1 ABORTED", "2026-11-30_pass2 SUCCEEDED")
	for _, step := range s.await(gatedRun, state.Succeeded).Steps {
		if step.Attempt != 1 {
			t.Errorf("%s took %d attempts", step.Name, step.Attempt)
		}
	}
}

// allowNoWakes gives the states of machines that are published from now on no share of the history.
func (s *site) allowNoWakes() {
	share := regexp.MustCompile(`(States.Timeout\\"\],\\"MaxAttempts\\":)\d+`)
	s.stack.Inject(emulator.Faults{Rewrite: func(body []byte) []byte { return share.ReplaceAll(body, []byte("${1}0")) }})
}

func TestARollbackOfQuickStepsTakesNoWakes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.query(s.postgres, "create table undone (n serial, step text)")
	group := "  daily:\n    steps:\n"
	for _, name := range []string{"a", "b", "c", "d"} {
		group += "      - {name: " + name + `, sql: {connection: dw, run: select 1, undo: "insert into undone (step) values ('{{step}}')"}}` + "\n"
	}
	s.allowNoWakes()
	s.apply(group)
	s.weir(0, "run", "daily", "--cycle", "2026-11-30")
	s.weir(0, "rollback", gatedRun, "--yes")
	s.awaitExecutions("2026-11-30_pass1 SUCCEEDED", "2026-11-30_pass2 FAILED")
	s.expectRows("select step from undone order by n", "d", "c", "b", "a")
}

func TestAPassWithAFullHistoryHandsOver(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.allowNoWakes()
	s.apply(gatedGroup)
	s.start(gatedRun)
	s.awaitParked()
	s.decide("approve", "")
	s.awaitExecutions("2026-11-30_pass1 SUCCEEDED", "2026-11-30_pass2 SUCCEEDED")
	if link := s.await(gatedRun, state.Succeeded).Link; !strings.HasSuffix(link, "/"+*s.executions()[1].ExecutionArn) {
		t.Errorf("the link %s does not lead to the last execution", link)
	}
	s.expectRows("select id::text from mart", "1")
}
