package emulator

import (
	"bytes"
	"io"
	"net/http"
	"strings"
)

// Faults is how the proxy interferes with the requests of a stack's functions.
type Faults struct {
	// Lose names an operation, such as states:StartExecution, that fails without reaching the emulator.
	Lose string
	// Rewrite changes the body of each request.
	Rewrite func(body []byte) []byte
	// Throttle is called before each piece of a CSV file goes to a function, with how much of the response has gone.
	// By blocking, it holds a load at a known place.
	Throttle func(sent int)
	// Dynamo is asked about each call to DynamoDB.
	Dynamo func(writes bool) Mishap
}

// Inject replaces the faults.
func (s *Stack) Inject(faults Faults) { s.faults.Store(&faults) }

// interfere returns the writer for the response, or nil if it has answered.
func (s *Stack) interfere(c call, w http.ResponseWriter, r *http.Request, body []byte) http.ResponseWriter {
	switch faults := s.faults.Load(); {
	case faults == nil:
	case faults.Lose == c.operation:
		http.Error(w, `{"__type": "Lost", "message": "the test lost this request"}`, http.StatusBadRequest)
		return nil
	case faults.Rewrite != nil:
		body = faults.Rewrite(body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		r.ContentLength = int64(len(body))
	case faults.Throttle != nil && r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, ".csv"):
		return &throttledWriter{ResponseWriter: w, throttle: faults.Throttle}
	}
	return w
}

type throttledWriter struct {
	http.ResponseWriter
	throttle func(sent int)
	sent     int
}

func (w *throttledWriter) Write(p []byte) (int, error) {
	w.throttle(w.sent)
	w.sent += len(p)
	return w.ResponseWriter.Write(p)
}
