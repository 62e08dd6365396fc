// Package engine puts together the parts that hold every rule about runs, steps, gates and the ledger. They are the
// only writers of state. Each is a package below this one, and docs/architecture.md says which holds what.
package engine

import (
	"context"
	"time"

	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/auth"
	"github.com/weir-etl/weir/shared/blobs"
	"github.com/weir-etl/weir/shared/engine/admission"
	"github.com/weir-etl/weir/shared/engine/adoption"
	"github.com/weir-etl/weir/shared/engine/arrivals"
	"github.com/weir-etl/weir/shared/engine/attempts"
	"github.com/weir-etl/weir/shared/engine/backfills"
	"github.com/weir-etl/weir/shared/engine/certificates"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/holds"
	"github.com/weir-etl/weir/shared/engine/logs"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/outbox"
	"github.com/weir-etl/weir/shared/engine/passes"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/reports"
	"github.com/weir-etl/weir/shared/engine/retention"
	"github.com/weir-etl/weir/shared/engine/rounds"
	"github.com/weir-etl/weir/shared/engine/schedules"
	"github.com/weir-etl/weir/shared/engine/seals"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/engine/verification"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/store"
)

// Engine is the parts that front ends call. It is safe for concurrent use, and any number of them may share a store.
type Engine struct {
	// These take people's commands.
	Definitions *definitions.Library
	Starts      *starts.Starter
	Gates       *gates.Desk
	Operations  *operations.Operator
	Backfills   *backfills.Filler
	Schedules   *schedules.Scheduler
	Adoption    *adoption.Adopter
	Seals       *seals.Sealer
	Auth        *auth.Registry

	// These only read.
	Queries      *queries.Reader
	Logs         *logs.Reader
	Certificates *certificates.Issuer
	Data         *verification.Verifier
	Reports      *reports.Writer

	// Passes answers the orchestrator, and Workers the workers.
	Passes  *passes.Driver
	Workers *attempts.Dispatcher

	// These have work only at a tick.
	records   *state.Store
	rounds    *rounds.TimeSharer
	admission *admission.Controller
	outbox    *outbox.Outbox
	holds     *holds.Keeper
	retention *retention.Pruner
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
	// Relists is set if a tick can reach the databases and make a version, so that a scheduled run takes in new tables.
	Relists bool
	// Heartbeat is how often a running attempt renews its lease, which lasts six of them. Default: 10 seconds.
	Heartbeat time.Duration
	// TickWidth is how many groups, gates or runs a tick works on at once. Default: 1.
	TickWidth int
	// Observe, if set, is told of each event after it is stored.
	Observe func(context.Context, state.Event)
	// Announce, if set, is sent every alert, besides the project's own channels.
	Announce func(context.Context, alerts.Alert) error
	// URL is the API's address, for the links in alerts.
	URL string
	// Signer signs decisions and certificates. Only an engine behind the API needs one.
	Signer proof.Signer
}

// Orchestrator walks a group's graph, asking Passes about each step and about the end.
type Orchestrator interface {
	definitions.Machines
	passes.Executions
	passes.Waker
	queries.Linker
}

// Runner does the work of steps, and whatever else takes a connection. Each part is given only what it calls.
type Runner interface {
	jobs.StepRunner
	spec.Databases
	starts.Inputs
	arrivals.Watched
	operations.RollbackChecker
	adoption.Warehouse
	retention.Copies
	outbox.Sender
	verification.Warehouse
}

// New returns an engine on a runtime's adapters.
func New(o Options) *Engine {
	if o.Heartbeat == 0 {
		o.Heartbeat = 10 * time.Second
	}
	if o.Observe == nil {
		o.Observe = func(context.Context, state.Event) {}
	}
	records := state.New(o.Store, o.Blobs, o.Observe, o.Alive)
	unsent := outbox.New(records, o.Runner, o.Announce, o.URL)
	admitter := admission.New(records, o.Driven, o.Heartbeat)
	held := holds.New(records, o.Runner, unsent)
	tokens := passes.NewTokens(records, admitter, unsent, o.Orchestrator)
	process := attempts.Process{Name: o.Owner, Heartbeat: o.Heartbeat}
	executor := attempts.NewExecutor(records, o.Runner, held, unsent, tokens, process)
	driver := passes.NewDriver(tokens, executor, held, o.Orchestrator)

	library := definitions.New(records, o.Runner, o.Orchestrator)
	verifier := verification.New(records, o.Runner)
	operator := operations.New(records, o.Runner, o.Signer, driver.Launch)
	watcher := arrivals.New(records, o.Runner, operator, driver.Launch)
	starter := starts.New(records, o.Runner, watcher, unsent, driver.Launch)
	scheduler := schedules.New(records, starter)
	if o.Relists {
		scheduler.Relist = library.Relist
	}
	filler := backfills.New(records, admitter, starter, operator)
	if !o.OneCommand {
		driver.AfterEnd = filler.MakeRoom
	}

	return &Engine{
		Definitions:  library,
		Starts:       starter,
		Gates:        gates.NewDesk(records, o.Signer, driver.Launch),
		Operations:   operator,
		Backfills:    filler,
		Schedules:    scheduler,
		Adoption:     adoption.New(records, o.Runner),
		Seals:        seals.New(records, verifier, unsent, o.Signer, driver.SpreadRedos),
		Auth:         auth.New(records),
		Queries:      queries.New(records, admitter, o.Orchestrator),
		Logs:         logs.NewReader(records),
		Certificates: certificates.New(records, o.Signer),
		Data:         verifier,
		Reports:      reports.New(records, library, verifier, o.Signer),
		Passes:       driver,
		Workers:      attempts.NewDispatcher(executor, admitter),

		records:   records,
		rounds:    rounds.New(records, o.TickWidth),
		admission: admitter,
		outbox:    unsent,
		holds:     held,
		retention: retention.New(records, o.Runner),
	}
}
