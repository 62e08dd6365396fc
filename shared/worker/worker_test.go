package worker_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// blocked is a step that notes its start in the worker's folder, and runs until the test writes the file release.
func blocked(name string) string {
	const script = "echo >> started; until [ -e release ]; do sleep 0.05; done"
	return fmt.Sprintf("{name: %s, host: etl1, needs: [], shell: '%s'}", name, script)
}

func (s *site) started() int {
	lines, _ := os.ReadFile(filepath.Join(s.home, "started")) // There is no file until a step has started.
	return len(lines)
}

func TestAWorkerRunsItsHostsStepsInItsOwnFolder(t *testing.T) {
	s := newSite(t, `[
		{name: ours, host: etl1, shell: cat note},
		{name: broken, host: etl1, needs: [], shell: exit 3},
		{name: theirs, host: etl2, needs: [], shell: "true"}]`)
	s.write("note", "from the worker's folder")
	s.startWorker("worker", 4, reliable)
	s.awaitStates("succeeded failed pending")
	if log := s.weir("logs", run+"/ours"); !strings.Contains(log, "from the worker's folder") {
		t.Errorf("the log is %q", log)
	}
}

func TestADrainingWorkerFinishesWhatItHasAndTakesNoMore(t *testing.T) {
	s := newSite(t, "["+blocked("a")+","+blocked("b")+","+blocked("c")+"]")
	var asked atomic.Int32
	w := s.startWorker("worker", 2, func(w http.ResponseWriter, r *http.Request, deliver http.HandlerFunc) {
		if strings.HasSuffix(r.URL.Path, "/take") {
			asked.Add(1)
		}
		deliver(w, r)
	})
	s.await("two steps have started", func() bool { return s.started() >= 2 })
	soFar := asked.Load()
	s.await("the worker has had time for a third", func() bool { return asked.Load() > soFar+10 })
	if listed := s.weir("workers"); !strings.Contains(listed, "etl1") {
		t.Errorf("a busy worker is not listed: %s", listed)
	}

	w.drain()
	s.write("release", "")
	s.must(w.wait())
	if states := s.states(); s.started() != 2 || strings.Count(states, "succeeded") != 2 {
		t.Errorf("%d steps started, and they are: %s", s.started(), states)
	}
	if listed := s.weir("workers"); strings.Contains(listed, "etl1") {
		t.Errorf("the worker did not sign off: %s", listed)
	}
}

func TestStoppingARunEndsItsStepOnTheWorker(t *testing.T) {
	s := newSite(t, "["+blocked("a")+"]")
	s.startWorker("worker", 1, reliable)
	s.await("the step has started", func() bool { return s.started() == 1 })
	s.weir("stop", run, "--yes")
	s.awaitStates("stopped")
}

func TestAWorkerThatIsRefusedEndsWithTheReason(t *testing.T) {
	s := newSite(t, "["+blocked("a")+"]")
	if err := s.startWorker("viewer", 1, reliable).wait(); err == nil || !strings.Contains(err.Error(), "role") {
		t.Errorf("the worker ended with %v", err)
	}
}

func TestOutputAndResultsArriveOnceOverAnUnreliableNetwork(t *testing.T) {
	const lines = 250_000
	s := newSite(t, fmt.Sprintf(`[
		{name: talk, host: etl1, needs: [], shell: "echo >> started; seq %d"},
		{name: land, host: etl1, needs: [],
		 load: {from: {file: a.csv}, to: {connection: dw, table: t}, columns: {id: int}, max_rejects: 2}}]`, lines))
	s.write("a.csv", "id\n1\nx\ny\n")

	var happened sync.Map
	first := func(event ...any) bool {
		_, before := happened.LoadOrStore(fmt.Sprint(event...), true)
		return !before
	}
	s.startWorker("worker", 2, func(w http.ResponseWriter, r *http.Request, deliver http.HandlerFunc) {
		body, _ := io.ReadAll(r.Body) // The server refuses one that is cut short.
		r.Body = io.NopCloser(bytes.NewReader(body))
		var dispatch struct {
			ID                   struct{ Step string }
			Log, Rejects, Report json.RawMessage
		}
		_ = json.Unmarshal(body, &dispatch) // Other calls have no body.
		switch step := dispatch.ID.Step; {
		case first("call"), dispatch.Report != nil && first("result of", step):
			// The call is lost.
		case dispatch.Log != nil && first("log of", step), dispatch.Rejects != nil && first("rejects of", step):
			// The server acts on the call, and its answer is lost.
			deliver(httptest.NewRecorder(), r)
		default:
			deliver(w, r)
			return
		}
		w.WriteHeader(http.StatusBadGateway)
	})
	s.awaitStates("succeeded succeeded")

	var want strings.Builder
	for n := 1; n <= lines; n++ {
		fmt.Fprintln(&want, n)
	}
	if log := s.weir("logs", run+"/talk"); log != want.String() || s.started() != 1 {
		t.Errorf("the step started %d times, and its log has %d bytes, want %d", s.started(), len(log), want.Len())
	}
	var rejects []struct{ Value string }
	s.must(json.Unmarshal([]byte(s.weir("rejects", run+"/land", "--json")), &rejects))
	if fmt.Sprint(rejects) != "[{x} {y}]" {
		t.Errorf("the rejects are %v", rejects)
	}
}
