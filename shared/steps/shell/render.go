package shell

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// Render logs a shell step's command.
func Render(_ context.Context, _ steps.Site, job jobs.Job) error {
	return RenderCommand(job, job.Step.Definition.(*Shell))
}

// RenderCommand logs a command with its variables and its undo. References to secrets stay as they are written.
func RenderCommand(job jobs.Job, s *Shell) error {
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		value, err := job.Macros.Text(string(s.Env[name]))
		if err != nil {
			return fmt.Errorf("env.%s: %w", name, err)
		}
		fmt.Fprintf(job.Log, "# %s is %q\n", name, value)
	}
	text := strings.TrimSpace(s.Run)
	if s.Undo != "" {
		text += "\n# before a redo, and in a rollback:\n" + strings.TrimSpace(s.Undo)
	}
	script, err := job.Macros.Shell(text)
	fmt.Fprintln(job.Log, script)
	return err
}
