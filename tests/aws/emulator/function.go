package emulator

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Function runs a deployed binary as Lambda does: one invocation to a process at a time, with processes reused.
type Function struct {
	emulator *Emulator
	stack    *Stack
	name     string
	binary   string
	env      []string
	policy   policy

	mu      sync.Mutex
	timeout time.Duration
	idle    []*sandbox
	all     []*sandbox
}

// Fault is a failed invocation, in Lambda's form.
type Fault struct {
	Type    string `json:"errorType"`
	Message string `json:"errorMessage"`
}

func (f *Fault) Error() string { return f.Type + ": " + f.Message }

// Binary is the path of the program that was deployed.
func (f *Function) Binary() string { return f.binary }

// SetTimeout changes the time limit, and returns the one before.
func (f *Function) SetTimeout(timeout time.Duration) time.Duration {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.timeout, timeout = timeout, f.timeout
	return timeout
}

// Kill ends the function's processes without warning, busy or not.
func (f *Function) Kill() {
	f.mu.Lock()
	all := f.all
	f.all, f.idle = nil, nil
	f.mu.Unlock()
	for _, sandbox := range all {
		sandbox.kill()
	}
}

// KillBusy ends the processes that are serving an invocation, and tells whether there were any.
func (f *Function) KillBusy() (found bool) {
	f.mu.Lock()
	busy := slices.DeleteFunc(slices.Clone(f.all), func(box *sandbox) bool { return slices.Contains(f.idle, box) })
	f.mu.Unlock()
	for _, box := range busy {
		found = box.command.Process.Kill() == nil || found
		<-box.exited
	}
	return found
}

// Invoke returns the function's answer, or a Fault.
func (f *Function) Invoke(payload []byte) ([]byte, *Fault) {
	f.stack.count(Invocations, 1)
	box, timeout, err := f.take()
	if err != nil {
		return nil, &Fault{"Runtime.InvalidEntrypoint", err.Error()}
	}
	box.invocations <- invocation{payload, time.Now().Add(timeout)}
	select {
	case answer := <-box.answers:
		f.mu.Lock()
		defer f.mu.Unlock()
		f.idle = append(f.idle, box)
		return answer.payload, answer.fault
	case <-box.exited:
		return nil, &Fault{"Runtime.ExitError", box.command.ProcessState.String()}
	case <-time.After(timeout):
		box.kill()
		return nil, &Fault{"Sandbox.Timedout", "Task timed out after " + timeout.String()}
	}
}

func (f *Function) serveInvocation(w http.ResponseWriter, payload []byte) {
	answer, fault := f.Invoke(payload)
	if fault != nil {
		w.Header().Set("X-Amz-Function-Error", "Unhandled")
		answer, _ = json.Marshal(fault)
	}
	_, _ = w.Write(answer)
}

func (f *Function) take() (*sandbox, time.Duration, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for len(f.idle) > 0 {
		box := f.idle[len(f.idle)-1]
		f.idle = f.idle[:len(f.idle)-1]
		select {
		case <-box.exited:
		default:
			return box, f.timeout, nil
		}
	}
	box, err := f.startSandbox()
	if err == nil {
		f.all = append(f.all, box)
	}
	return box, f.timeout, err
}

// sandbox is one process, with a runtime API of its own.
type sandbox struct {
	command     *exec.Cmd
	invocations chan invocation
	answers     chan answer
	exited      chan struct{}
}

type invocation struct {
	payload  []byte
	deadline time.Time
}

type answer struct {
	payload []byte
	fault   *Fault
}

func (f *Function) startSandbox() (*sandbox, error) {
	box := &sandbox{
		command: exec.Command(f.binary), invocations: make(chan invocation, 1),
		answers: make(chan answer, 1), exited: make(chan struct{}),
	}
	// This stands for the sandbox's own /tmp, and is removed with the cloud assembly.
	tmp, err := os.MkdirTemp(filepath.Dir(filepath.Dir(f.binary)), "tmp")
	if err != nil {
		return nil, err
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /2018-06-01/runtime/invocation/next", box.serveNext)
	routes.HandleFunc("POST /2018-06-01/runtime/invocation/{id}/{kind}", box.serveAnswer)
	runtime := httptest.NewServer(routes)
	box.command.Dir = filepath.Dir(f.binary)
	box.command.Env = append(f.emulator.clientEnv(f.name), "PATH=/usr/local/bin:/usr/bin:/bin", "TMPDIR="+tmp,
		"AWS_LAMBDA_FUNCTION_NAME="+f.name, "AWS_LAMBDA_RUNTIME_API="+strings.TrimPrefix(runtime.URL, "http://"))
	box.command.Env = append(box.command.Env, f.env...)
	box.command.Stdout, box.command.Stderr = f.stack, f.stack
	if err := box.command.Start(); err != nil {
		runtime.Close()
		return nil, err
	}
	go func() {
		_ = box.command.Wait()
		close(box.exited)
		runtime.Close()
	}()
	return box, nil
}

func (s *sandbox) serveNext(w http.ResponseWriter, _ *http.Request) {
	select {
	case next := <-s.invocations:
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", rand.Text())
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(next.deadline.UnixMilli(), 10))
		_, _ = w.Write(next.payload)
	case <-s.exited:
	}
}

// maxAnswer is Lambda's limit on a synchronous payload.
const maxAnswer = 6 << 20

func (s *sandbox) serveAnswer(w http.ResponseWriter, r *http.Request) {
	payload, _ := io.ReadAll(r.Body)
	result := answer{payload: payload}
	if r.PathValue("kind") == "error" {
		result = answer{fault: &Fault{}}
		_ = json.Unmarshal(payload, result.fault)
	} else if len(payload) > maxAnswer {
		result = answer{fault: &Fault{"Function.ResponseSizeTooLarge", "the answer is over 6 MB"}}
	}
	s.answers <- result
	w.WriteHeader(http.StatusAccepted)
}

func (s *sandbox) kill() {
	_ = s.command.Process.Kill()
	<-s.exited
}
