package held_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/steps/stepstest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// pipeline plays the engine for the steps of one group, g, on a real database.
type pipeline struct {
	*testing.T
	*stepstest.Site
	runner   *kinds.Runner
	project  *spec.Project
	attempts int
	// held are the jobs whose rows wait.
	held []jobs.Job
}

func eachEngine(t *testing.T, test func(t *testing.T, site *stepstest.Site)) {
	t.Parallel()
	stepstest.EachEngine(t, test)
}

// newPipeline takes the YAML of the steps, which may use the connections dw and other.
func newPipeline(t *testing.T, site *stepstest.Site, steps string) *pipeline {
	t.Helper()
	project, err := spec.Parse(spec.Files{spec.MainFile: `{name: p, connections: {dw: "${env:DW}", other: "sqlite:other.db"}, groups: {g: {steps: [` + steps + "]}}}"}, "")
	if err != nil {
		t.Fatal(err)
	}
	runner := kinds.New(kinds.Options{Dir: site.Folder, Env: func(string) (string, bool) { return site.URL, true }})
	t.Cleanup(func() { runner.Close() })
	return &pipeline{T: t, Site: site, runner: runner, project: project}
}

func (p *pipeline) write(name, content string) {
	p.Helper()
	if err := os.WriteFile(filepath.Join(p.Folder, name), []byte(content), 0o600); err != nil {
		p.Fatal(err)
	}
}

// job is a new attempt, which redoes any earlier one.
func (p *pipeline) job(name, cycle string) jobs.Job {
	p.Helper()
	macros, err := p.project.Macros("g", name, cycle, nil)
	if err != nil {
		p.Fatal(err)
	}
	p.attempts++
	step := p.project.Groups["g"].Step(name)
	return jobs.Job{
		ID: jobs.RunID{Group: "g", Cycle: cycle}.Step(name), Attempt: p.attempts, FirstAttempt: p.attempts, State: "state", Project: p.project,
		Step: step, Macros: macros, Log: io.Discard, Reject: func(jobs.Reject) error { return nil },
		HeldBy: step.HeldBy, Held: slices.Clone(p.held), Hidden: p.project.Hidden("dw"), Gated: step.Audit != nil && step.Audit.Review != "",
	}
}

func (p *pipeline) run(job jobs.Job) jobs.Result {
	p.Helper()
	result, err := p.runner.Run(p.Context(), job)
	if err != nil {
		p.Fatalf("%s: %v", job.ID, err)
	}
	if job.HeldBy != nil {
		p.held = append(p.held, job)
	}
	return result
}

// reach does every step for a cycle. The last is an audit, whose job and result it returns.
func (p *pipeline) reach(cycle string) (job jobs.Job, result jobs.Result) {
	p.Helper()
	p.held = nil
	for _, step := range p.project.Groups["g"].Steps {
		job = p.job(step.Name, cycle)
		result = p.run(job)
	}
	return job, result
}

func (p *pipeline) approve(gate jobs.Job, found jobs.Result) jobs.Result {
	p.Helper()
	gate.Approved = found.Findings.Fingerprint
	return p.run(gate)
}

// rows gives the result of a query in order, and is empty if the query fails, as it does on a missing table.
func rows(ctx context.Context, reader warehouse.Reader, sql string) string {
	found, _ := warehouse.All(ctx, reader, sql)
	var lines []string
	for _, row := range found {
		var cells []string
		for _, value := range row {
			cells = append(cells, warehouse.Text(value))
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	slices.Sort(lines)
	return strings.Join(lines, "|")
}

func (p *pipeline) read(sql string) (found string) {
	p.Helper()
	err := p.DB.Read(p.Context(), func(reader warehouse.Reader) error {
		found = rows(p.Context(), reader, sql)
		return nil
	})
	if err != nil {
		p.Fatal(err)
	}
	return found
}

func (p *pipeline) readAtGate(gate jobs.Job, sql string) (found string, err error) {
	err = p.runner.ReadAtGate(p.Context(), gate, sql, func(reader warehouse.Reader, sql string) error {
		_, err := warehouse.All(p.Context(), reader, sql)
		found = rows(p.Context(), reader, sql)
		return err
	})
	return found, err
}

func (p *pipeline) expectNothingHeld() {
	p.Helper()
	p.Expect(p, "select count(*) from weir_holds", "0")
	catalogue := map[string]string{
		sqltext.SQLite:   "select name from sqlite_schema where name like 'weir_stage\\_%' escape '\\'",
		sqltext.Postgres: "select tablename from pg_tables where tablename like 'weir_stage\\_%'",
		sqltext.MySQL:    "select table_name from information_schema.tables where table_schema = database() and table_name like 'weir_stage\\_%'",
	}
	if sql := catalogue[p.DB.Dialect().Engine]; sql != "" && p.read(sql) != "" {
		p.Errorf("staging tables are left: %s", p.read(sql))
	}
}
