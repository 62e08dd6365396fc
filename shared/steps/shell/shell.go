// Package shell is the step that runs a command.
package shell

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

const (
	shellPath = "/bin/sh"
	// maxArgument is below the size that Linux allows one argument.
	maxArgument = 100 << 10
)

// Run does a shell step.
func Run(ctx context.Context, site steps.Site, job jobs.Job) (result jobs.Result, err error) {
	definition := job.Step.Definition.(*Shell)
	undoing, err := steps.MustUndo(job, job.Undo || job.Rollback, definition.Undo != "")
	if err != nil {
		return result, err
	}
	var undo, work prepared
	// Both are prepared first, so that nothing is undone for work that cannot start.
	if undoing {
		undo, err = prepare(ctx, site, steps.ForUndo(job).Macros, "undo", definition.Undo, definition.Env)
		if err != nil {
			return result, fmt.Errorf("undo: %w", err)
		}
	}
	if !job.Rollback {
		work, err = prepare(ctx, site, job.Macros, cmp.Or(definition.File, job.Step.Name), definition.Run,
			definition.Env)
		if err != nil {
			return result, err
		}
	}
	if undoing {
		fmt.Fprintln(job.Log, "Undoing the earlier attempt.")
		if err := undo.runLogged(ctx, job.Log, &result); err != nil {
			return result, fmt.Errorf("undo: %w", err)
		}
		result.Undone = true
	}
	if !job.Rollback {
		err = work.runLogged(ctx, job.Log, &result)
	}
	return result, err
}

// prepared is a script with its macros and variables expanded.
type prepared struct {
	name, script, dir string
	env               []string
	// secret is set if a variable holds the value of a reference.
	secret bool
}

func prepare(
	ctx context.Context, site steps.Site, macros calendar.Macros, name, template string, env map[string]spec.Scalar,
) (p prepared, err error) {
	p.name, p.dir = name, site.Dir()
	if p.script, err = macros.Shell(template); err == nil {
		p.env, p.secret, err = environment(ctx, site, macros, env)
	}
	return p, err
}

func (p prepared) runLogged(ctx context.Context, log io.Writer, result *jobs.Result) error {
	last := &lastLine{}
	output := io.MultiWriter(log, last)
	err := runScript(ctx, p.name, p.script, p.dir, p.env, output, output)
	if errors.Is(err, exec.ErrWaitDelay) {
		result.Warnings = append(result.Warnings,
			"the command left processes in the background, which were ended; finish it with wait")
		return nil
	}
	// A line may be only a part of a secret, which masking would not know.
	if _, exited := errors.AsType[*exec.ExitError](err); exited && !p.secret && last.String() != "" {
		return fmt.Errorf("%w: %s", err, last)
	}
	return err
}

// Setting is where a command runs, and where its output goes.
type Setting struct {
	// Dir, if set, takes the place of the project folder.
	Dir string
	// Env holds more variables, as NAME=VALUE. They are not expanded.
	Env            []string
	Stdout, Stderr io.Writer
}

// Exec runs a command as a step would, with the job's macros. If it exits with a code other than 0, the error is an
// *exec.ExitError.
func Exec(ctx context.Context, site steps.Site, job jobs.Job, definition *Shell, in Setting) error {
	p, err := prepare(ctx, site, job.Macros, cmp.Or(definition.File, job.Step.Name), definition.Run, definition.Env)
	if err != nil {
		return err
	}
	return runScript(ctx, p.name, p.script, cmp.Or(in.Dir, p.dir), append(p.env, in.Env...), in.Stdout, in.Stderr)
}

// runScript runs a script with the program on its #! line, or else with sh -e. A shell has name as $0.
func runScript(ctx context.Context, name, script, dir string, env []string, stdout, stderr io.Writer) error {
	arguments := []string{shellPath, "-e"}
	if line, _, _ := strings.Cut(script, "\n"); strings.HasPrefix(line, "#!") && strings.TrimSpace(line) != "#!" {
		arguments = strings.Fields(line[len("#!"):])
	}
	if calendar.ForShell(script) && strings.Contains(script, "|") {
		var err error
		if arguments, err = withPipefail(arguments); err != nil {
			return err
		}
	}
	var file scriptFile
	if calendar.ForShell(script) && len(script) <= maxArgument {
		arguments = append(arguments, "-c", script, name)
	} else {
		file = scriptFile{path: filepath.Join(os.TempDir(), "weir-script-"+rand.Text()), text: script}
		arguments = append(arguments, file.path)
	}
	command := exec.CommandContext(ctx, arguments[0], arguments[1:]...)
	command.Dir = dir
	command.Env = env
	command.Stdout = stdout
	command.Stderr = stderr
	err := runInGroup(command, file)
	if ctx.Err() != nil && err != nil {
		return context.Cause(ctx)
	}
	return err
}

// lastLine keeps the end of a command's output, which usually says why it failed.
type lastLine struct{ tail []byte }

const maxTail = 300

func (l *lastLine) Write(output []byte) (int, error) {
	l.tail = append(l.tail, output[max(0, len(output)-maxTail):]...)
	l.tail = l.tail[max(0, len(l.tail)-maxTail):]
	return len(output), nil
}

func (l *lastLine) String() string {
	text := strings.TrimSpace(strings.ToValidUTF8(string(l.tail), ""))
	return text[strings.LastIndexAny(text, "\r\n")+1:]
}
