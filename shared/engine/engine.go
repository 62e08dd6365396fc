// Package engine holds every rule about runs, steps, gates and the ledger, and is the only writer of state.
//
// An orchestrator asks Advance what each step should do; people's commands arrive as Start, Decide and Rerun.
// Both read a view of the run, and commit one small conditional change.
package engine

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/blobs"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Engine is safe for concurrent use, and any number of them may share a store.
type Engine struct {
	options Options

	mutex    sync.Mutex
	versions map[string]*version
	state    string
	// dropped holds the leases whose end this process could not store. Tied to it, they would otherwise last as it does.
	dropped sync.Map
	// tried is the version of the last dry run of an apply. supposed, if set, is taken for the newest.
	tried    atomic.Pointer[version]
	supposed *version
}

// Options holds the adapters of one runtime.
type Options struct {
	Store        store.Store
	Blobs        blobs.Store
	Orchestrator Orchestrator
	Runner       Runner

	// Owner names this process in the leases that it takes.
	Owner string
	// Alive, if set, tells whether a lease's owner still runs, and leases then never expire by the clock.
	Alive func(owner string) bool
	// Driven, if set, tells whether anything is carrying a run on. Without it, something always is.
	Driven func(jobs.RunID) bool
	// OneCommand is set if the process lasts only for one command, and so carries on no backfill unasked.
	OneCommand bool
	// Heartbeat is how often a running attempt renews its lease, which lasts six of them. Default: 10 seconds.
	Heartbeat time.Duration
	// TickWidth is how many groups, gates or runs a tick works on at once. Default: 1.
	TickWidth int
	// Observe, if set, is told of each event after it is stored.
	Observe func(context.Context, Event)
	// Announce, if set, is sent every alert, besides the project's own channels.
	Announce func(context.Context, alerts.Alert) error
	// URL is the API's address, for the links in alerts.
	URL string
	// Signer signs decisions and certificates. Only an engine behind the API needs one.
	Signer proof.Signer
}

// New returns an engine on a runtime's adapters.
func New(options Options) *Engine {
	if options.Heartbeat == 0 {
		options.Heartbeat = 10 * time.Second
	}
	if options.Observe == nil {
		options.Observe = func(context.Context, Event) {}
	}
	return &Engine{options: options, versions: map[string]*version{}}
}

// Pass is one execution over a run. The first is number 1.
type Pass struct {
	jobs.RunID
	Number int `json:"pass"`
}

// Orchestrator walks a group's graph, asking Advance about each step and EndPass at the end.
type Orchestrator interface {
	// Plan returns the definition of a group's machine, or why the group cannot run here. It has no effects.
	// An empty definition means that the group needs no machine.
	Plan(project *spec.Project, group string) (definition string, err error)
	// Publish makes a machine that never changes, and returns its name.
	Publish(ctx context.Context, group, definition string) (machine string, err error)
	// Retire removes a machine that no run uses. It may be gone already.
	Retire(ctx context.Context, machine string) error
	// Start begins a pass, unless it has begun before.
	Start(ctx context.Context, pass Pass, machine string) error
	// Running is false if the pass never began, or is over.
	Running(ctx context.Context, pass Pass, machine string) (bool, error)
	// Wake makes a parked token's step ask again. A token that is no longer valid is no error.
	Wake(ctx context.Context, token string) error
	// Link is a web address at which to watch the pass, or empty.
	Link(pass Pass, machine string) string
}

// Runner does the work of steps.
type Runner interface {
	jobs.StepRunner
	// Changed says, a sentence each, how the files that the job would read differ from those read before.
	Changed(ctx context.Context, job jobs.Job, before []jobs.Input) ([]string, error)
	// Rows runs a read-only query, and returns at most one row more than spec.MaxForEach.
	Rows(ctx context.Context, project *spec.Project, connection, sql string) (columns []string, rows [][]*string, err error)
	// CheckRollback says why loads, given last first, cannot be rolled back. It changes nothing.
	CheckRollback(ctx context.Context, loads []jobs.Job) error
	// Claims says who else has published the rows that a job would write. It changes nothing.
	Claims(ctx context.Context, job jobs.Job) (jobs.Claims, error)
	// TakeOver makes the job's step the owner of those claims.
	TakeOver(ctx context.Context, job jobs.Job, taken []jobs.Claim) error
	// Prune drops a load's rollback copy, if it has expired.
	Prune(ctx context.Context, load jobs.Job) error
	// Complete lists the watched files that have been written whole, without their digests.
	Complete(ctx context.Context, project *spec.Project, watch spec.Watch) ([]jobs.Input, error)
	// Digest returns the SHA-256 of the first Size bytes of the version of a file that Complete listed.
	Digest(ctx context.Context, project *spec.Project, file jobs.Input) (string, error)
	// Send delivers an alert to one channel.
	Send(ctx context.Context, project *spec.Project, channel spec.Channel, alert alerts.Alert) error
}
