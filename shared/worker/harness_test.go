package worker_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/worker"
	"github.com/weir-etl/weir/tests/scenarios"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "weir-worker-")
	if err == nil {
		binary, err = scenarios.BuildWith(dir, false)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

const run = "daily/2026-11-30"

// site is a real weir serve, with one run that waits for a worker of the host etl1.
type site struct {
	*testing.T
	// project is the server's folder, and home the worker's.
	project, home string
	server        *url.URL
}

// newSite takes the steps of the group daily, as a YAML list.
func newSite(t *testing.T, steps string) *site {
	t.Parallel()
	s := &site{T: t, project: t.TempDir(), home: t.TempDir()}
	definitions := "{name: p, connections: {dw: 'sqlite:dw.db'}, groups: {daily: {steps: " + steps + "}}}"
	s.must(os.WriteFile(filepath.Join(s.project, "weir.yaml"), []byte(definitions), 0o600))

	server := exec.Command(binary, "-C", s.project, "serve", "--listen", "127.0.0.1:0", "--json")
	logs, err := server.StderrPipe()
	s.must(err)
	s.must(server.Start())
	t.Cleanup(func() {
		s.must(server.Process.Signal(os.Interrupt))
		_ = server.Wait() // An interrupt is no clean exit.
	})
	var started struct{ URL string }
	for lines := bufio.NewScanner(logs); started.URL == "" && lines.Scan(); {
		s.must(json.Unmarshal(lines.Bytes(), &started))
	}
	go func() { _, _ = io.Copy(io.Discard, logs) }() // A full pipe would stop the server.
	s.server, err = url.Parse(started.URL)
	s.must(err)

	start := strings.NewReader(`{"group": "daily", "cycle": "2026-11-30"}`)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, started.URL+"/api/runs", start)
	s.must(err)
	request.Header.Set("Authorization", "Bearer "+s.token("operator"))
	response, err := http.DefaultClient.Do(request)
	s.must(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatal("the run did not start:", response.Status)
	}
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// weir returns a command's output. Its exit code is no fault, since that also tells how a run stands.
func (s *site) weir(args ...string) string {
	output, _ := exec.Command(binary, append([]string{"-C", s.project}, args...)...).Output()
	return string(output)
}

func (s *site) token(role string) string {
	return strings.TrimSpace(s.weir("token", "create", role, "--role", role))
}

// states gives the status of each step.
func (s *site) states() string {
	var status struct{ Steps []struct{ Status string } }
	s.must(json.Unmarshal([]byte(s.weir("status", run, "--json")), &status))
	var states []string
	for _, step := range status.Steps {
		states = append(states, step.Status)
	}
	return strings.Join(states, " ")
}

func (s *site) await(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting until %s; the steps are: %s", what, s.states())
		}
	}
}

func (s *site) awaitStates(want string) {
	s.Helper()
	s.await("the steps are: "+want, func() bool { return s.states() == want })
}

func (s *site) write(name, content string) {
	s.must(os.WriteFile(filepath.Join(s.home, name), []byte(content), 0o600))
}

// network carries one of the worker's calls. Calling deliver hands it to the server, and sends back the answer.
type network func(w http.ResponseWriter, r *http.Request, deliver http.HandlerFunc)

func reliable(w http.ResponseWriter, r *http.Request, deliver http.HandlerFunc) { deliver(w, r) }

// running is a worker at work.
type running struct {
	// drain asks it to end, as SIGTERM does.
	drain func()
	// wait returns what Run did.
	wait func() error
}

func (s *site) startWorker(role string, parallel int, carry network) running {
	proxy := httputil.NewSingleHostReverseProxy(s.server)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		carry(w, r, proxy.ServeHTTP)
	}))
	token, runner := s.token(role), local.NewRunner(s.home)
	w := worker.Worker{
		Client: client.Remote(front.URL, func(context.Context) (string, error) { return token, nil }),
		Runner: runner, Host: "etl1", Parallel: parallel, Poll: 20 * time.Millisecond,
	}
	ctx, drain := context.WithCancel(s.Context())
	ended := make(chan error, 1)
	go func() { ended <- w.Run(ctx) }()
	wait := sync.OnceValue(func() error { return <-ended })
	s.Cleanup(func() {
		s.write("release", "")
		_ = wait() // A test that cares has looked.
		front.Close()
		s.must(runner.Close())
	})
	return running{drain: drain, wait: wait}
}
