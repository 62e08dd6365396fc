package aws_test

import (
	"context"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"
	"github.com/golang-jwt/jwt/v5"
	"github.com/oauth2-proxy/mockoidc"

	"github.com/weir-etl/weir/shared/cloud/names"
	"github.com/weir-etl/weir/tests/aws/emulator"
	"github.com/weir-etl/weir/tests/scenarios"
	"github.com/weir-etl/weir/tests/services"
	"github.com/weir-etl/weir/tests/skip"
)

// deployment is a few stacks in one account. Each test borrows one, so that many tests run side by side.
type deployment struct {
	issuer *mockoidc.MockOIDC
	free   chan *emulator.Stack
	// undeployed holds the names of stacks that no test has needed yet. One name starts with another.
	undeployed chan string
	// deploying keeps two deployments from compiling the same packages.
	deploying sync.Mutex
}

var prepare = sync.OnceValues(func() (*deployment, error) {
	e, err := startEmulator()
	if err != nil {
		return nil, err
	}
	stacks := []string{"blue", "blue-green", "red", "gold"}
	d := &deployment{free: make(chan *emulator.Stack, len(stacks)), undeployed: make(chan string, len(stacks))}
	for _, name := range stacks {
		d.undeployed <- name
	}
	if d.issuer, err = services.StartIssuer(); err != nil {
		return nil, err
	}
	return d, e.Bootstrap()
})

func (d *deployment) borrow(t *testing.T) *emulator.Stack {
	select {
	case stack := <-d.free:
		return stack
	default:
	}
	select {
	case stack := <-d.free:
		return stack
	case name := <-d.undeployed:
		d.deploying.Lock()
		defer d.deploying.Unlock()
		e := account(t)
		stack, err := e.Deploy(filepath.Join(scratch, name), name, "issuer="+d.issuer.Issuer(), "client_id="+d.issuer.ClientID,
			"audiences=jobs", "secrets="+name+"/*", "buckets="+name+"-readable", "writable_buckets="+name+"-landing",
			"topics="+e.TopicARN(name+"-pages"))
		if err != nil {
			// The next test fails the same way, where it would otherwise wait for ever.
			d.undeployed <- name
		}
		must(t, err)
		return stack
	}
}

var buildWeir = sync.OnceValues(func() (string, error) { return scenarios.Build(scratch) })

// site is one test's use of a stack, with an empty warehouse and an empty folder in a bucket.
type site struct {
	*testing.T
	*deployment
	stack    *emulator.Stack
	machines *sfn.Client
	url      string
	// dir holds the project.
	dir string
	// postgres is the warehouse's URL, which the secret holds.
	postgres, secret string
	bucket, folder   string
}

func newSite(t *testing.T) *site {
	e := account(t)
	s := &site{T: t, machines: sfn.NewFromConfig(e.Config()), postgres: services.Postgres(t), dir: t.TempDir(), folder: randomName()}
	var err error
	s.deployment, err = prepare()
	must(t, err)
	s.stack = s.borrow(t)
	gateway := httptest.NewServer(emulator.Gateway(s.stack.Functions["api"]))
	t.Cleanup(func() {
		defer func() { s.free <- s.stack }()
		gateway.Close()
		s.clear()
	})
	s.url, s.bucket = gateway.URL, newBucket(t, s.stack.Name+"-landing", true)
	s.secret = s.newSecret(s.postgres + "\r\n") // as when it is stored from a file
	return s
}

func (s *site) dwURL() string    { return "${secret:" + s.secret + "}" }
func (s *site) inboxURL() string { return "s3://" + s.bucket + "/" + s.folder }

func (s *site) newSecret(value string) string {
	name := s.stack.Name + "/" + randomName()
	_, err := secretsmanager.NewFromConfig(account(s.T).Config()).CreateSecret(s.Context(), &secretsmanager.CreateSecretInput{Name: &name, SecretString: &value})
	must(s, err)
	return name
}

// clear judges what the functions did, and leaves the stack as it was when new.
func (s *site) clear() {
	ctx := context.Background()
	s.stack.Inject(emulator.Faults{})
	for _, machine := range s.ownMachines(ctx) {
		running, err := s.machines.ListExecutions(ctx, &sfn.ListExecutionsInput{StateMachineArn: machine, StatusFilter: types.ExecutionStatusRunning})
		must(s, err)
		for _, execution := range running.Executions {
			_, err := s.machines.StopExecution(ctx, &sfn.StopExecutionInput{ExecutionArn: execution.ExecutionArn})
			must(s, err)
		}
		_, err = s.machines.DeleteStateMachine(ctx, &sfn.DeleteStateMachineInput{StateMachineArn: machine})
		must(s, err)
	}
	s.killFunctions()
	client, table := dynamodb.NewFromConfig(account(s.T).Config()), new(s.stack.Env[names.Table])
	keys := &dynamodb.ScanInput{TableName: table, ProjectionExpression: new(names.PartitionKey + ", " + names.SortKey)}
	for pages := dynamodb.NewScanPaginator(client, keys); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		must(s, err)
		for _, key := range page.Items {
			_, err := client.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: table, Key: key})
			must(s, err)
		}
	}
	// A late invocation may have started a process meanwhile, which would remember the ID of the old state.
	s.killFunctions()
	s.clearOutput(ctx)
	seen := s.stack.TakeRecord()
	for _, denied := range seen.Denied {
		s.Error(denied)
	}
	if s.Failed() {
		s.Log("the functions' log:\n", seen.Log)
	}
}

func (s *site) killFunctions() {
	for _, function := range s.stack.Functions {
		function.Kill()
	}
}

// clearOutput leaves evidence and versions, which are named by their content and cannot be deleted.
func (s *site) clearOutput(ctx context.Context) {
	client, bucket := s3.NewFromConfig(account(s.T).Config()), new(s.stack.Env[names.Bucket])
	listed, err := client.ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: bucket})
	must(s, err)
	for _, object := range listed.Contents {
		if !strings.HasPrefix(*object.Key, "evidence/") && !strings.HasPrefix(*object.Key, "versions/") {
			_, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: bucket, Key: object.Key})
			must(s, err)
		}
	}
}

func (s *site) ownMachines(ctx context.Context) (arns []*string) {
	listed, err := s.machines.ListStateMachines(ctx, &sfn.ListStateMachinesInput{})
	must(s, err)
	for _, machine := range listed.StateMachines {
		if strings.HasPrefix(*machine.Name, names.MachinePrefix(s.stack.Name)) {
			arns = append(arns, machine.StateMachineArn)
		}
	}
	return arns
}

// token signs a person in.
func (s *site) token(name string, roles ...string) string {
	token, err := s.issuer.Keypair.SignJWT(jwt.MapClaims{
		"iss": s.issuer.Issuer(), "aud": s.issuer.ClientID, "sub": "id-of-" + name, "preferred_username": name, "groups": roles,
		"exp": time.Now().Add(time.Hour).Unix(),
	})
	must(s, err)
	return token
}

// programToken is what a client's credentials get: a scope, and no audience.
func (s *site) programToken(role string) string {
	token, err := s.issuer.Keypair.SignJWT(jwt.MapClaims{
		"iss": s.issuer.Issuer(), "sub": "jobs", "client_id": "jobs", "scope": "weir/" + role, "exp": time.Now().Add(time.Hour).Unix(),
	})
	must(s, err)
	return token
}

// needMoto skips a test that must reach into a function which a machine invokes.
func (s *site) needMoto() {
	if account(s.T).LocalStack {
		skip.Inapplicable(s, "LocalStack runs the task and audit functions out of the proxy's reach")
	}
}
