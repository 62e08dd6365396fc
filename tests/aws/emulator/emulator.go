// Package emulator puts a proxy in front of moto or LocalStack, and deploys Weir's stack there with the real cdk
// command.
//
//	SDK, cdk ─► proxy ─► moto or LocalStack
//	              └────► the functions' own binaries, over the Lambda runtime API
//
// The proxy also checks each call that a function makes against its policy, and stands in for API Gateway.
package emulator

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
)

// Region is where everything is deployed.
const Region = "us-east-1"

// testKey is the access key of the tests themselves. A function's key is its name.
const testKey = "test"

// Emulator is an empty AWS account.
type Emulator struct {
	// URL is the address of the proxy.
	URL string
	// LocalStack is set if AWS_ENDPOINT_URL named the emulator. It runs the functions that machines invoke by itself.
	LocalStack bool

	front    *httptest.Server
	proxy    *httputil.ReverseProxy
	stopMoto func()
	account  string
	// The mutex dynamo guards moto's DynamoDB and unanswered, which holds the requests whose replies were lost.
	dynamo     sync.Mutex
	unanswered map[string]bool

	mu        sync.Mutex
	functions map[string]*Function
}

// Start uses the emulator that AWS_ENDPOINT_URL names, or else starts moto.
func Start() (*Emulator, error) {
	e := &Emulator{functions: map[string]*Function{}, unanswered: map[string]bool{}, stopMoto: func() {}}
	e.front = httptest.NewUnstartedServer(http.HandlerFunc(e.serve))
	e.URL = "http://" + e.front.Listener.Addr().String()
	backend := os.Getenv("AWS_ENDPOINT_URL")
	e.LocalStack = backend != ""
	if !e.LocalStack {
		var err error
		var complaints recorder
		if backend, e.stopMoto, err = startMoto(e.port(), &complaints); err != nil {
			return nil, fmt.Errorf("%w%s", err, strings.TrimRight("\n"+complaints.Record().Log, "\n"))
		}
	}
	target, err := url.Parse(backend)
	if err != nil {
		return nil, err
	}
	e.proxy = httputil.NewSingleHostReverseProxy(target)
	e.proxy.ErrorLog = log.New(io.Discard, "", 0) // A killed function breaks its connections.
	e.front.Start()
	return e, nil
}

// Close ends every process that the emulator started.
func (e *Emulator) Close() {
	e.stopMoto()
	for _, function := range e.functions {
		function.Kill()
	}
	e.front.CloseClientConnections()
	e.front.Close()
}

func (e *Emulator) port() string { return e.URL[strings.LastIndex(e.URL, ":")+1:] }

// Config is for the tests' own clients, which no policy limits.
func (e *Emulator) Config() aws.Config {
	return aws.Config{
		Region: Region, BaseEndpoint: &e.URL,
		Credentials: credentials.NewStaticCredentialsProvider(testKey, "test", ""),
	}
}

// ClientEnv is for a program that no policy limits.
func (e *Emulator) ClientEnv() []string { return e.clientEnv(testKey) }

// clientEnv points a program at the proxy, and away from any real account.
func (e *Emulator) clientEnv(accessKey string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + e.URL, "AWS_REGION=" + Region, "AWS_ACCESS_KEY_ID=" + accessKey,
		"AWS_SECRET_ACCESS_KEY=test",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

var (
	invocationPath = regexp.MustCompile(`^/2015-03-31/functions/(?:.*:)?([\w-]+)/invocations$`)
	signedBy       = regexp.MustCompile(`Credential=([^/]+)/[^/]+/[^/]+/([^/]+)/`)
)

func (e *Emulator) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	if path := invocationPath.FindStringSubmatch(r.URL.Path); path != nil {
		e.function(path[1]).serveInvocation(w, body)
		return
	}
	var key, service string
	if signature := signedBy.FindStringSubmatch(r.Header.Get("Authorization")); signature != nil {
		key, service = signature[1], signature[2]
	}
	caller := e.function(key)
	if caller != nil {
		call := describeCall(service, r, body, e.account)
		if !caller.authorize(call, w) {
			return
		}
		w = caller.stack.interfere(call, w, r, body)
		if w == nil {
			return
		}
	}
	if service == "dynamodb" {
		e.serveDynamo(w, r, body, caller)
		return
	}
	e.proxy.ServeHTTP(w, r)
}

func (e *Emulator) function(name string) *Function {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.functions[name]
}
