package emulator

import (
	"io"
	"maps"
	"slices"
	"sync"
)

// The counts in a Record that are not operations.
const (
	Invocations = "invocations"
	WriteUnits  = "write units"
)

// Record is what a stack's functions have done.
type Record struct {
	// Log is their output.
	Log string
	// Counts holds their requests by operation, such as dynamodb:Query.
	Counts map[string]int
	// Published holds the messages that they sent to topics.
	Published []Message
	// Denied describes the requests that their policies did not allow.
	Denied []string
}

// Message is one that went to SNS.
type Message struct{ Topic, Subject, Text string }

type recorder struct {
	mu        sync.Mutex
	log       []byte
	copy      io.Writer
	counts    map[string]int
	published []Message
	denied    []string
}

// Record returns what has happened since TakeRecord.
func (r *recorder) Record() Record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return Record{string(r.log), maps.Clone(r.counts), slices.Clone(r.published), slices.Clone(r.denied)}
}

// TakeRecord returns the record, and begins a new one. The functions must be idle.
func (r *recorder) TakeRecord() Record {
	record := r.Record()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = nil
	r.counts = nil
	r.published = nil
	r.denied = nil
	return record
}

// TakeCounts returns the record's counts, and sets them to zero.
func (r *recorder) TakeCounts() map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	counts := r.counts
	r.counts = nil
	return counts
}

// CopyLog sends the functions' output to w as well, or with nil stops that.
func (r *recorder) CopyLog(w io.Writer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.copy = w
}

func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.log = append(r.log, p...)
	if r.copy != nil {
		return r.copy.Write(p)
	}
	return len(p), nil
}

func (r *recorder) count(what string, n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counts == nil {
		r.counts = map[string]int{}
	}
	r.counts[what] += n
}

func (r *recorder) publish(message Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.published = append(r.published, message)
}

func (r *recorder) deny(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.denied, message) {
		r.denied = append(r.denied, message)
	}
}
