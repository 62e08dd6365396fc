package faults

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/weir-etl/weir/tests/scenarios"
)

var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "weir-faults-")
	if err == nil {
		binary, err = scenarios.Build(dir)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(dir)
	// Trials spend much of their time waiting for a lease or a stall to end.
	_ = flag.Set("test.parallel", "8")
	m.Run()
}

func TestFaults(t *testing.T) {
	t.Parallel()
	plans := Soak(t)
	if plans == nil {
		plans = []Plan{{Seed: 3, Faults: 4}, {Seed: 1, Faults: 3}, {Seed: 2, Faults: 3}}
	}
	runTrials(t, plans)
}

// A trial with a few faults ends after a cycle or two, so these take the operator through the rest.
func TestEveryCourse(t *testing.T) {
	t.Parallel()
	runTrials(t, []Plan{{Seed: 8, EveryCourse: true}})
}

func runTrials(t *testing.T, plans []Plan) {
	var counts Counts
	t.Cleanup(func() { t.Log(&counts) })
	for _, plan := range plans {
		engine, served := []string{"postgres", "mysql", "sqlite"}[plan.Seed%3], plan.Seed%6 >= 3
		t.Run(fmt.Sprintf("seed=%d,%s,served=%t", plan.Seed, engine, served), func(t *testing.T) {
			t.Parallel()
			trial := NewTrial(t, plan, binary, engine, &counts)
			runtime := Runtime{Connect: func(url string) string { return url }, Files: folder{t, t.TempDir()}, Faults: trial.Disks()}
			if served {
				addServer(trial, &runtime)
			} else {
				runtime.Faults = append(runtime.Faults, Fault{Name: "kill weir run", Weight: 7, Strike: trial.Runner().Kill})
			}
			trial.Run(runtime)
		})
	}
}

// addServer runs weir serve and a worker. Each start of the server repeats the tick of that minute.
func addServer(trial *Trial, runtime *Runtime) {
	server, worker := trial.NewProcess(), trial.NewProcess()
	runtime.Host = "elsewhere"
	runtime.Faults = append(runtime.Faults,
		Fault{Name: "kill weir serve", Weight: 6, Strike: server.Kill},
		Fault{Name: "kill weir worker", Weight: 2, Strike: worker.Kill})
	runtime.Serve = func() Server {
		token := func(name, role string) string { return trial.Weir("token", "create", name, "--role", role) }
		address := freeAddress(trial.T)
		s := Server{URL: "http://" + address, Operator: token("operator", "admin"), Auditor: token("auditor", "admin")}
		worker.Keep([]string{"WEIR_URL=" + s.URL, "WEIR_TOKEN=" + token("worker", "worker")}, "worker", "--host", runtime.Host, "--poll", "100ms")
		server.Keep(nil, "serve", "--listen", address)
		return s
	}
}

// freeAddress is below the range from which the system hands out ports, so nothing takes it while a server restarts.
func freeAddress(t *testing.T) string {
	var err error
	for range 100 {
		var listener net.Listener
		if listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", 10000+(os.Getpid()*100+int(ports.Add(1)))%10000)); err == nil {
			defer listener.Close()
			return listener.Addr().String()
		}
	}
	t.Fatal(err)
	return ""
}

var ports atomic.Int32

// folder is Files on disk.
type folder struct {
	t   *testing.T
	dir string
}

func (f folder) URL() string { return "file:" + f.dir }

func (f folder) Put(name, content string) {
	must(f.t, os.WriteFile(filepath.Join(f.dir, name), []byte(content), 0o600))
}

func (f folder) Exports() map[string]string {
	entries, err := os.ReadDir(filepath.Join(f.dir, "out"))
	if !errors.Is(err, fs.ErrNotExist) {
		must(f.t, err)
	}
	contents := map[string]string{}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(f.dir, "out", entry.Name()))
		must(f.t, err)
		contents[entry.Name()] = string(content)
	}
	return contents
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
