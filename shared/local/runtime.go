// Package local is the embedded runtime: the engine on SQLite and files in the project's .weir folder, with
// goroutines as its orchestrator.
package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/blobs/disk"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/proof"
	"github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/store/sqlite"
)

// heartbeat paces progress bars, and how soon a step that is being redone stops. Leases here do not depend on it.
const heartbeat = 250 * time.Millisecond

// Options say which state to open, and what this process does with it.
type Options struct {
	// Dir is the project folder, as an absolute path.
	Dir string
	Env string
	// Drive makes this process do the work of the runs that it starts. Otherwise it only records changes.
	Drive bool
	// Serve is set for a process that will call KeepTime, and so drives every run that no other does.
	Serve bool
	// URL is where this process serves the API, for the links in alerts.
	URL string
	// Observe is as in engine.Options.
	Observe func(context.Context, state.Event)
	// Fault is told when a run cannot be driven, because its state cannot be read or written.
	Fault func(error)
}

// Runtime is one process's use of a project's state. Any number of processes may share that.
type Runtime struct {
	Engine *engine.Engine
	Runner *kinds.Runner

	store        *sqlite.Store
	owners       owners
	lock         *os.File
	orchestrator *orchestrator
}

// Open opens a project's state, and creates it if need be. When ctx ends, running steps are interrupted.
func Open(ctx context.Context, options Options) (*Runtime, error) {
	root := filepath.Join(options.Dir, ".weir")
	dir := filepath.Join(root, "state", options.Env)
	r := &Runtime{owners: owners(filepath.Join(dir, "owners"))}
	if err := os.MkdirAll(string(r.owners), 0o770); err != nil {
		return nil, err
	}
	// The folder is kept out of Git, since state holds samples of data, and secrets may lie beside it.
	if err := os.WriteFile(filepath.Join(root, ".gitignore"), []byte("*\n"), 0o666); err != nil {
		return nil, err
	}
	var err error
	r.store, err = sqlite.Open(filepath.Join(dir, "state.db"))
	if err != nil {
		return nil, err
	}
	r.lock, err = r.owners.join()
	if err != nil {
		return nil, errors.Join(err, r.store.Close())
	}
	r.Runner = NewRunner(options.Dir)
	r.orchestrator = newOrchestrator(ctx, options, r.owners)
	r.Engine = engine.New(engine.Options{
		Store:        r.store,
		Blobs:        disk.Store(dir),
		Orchestrator: r.orchestrator,
		Runner:       r.Runner,
		Owner:        filepath.Base(r.lock.Name()),
		Alive:        r.owners.alive,
		Driven:       r.orchestrator.anyoneDrives,
		OneCommand:   !options.Serve,
		Relists:      true,
		Heartbeat:    heartbeat,
		Observe:      r.orchestrator.observe,
		URL:          options.URL,
		Signer:       proof.KeyFile(filepath.Join(dir, "signing.pem")),
	})
	r.orchestrator.engine = r.Engine
	return r, nil
}

// HasState tells whether a project's folder holds state for an environment.
func HasState(dir, env string) bool {
	_, err := os.Stat(filepath.Join(dir, ".weir", "state", env))
	return err == nil
}

// Drive carries a run on, if this process drives runs and that one can go further.
func (r *Runtime) Drive(id jobs.RunID) { r.orchestrator.pickUp(id) }

// Close waits until the runs that this process drives have ended, wait for a person, or have been interrupted.
func (r *Runtime) Close() error {
	r.orchestrator.drivers.Wait()
	r.owners.release(r.lock)
	return errors.Join(r.Runner.Close(), r.store.Close())
}

// NewRunner returns a runner of steps in a folder, with this machine's variables and secrets.
func NewRunner(dir string) *kinds.Runner {
	secrets := secretsIn(filepath.Join(dir, ".weir", "secrets"))
	return kinds.New(kinds.Options{Dir: dir, Env: os.LookupEnv, Secret: secrets, Lasting: true})
}

var notInVariable = regexp.MustCompile(`[^A-Z0-9]`)

// secretsIn finds a secret in an environment variable, or else in a file.
func secretsIn(dir string) func(context.Context, string) (string, error) {
	return func(_ context.Context, name string) (string, error) {
		variable := "WEIR_SECRET_" + notInVariable.ReplaceAllString(strings.ToUpper(name), "_")
		if value, ok := os.LookupEnv(variable); ok {
			return value, nil
		}
		value, err := fs.ReadFile(os.DirFS(dir), name)
		if err != nil {
			return "", fmt.Errorf("set %s, or put the secret in .weir/secrets (%w)", variable, err)
		}
		return strings.TrimRight(string(value), "\r\n"), nil
	}
}
