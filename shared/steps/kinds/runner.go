package kinds

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/weir-etl/weir/shared/advice"
	"github.com/weir-etl/weir/shared/advice/commands"
	"github.com/weir-etl/weir/shared/alerts"
	"github.com/weir-etl/weir/shared/alerts/channels"
	"github.com/weir-etl/weir/shared/files"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/audit"
	"github.com/weir-etl/weir/shared/steps/held"
	"github.com/weir-etl/weir/shared/steps/replicate"
	"github.com/weir-etl/weir/shared/steps/snapshots"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Options describe the place where steps run.
type Options struct {
	// Dir is the project folder.
	Dir string
	// Env looks up ${env:NAME}; Secret, ${secret:NAME}.
	Env    func(name string) (string, bool)
	Secret func(ctx context.Context, name string) (string, error)
	// Location opens a connection that holds files elsewhere. Default: by its scheme, with the usual AWS settings.
	Location func(ctx context.Context, url string) (files.Location, error)
	// Lasting is set if the process goes on between steps, and so can keep a snapshot open for several.
	Lasting bool
}

// Runner is an engine.Runner. It keeps databases open between steps.
type Runner struct {
	options Options
	// snapshots is nil unless the process is Lasting.
	snapshots *snapshots.Registry

	mutex     sync.Mutex
	databases map[string]*sharedDatabase
}

// New returns a runner. Close it after use.
func New(options Options) *Runner {
	if options.Location == nil {
		options.Location = openLocation
	}
	r := &Runner{options: options, databases: map[string]*sharedDatabase{}}
	if options.Lasting {
		r.snapshots = snapshots.NewRegistry()
	}
	return r
}

// Word implements jobs.Worder.
func (*Runner) Word(message advice.Message) string { return commands.Flags{}.Word(message) }

// Run implements engine.Runner.
func (r *Runner) Run(ctx context.Context, job jobs.Job) (result jobs.Result, err error) {
	site := r.site(job.Project)
	log := site.mask.writer(job.Log)
	seen := sight.Into(job.Project)
	job.Log = hiddenLog{seen.Hidden(), log}
	defer func() {
		// A fault in one step must not take down the steps and runs beside it.
		if fault := recover(); fault != nil {
			err = fmt.Errorf("a fault in Weir stopped the step: %v", fault)
		}
		log.flush()
		hideInResult(seen, &result)
		site.mask.result(&result)
		err = site.leave(hideInError(seen.Hidden(), err))
	}()
	if err := held.RefuseBlind(ctx, site, job); err != nil {
		return result, err
	}
	ctx = snapshots.With(ctx, r.snapshots)
	work := func() (jobs.Result, error) { return steps.Do(ctx, site.forJob(job), job) }
	if job.Trial {
		return work()
	}
	return site.asWriter(ctx, job, func() (jobs.Result, error) { return site.keepingDigests(ctx, job, work) })
}

// Changed implements engine.Runner.
func (r *Runner) Changed(ctx context.Context, job jobs.Job, before []jobs.Input) ([]string, error) {
	changed := steps.KindOf(job.Step).Changed
	// A watched file that changes is a new arrival.
	if changed == nil || len(job.Arrivals) > 0 {
		return nil, nil
	}
	site := r.site(job.Project)
	changes, err := changed(ctx, site, job, before)
	return changes, site.leave(err)
}

// Read gives read-only use of one of a project's connections.
func (r *Runner) Read(
	ctx context.Context, project *spec.Project, connection string, work func(warehouse.Reader) error,
) error {
	return r.inDatabase(ctx, project, connection, func(db warehouse.Database) error { return db.Read(ctx, work) })
}

// ReadAtGate runs a query on the tables as an audit would leave them. read is given the query in a form that
// shows no hidden column.
func (r *Runner) ReadAtGate(ctx context.Context, job jobs.Job, sql string, read func(reader warehouse.Reader, sql string) error) error {
	site := r.site(job.Project)
	return site.leave(audit.Query(ctx, site, job, sql, read))
}

// Rows implements engine.Runner.
func (r *Runner) Rows(ctx context.Context, project *spec.Project, connection, sql string) (columns []string, rows [][]*string, err error) {
	err = r.Read(ctx, project, connection, func(reader warehouse.Reader) error {
		result, err := reader.Query(ctx, sql)
		if err != nil {
			return err
		}
		for _, column := range result.Columns() {
			columns = append(columns, column.Name)
		}
		for len(rows) <= spec.MaxForEach && result.Next() {
			rows = append(rows, result.Values())
		}
		return result.Close()
	})
	return columns, rows, err
}

// Tables implements engine.Runner.
func (r *Runner) Tables(
	ctx context.Context, project *spec.Project, connection string, wanted func(spec.SourceTable) bool,
) (tables []spec.SourceTable, err error) {
	err = r.inDatabase(ctx, project, connection, func(db warehouse.Database) (err error) {
		tables, err = replicate.List(ctx, db, wanted)
		return err
	})
	return tables, err
}

// Send delivers an alert to one channel, whatever kinds that channel takes.
func (r *Runner) Send(ctx context.Context, project *spec.Project, channel spec.Channel, alert alerts.Alert) error {
	site := r.site(project)
	return site.leave(channels.Sender{Resolve: site.Resolve}.Send(ctx, channel, alert))
}

// Close closes the databases. No step may be running.
func (r *Runner) Close() error {
	r.snapshots.Close()
	var err error
	for _, database := range r.databases {
		err = errors.Join(err, database.Close())
	}
	return err
}
