package kinds

import (
	"context"
	"errors"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/nested"
)

// Untried is the error of a job that a trial has left out, since its work would stay. It says why.
type Untried string

func (u Untried) Error() string { return string(u) }

// InTrial gives work a runner whose changes to some connections are all taken back. It runs one job at a time.
func (r *Runner) InTrial(
	ctx context.Context, project *spec.Project, connections []string, work func(*Runner) error,
) error {
	site := r.site(project)
	trial := New(r.options)
	err := site.nest(ctx, connections, trial.databases, func() error { return work(trial) })
	return site.leave(errors.Join(err, trial.Close()))
}

// nest adds to databases a stand-in for each connection, which lasts while work does.
func (s *site) nest(
	ctx context.Context, connections []string, databases map[string]*sharedDatabase, work func() error,
) error {
	if len(connections) == 0 {
		return work()
	}
	template := s.project.Connections[connections[0]]
	if databases[template] != nil {
		return s.nest(ctx, connections[1:], databases, work)
	}
	db, err := s.Database(ctx, connections[0])
	if err != nil {
		return err
	}
	return nested.Within(ctx, db, func(standIn warehouse.Database) error {
		databases[template] = &sharedDatabase{Database: standIn, pinned: true}
		return s.nest(ctx, connections[1:], databases, work)
	})
}

// Render gives the SQL or the command that a job would run.
func (r *Runner) Render(ctx context.Context, job jobs.Job) (string, error) {
	site := r.site(job.Project)
	var text strings.Builder
	job.Log = &text
	err := site.leave(steps.Render(ctx, site, job))
	return text.String(), err
}
