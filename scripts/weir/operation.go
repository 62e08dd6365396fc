package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/scripts/weir/watch"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/operations"
	"github.com/weir-etl/weir/shared/engine/redos"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// operation is one use of rerun, stop, skip, rollback or delete.
type operation struct {
	term    *terminal.Terminal
	target  *session.Target
	choice  ledger.Choice
	request operations.OperationRequest
	params  []string
	yes     bool
}

func (o *operation) command(command *cobra.Command) *cobra.Command {
	command.Use = string(o.choice) + " RUN|STEP"
	command.Args = cobra.ExactArgs(1)
	command.ValidArgsFunction = completeIDs(o.target)
	command.Flags().StringVar(&o.request.Note, "note", "", "why, for the ledger")
	command.Flags().BoolVar(&o.request.DryRun, "dry-run", false, "show what would be done, and change nothing")
	command.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask first")
	command.RunE = func(command *cobra.Command, args []string) (err error) {
		id, err := parseID(args[0])
		if err != nil {
			return err
		}
		if o.request.Params, err = parseParams(o.params); err != nil {
			return err
		}
		// No later weir run would finish a rollback, so this command does.
		if o.choice == ledger.ChoiceRollback {
			return watch.Drive(command.Context(), o.term, o.target,
				func(ctx context.Context, s *session.Session, w *watch.Watcher) error { return o.do(ctx, s, w, id) })
		}
		return o.target.Calling(func(ctx context.Context, s *session.Session, _ []string) error {
			return o.do(ctx, s, nil, id)
		})(command, args)
	}
	return command
}

func (o *operation) do(ctx context.Context, s *session.Session, watcher *watch.Watcher, id jobs.StepID) error {
	if err := o.locateFile(s); err != nil {
		return err
	}
	done, err := o.carryOut(ctx, s, id)
	if err != nil {
		return err
	}
	if watcher != nil && !done.DryRun {
		if err := o.awaitRollback(ctx, s, watcher, id); err != nil {
			return err
		}
	}
	return o.term.Show(done, func() {
		report.Operated(o.term, o.term.Out, done)
		switch {
		case done.DryRun:
		case done.Missing > 0:
			o.term.Out.Print(screen.Yellow, "It is skipped only once %s has decided so too.",
				steps.Count(int64(done.Missing), "more approver"))
		case o.choice == ledger.ChoiceRerun:
			report.WhoCarriesOn(o.term, s, report.RunsOf(append([]redos.Affected{done.Affected}, done.Redo...))...)
		case o.choice == ledger.ChoiceSkip && id.Name != "":
			report.WhoPublishes(ctx, o.term, s, id)
			report.WhoCarriesOn(o.term, s, id.RunID)
		case o.choice != ledger.ChoiceSkip:
			o.term.Err.Print(screen.Plain, "To start it again: %s", o.term.RunCommand(id.RunID))
			// Runs of other groups wait for this one, but its own later cycles go on without it.
			later := slices.DeleteFunc(report.RunsOf(done.Redo), func(run jobs.RunID) bool {
				return run.Group != id.Group
			})
			if len(later) > 0 {
				report.WhoCarriesOn(o.term, s, later...)
			}
		}
	})
}

// takesFiles tells whether the project's files are applied before the operation. They are not for a stop or a delete,
// which must work even while the files are broken.
func (o *operation) takesFiles(id jobs.StepID) bool {
	return o.choice == ledger.ChoiceRerun || o.choice == ledger.ChoiceRollback ||
		o.choice == ledger.ChoiceSkip && id.Name == ""
}

// preview shows what the operation would do once the changed files are applied, and applies none.
func (o *operation) preview(ctx context.Context, s *session.Session, id jobs.StepID) (operations.Operated, error) {
	trial := o.request
	trial.DryRun = true
	if o.takesFiles(id) {
		version, err := s.TryFiles(ctx)
		if err != nil {
			return operations.Operated{}, err
		}
		trial.Version = version
	}
	return api.Operate(ctx, s, o.choice, id, trial)
}

// carryOut does what the user has been shown, or nothing.
func (o *operation) carryOut(ctx context.Context, s *session.Session, id jobs.StepID) (operations.Operated, error) {
	if o.request.DryRun {
		return o.preview(ctx, s, id)
	}
	if !o.yes {
		shown, err := o.preview(ctx, s, id)
		if err == nil {
			err = o.confirm(ctx, shown)
		}
		o.request.Previewed = shown.Preview
		if err != nil {
			return operations.Operated{}, err
		}
	}
	if o.takesFiles(id) {
		if err := s.ApplyFiles(ctx, o.term); err != nil {
			return operations.Operated{}, err
		}
	}
	return api.Operate(ctx, s, o.choice, id, o.request)
}

// locateFile names a file on this machine in full, since a load would look for it from its own folder.
func (o *operation) locateFile(s *session.Session) (err error) {
	if o.request.File == "" || !s.Embedded() {
		return nil
	}
	name := o.target.Project.Find(o.request.File)
	if _, missing := os.Stat(name); missing == nil {
		o.request.File, err = filepath.Abs(name)
	}
	return err
}

func (o *operation) awaitRollback(
	ctx context.Context, s *session.Session, watcher *watch.Watcher, id jobs.StepID,
) error {
	again := o.term.Command("rollback", strings.TrimSuffix(id.String(), "/"))
	status, err := watcher.Follow(ctx, s, id.RunID)
	switch {
	case ctx.Err() != nil:
		return watch.Interrupted(ctx, o.term, s, again)
	case err != nil || status.Status == state.Stopped:
		return err
	}
	o.term.Err.Print(screen.Red, "%s is not rolled back yet: %s\n  Try again:  %s", id.RunID,
		o.term.Word(status.Reason, status.Next), again)
	return exit.For(status.Status)
}

func (o *operation) confirm(ctx context.Context, preview operations.Operated) error {
	report.Operated(o.term, o.term.Err, preview)
	return o.term.Confirm(ctx)
}
