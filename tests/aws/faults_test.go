package aws_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/tests/aws/emulator"
	"github.com/weir-etl/weir/tests/faults"
	"github.com/weir-etl/weir/tests/faults/leaks"
)

func TestFaults(t *testing.T) {
	t.Parallel()
	plans := faults.Soak(t)
	if plans == nil {
		plans = []faults.Plan{{Seed: 4, Faults: 4}}
	}
	binary, err := buildWeir()
	must(t, err)
	var counts faults.Counts
	t.Cleanup(func() { t.Log(&counts) })
	for _, plan := range plans {
		engine, worker := []string{"postgres", "mysql"}[plan.Seed%2], plan.Seed%4 >= 2
		t.Run(fmt.Sprintf("seed=%d,%s,worker=%t", plan.Seed, engine, worker), func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.needMoto()
			s.runTrial(faults.NewTrial(t, plan, binary, engine, &counts), worker)
		})
	}
}

func (s *site) runTrial(trial *faults.Trial, withWorker bool) {
	s.stack.CopyLog(trial.Journal)
	defer s.stack.CopyLog(nil)
	var clock sync.WaitGroup
	defer clock.Wait()
	ctx, stop := context.WithCancel(s.Context())
	defer stop()
	// A tick mends what a fault left, so they come oftener than each minute.
	clock.Go(func() {
		for faults.Sleep(ctx, 5*time.Second) {
			_ = s.sendTick(time.Now().Truncate(time.Minute)) // a fault may strike it too
		}
	})
	runtime := faults.Runtime{
		Connect: func(url string) string { return "${secret:" + s.newSecret(url) + "}" },
		Files:   bucketFiles{s},
		Serve: func() faults.Server {
			return faults.Server{URL: s.url, Operator: s.token("operator", "admin"), Auditor: s.token("auditor", "admin")}
		},
		Faults: []faults.Fault{
			{Name: "kill the functions at work", Weight: 3, Strike: s.killBusy},
			{Name: "throttle DynamoDB", Weight: 4, Strike: s.upsetDynamo(emulator.Throttled, 60)},
			{Name: "lose DynamoDB's replies", Weight: 4, Strike: s.upsetDynamo(emulator.ReplyLost, 20)},
			{Name: "deliver a tick twice", Weight: 2, Strike: s.tickTwice},
			{Name: "slow a load until its time is nearly up", Weight: 1, Strike: s.slowLoad},
		},
	}
	if withWorker {
		worker := trial.NewProcess()
		runtime.Host, runtime.Faults = "elsewhere", append(runtime.Faults, faults.Fault{Name: "kill weir worker", Weight: 2, Strike: worker.Kill})
		env, inStack := []string{"WEIR_URL=" + s.url, "WEIR_TOKEN=" + s.programToken("worker")}, runtime.Connect
		runtime.Connect = func(url string) string {
			reference := inStack(url)
			secret := filepath.Join(trial.Dir, ".weir", "secrets", reference[len("${secret:"):len(reference)-1])
			must(s, os.MkdirAll(filepath.Dir(secret), 0o700))
			must(s, os.WriteFile(secret, []byte(url), 0o600))
			return reference
		}
		worker.Keep(append(env, account(s.T).ClientEnv()...), "worker", "--host", runtime.Host)
	}
	trial.Run(runtime)
}

func (s *site) killBusy(context.Context, *rand.Rand) (hit bool) {
	for _, function := range s.stack.Functions {
		hit = function.KillBusy() || hit
	}
	return hit
}

// upsetDynamo lets a few calls pass, and then spoils a number in a row.
func (s *site) upsetDynamo(mishap emulator.Mishap, most float64) func(context.Context, *rand.Rand) bool {
	return func(ctx context.Context, dice *rand.Rand) bool {
		var calls atomic.Int32
		first := int32(faults.Spread(dice, 1, 30))
		last, over := first+int32(faults.Spread(dice, 1, most))-1, make(chan struct{})
		s.stack.Inject(emulator.Faults{Dynamo: func(writes bool) emulator.Mishap {
			// A read whose reply is lost is no different from one that was throttled.
			if mishap == emulator.ReplyLost && !writes && calls.Load() < first {
				return 0
			}
			call := calls.Add(1)
			if call == last {
				close(over)
			}
			if call < first || call > last {
				return 0
			}
			return mishap
		}})
		defer s.stack.Inject(emulator.Faults{})
		select {
		case <-over:
		case <-ctx.Done():
		}
		return calls.Load() >= first
	}
}

func (s *site) tickTwice(context.Context, *rand.Rand) bool {
	var twice sync.WaitGroup
	minute := time.Now().Truncate(time.Minute)
	for range 2 {
		twice.Go(func() { _ = s.sendTick(minute) })
	}
	twice.Wait()
	return true
}

// slowLoad holds up the next large file for two thirds of its function's time, which is when a load pauses.
func (s *site) slowLoad(ctx context.Context, _ *rand.Rand) bool {
	const limit = 15 * time.Second
	task := s.stack.Functions["task"]
	defer task.SetTimeout(task.SetTimeout(limit))
	var held atomic.Bool
	over := make(chan struct{})
	s.stack.Inject(emulator.Faults{Throttle: func(sent int) {
		if sent > 64<<10 && !held.Swap(true) {
			time.Sleep(limit * 2 / 3)
			close(over)
		}
	}})
	defer s.stack.Inject(emulator.Faults{})
	select {
	case <-over:
		return true
	case <-ctx.Done():
		return false
	}
}

// bucketFiles is faults.Files in the site's folder.
type bucketFiles struct{ s *site }

func (b bucketFiles) URL() string { return b.s.inboxURL() }

func (b bucketFiles) Put(name, content string) {
	putObject(b.s.T, b.s.bucket, b.s.folder+"/"+name, content)
}

func (b bucketFiles) Exports() map[string]string {
	exports := map[string]string{}
	for key, content := range b.s.objects(b.s.bucket, b.s.folder+"/out/") {
		exports[path.Base(key)] = content
	}
	return exports
}

func (s *site) objects(bucket, prefix string) map[string]string {
	client, contents := s3.NewFromConfig(account(s.T).Config()), map[string]string{}
	// A test's own context has ended by the time of its cleanups.
	ctx := context.WithoutCancel(s.Context())
	listed, err := client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &prefix})
	must(s, err)
	for _, object := range listed.Contents {
		found, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &bucket, Key: object.Key})
		must(s, err)
		content, err := io.ReadAll(found.Body)
		must(s, err)
		must(s, found.Body.Close())
		contents[*object.Key] = string(content)
	}
	return contents
}

// In a soak each kind of connection fails in every way.
func TestNoPasswordLeaks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.needMoto()
	project := leaks.Plant(t, func(value string) string { return "${secret:" + s.newSecret(value) + "}" }, faults.Soak(t) != nil)
	must(t, os.WriteFile(filepath.Join(s.dir, "weir.yaml"), []byte(project.YAML(t)), 0o600))
	leaks.Search(t, "the command's output", s.weir(0, "apply")+s.weir(1, "run", leaks.Run)+s.weir(0, "logs", leaks.Run))
	project.CheckFailed(t, s.await(leaks.Run, state.Failed))
	s.eventually("the execution fails", func() bool { return s.executions()[0].Status == "FAILED" })
	_ = s.sendTick(time.Now()) // it tries the channels again, and they fail again

	v := visitor{s, map[string]*http.Cookie{}}
	v.signIn("/signin/provider", &mockoidc.MockUser{Subject: "s2", Email: "admin@example.com", EmailVerified: true, Groups: []string{"admin"}})
	project.Browse(t, func(address string) string {
		if strings.HasPrefix(address, "/api/") {
			var reply json.RawMessage
			s.call("admin", http.MethodGet, address, nil, &reply)
			return string(reply)
		}
		status, _, page := v.visit(address, nil)
		if status != http.StatusOK {
			t.Errorf("%s: %d", address, status)
		}
		return page
	})

	history, err := json.Marshal(s.history(s.executions()[0]))
	must(t, err)
	leaks.Search(t, "the execution's history", string(history))
	leaks.Search(t, "the functions' log or the topic", fmt.Sprint(s.stack.Record()))
	leaks.Search(t, "the bucket", fmt.Sprint(s.objects(s.stack.Env[names.Bucket], "")))
	everything := &dynamodb.ScanInput{TableName: new(s.stack.Env[names.Table])}
	for pages := dynamodb.NewScanPaginator(dynamodb.NewFromConfig(account(t).Config()), everything); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		must(t, err)
		for _, item := range page.Items {
			leaks.Search(t, "the table", string(item["val"].(*types.AttributeValueMemberB).Value))
		}
	}
}
