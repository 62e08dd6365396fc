package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/audit/dbt"
	"github.com/weir-etl/weir/shared/steps/shell"
)

// Dbt runs a dbt command, and makes a check of each of its tests. In YAML it may be just the command.
type Dbt struct {
	ShellCheck
	// Project is the folder in which the command runs. Default: the folder of weir.yaml.
	Project string `json:"project,omitempty" form:"common"`
	// Artifacts is a folder in which to keep what dbt writes to its target path, in a new folder each time.
	// Default: none is kept.
	Artifacts string `json:"artifacts,omitempty"`
}

// targetVariable tells dbt where to write its artifacts.
const targetVariable = "DBT_TARGET_PATH"

// Kind implements spec.TestDefinition.
func (*Dbt) Kind() string { return "dbt" }

// Traits implements spec.TestDefinition. The check may not be renamed, since the tests that have failed in a run are
// known by its name.
func (*Dbt) Traits() spec.TestTraits { return spec.TestTraits{OwnSource: true} }

// Check implements spec.TestDefinition.
func (d *Dbt) Check(c spec.Checker, n *decode.Node, in spec.Audited) {
	d.ShellCheck.Check(c, n, in)
	c.Path(n, "project", d.Project)
	c.Path(n, "artifacts", d.Artifacts)
	const chosen = "Weir gives dbt a new target path each time, so that it reads no other invocation's results; " +
		"remove %s, and set artifacts to keep the files"
	if _, set := d.Env[targetVariable]; set {
		n.Get("env").Key(targetVariable).Fault(chosen, targetVariable)
	}
	if strings.Contains(d.Run, "--target-path") && !strings.Contains(d.Run, targetVariable) {
		c.ScriptNode(n, d.Run, d.File).Fault(chosen, "--target-path")
	}
}

// dbtRun is what came of a check's command. It may have both results and an error.
type dbtRun struct {
	dbt.Invocation
	code int
	err  error
}

// runDbt runs an audit's dbt commands, and gives what came of each by its check's name. It must come before the audit's
// transactions: they would not see what dbt builds, and dbt would wait for ever to replace a table that they had read.
// An audit that only confirms or publishes runs none.
func runDbt(ctx context.Context, site steps.Site, job jobs.Job) map[string]dbtRun {
	runs := map[string]dbtRun{}
	for _, check := range job.Step.Audit.Checks {
		if test, ok := check.Definition.(*Dbt); ok && *check.Enabled && !job.Unchecked && job.Approved == "" {
			own := job
			var err error
			if own.Macros, err = job.Project.CheckMacros(check, job.Macros); err == nil { // else planCheck reports it
				runs[check.Name] = test.invoke(ctx, site, own)
			}
		}
	}
	return runs
}

func (d *Dbt) invoke(ctx context.Context, site steps.Site, job jobs.Job) (ran dbtRun) {
	project, err := folderOf(site, job, d.Project)
	if err == nil {
		_, err = os.Stat(project)
	}
	if err != nil {
		return dbtRun{err: fmt.Errorf("project: %w", err)}
	}
	target, err := d.newTarget(site, job)
	if err != nil {
		return dbtRun{err: fmt.Errorf("cannot make a folder for dbt's artifacts: %w", err)}
	}
	if d.Artifacts == "" {
		defer os.RemoveAll(target)
	} else {
		fmt.Fprintln(job.Log, "dbt's artifacts are kept in", target)
	}
	err = shell.Exec(ctx, site, job, &d.Shell, shell.Setting{
		Dir: project, Env: []string{targetVariable + "=" + target, "DBT_USE_COLORS=false"},
		Stdout: job.Log, Stderr: job.Log,
	})
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		ran.code = exit.ExitCode()
	} else if err != nil {
		return dbtRun{err: err}
	}
	if ran.Invocation, err = dbt.Read(os.DirFS(target)); err != nil {
		ran.err = fmt.Errorf("the command returned %d, and %w; its output is in the step's log", ran.code, err)
	}
	return ran
}

// newTarget makes an empty folder that no other invocation has.
func (d *Dbt) newTarget(site steps.Site, job jobs.Job) (target string, err error) {
	parent := os.TempDir()
	if d.Artifacts != "" {
		if parent, err = folderOf(site, job, d.Artifacts); err == nil {
			err = os.MkdirAll(parent, 0o777)
		}
	}
	if err == nil {
		parent, err = filepath.Abs(parent)
	}
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "weir-dbt-")
}

func folderOf(site steps.Site, job jobs.Job, template string) (string, error) {
	path, err := job.Macros.Text(template)
	if !filepath.IsAbs(path) {
		path = filepath.Join(site.Dir(), ".", path) // never empty, even if both are
	}
	return path, err
}
