package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

// operation is one use of rerun, stop, skip, rollback or delete.
type operation struct {
	*app
	choice  engine.Choice
	request engine.OperationRequest
	params  []string
	yes     bool
}

func (a *app) rerunCommand() *cobra.Command {
	o := &operation{app: a, choice: engine.ChoiceRerun}
	command := o.command(&cobra.Command{
		Short: "Redo a run, or a step and all that follows it",
		Long: "Void the results of a run, or of a step and all that follows it, approvals included, of the later cycles that read them, and of every run that needs it.\n" +
			"They are done again with the newest definitions.",
		Example: "  weir rerun daily/2026-11-30/land --dry-run\n  weir rerun daily/2026-12-01 --through 2026-12-03 --yes",
	})
	command.Flags().StringArrayVar(&o.params, "param", nil, "a new value for a whole run's parameter, as `NAME=VALUE`")
	command.Flags().StringVar(&o.request.File, "file", "", "have a load read the corrected file at `PATH`; with --url, a name in its connection")
	command.Flags().StringVar(&o.request.Through, "through", "", "redo the later runs too, up to this `CYCLE`")
	return command
}

func (a *app) stopCommand() *cobra.Command {
	return (&operation{app: a, choice: engine.ChoiceStop}).command(&cobra.Command{
		Short:   "Stop a run or a step, cancelling what is running",
		Long:    "Stop a run or a step, cancelling what is running. A stopped run holds up no later one. weir run restarts it.",
		Example: "  weir stop daily/2026-11-30 --yes",
	})
}

func (a *app) rollbackCommand() *cobra.Command {
	return (&operation{app: a, choice: engine.ChoiceRollback}).command(&cobra.Command{
		Short: "Take back the work of a run, or of a step and all that follows it",
		Long: "Restore what each load changed, and run the undo of each other step, last step first. The run is left stopped.\n" +
			"Nothing is touched if some step cannot be undone, or a later load would be harmed.",
		Example: "  weir rollback daily/2026-11-30 --dry-run",
	})
}

func (a *app) deleteCommand() *cobra.Command {
	return (&operation{app: a, choice: engine.ChoiceDelete}).command(&cobra.Command{
		Short:   "Hide a run, or discard a step's result, and keep the ledger",
		Long:    "Stop and hide a run, or stop a step and discard its result. The ledger stays, and so do the rows: weir rollback removes those.",
		Example: "  weir delete daily/2026-11-30 --yes",
	})
}

func (o *operation) command(command *cobra.Command) *cobra.Command {
	command.Use, command.Args, command.ValidArgsFunction = string(o.choice)+" RUN|STEP", cobra.ExactArgs(1), o.completeIDs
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
		if o.choice == engine.ChoiceRollback {
			return o.drive(command.Context(), func(ctx context.Context, s *session, w *watch) error { return o.do(ctx, s, w, id) })
		}
		return o.calling(func(ctx context.Context, s *session, _ []string) error { return o.do(ctx, s, nil, id) })(command, args)
	}
	return command
}

func (o *operation) do(ctx context.Context, s *session, watch *watch, id jobs.StepID) error {
	if err := o.locateFile(s); err != nil {
		return err
	}
	done, err := o.carryOut(ctx, s, id)
	if err != nil {
		return err
	}
	if watch != nil && !done.DryRun {
		if err := o.awaitRollback(ctx, s, watch, id); err != nil {
			return err
		}
	}
	return o.show(done, func() {
		o.printOperated(o.out, done)
		switch {
		case done.DryRun:
		case done.Missing > 0:
			o.out.Print(screen.Yellow, "It is skipped only once %s has decided so too.", steps.Count(int64(done.Missing), "more approver"))
		case o.choice == engine.ChoiceRerun:
			o.sayWhoCarriesOn(s, runsOf(append([]engine.Affected{done.Affected}, done.Redo...))...)
		case o.choice == engine.ChoiceSkip && id.Name != "":
			o.sayWhoPublishes(ctx, s, id)
			o.sayWhoCarriesOn(s, id.RunID)
		case o.choice != engine.ChoiceSkip:
			o.err.Print(screen.Plain, "To start it again: %s", o.runLine(id.RunID))
			// Runs of other groups wait for this one, but its own later cycles go on without it.
			if later := slices.DeleteFunc(runsOf(done.Redo), func(run jobs.RunID) bool { return run.Group != id.Group }); len(later) > 0 {
				o.sayWhoCarriesOn(s, later...)
			}
		}
	})
}

// takesFiles is false of a stop or a delete, which must work even while the files are broken.
func (o *operation) takesFiles(id jobs.StepID) bool {
	return o.choice == engine.ChoiceRerun || o.choice == engine.ChoiceRollback || o.choice == engine.ChoiceSkip && id.Name == ""
}

// preview shows what the operation would do once the changed files are applied, and applies none.
func (o *operation) preview(ctx context.Context, s *session, id jobs.StepID) (engine.Operated, error) {
	trial := o.request
	trial.DryRun = true
	if o.takesFiles(id) {
		applied, err := o.offerIfEmbedded(ctx, s, true)
		if err != nil {
			return engine.Operated{}, err
		}
		trial.Version = applied.Version
	}
	return api.Operate(ctx, s, o.choice, id, trial)
}

// carryOut does what the user has been shown, or nothing.
func (o *operation) carryOut(ctx context.Context, s *session, id jobs.StepID) (engine.Operated, error) {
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
			return engine.Operated{}, err
		}
	}
	if o.takesFiles(id) {
		if err := o.applyIfEmbedded(ctx, s); err != nil {
			return engine.Operated{}, err
		}
	}
	return api.Operate(ctx, s, o.choice, id, o.request)
}

// locateFile names a file on this machine in full, since a load would look for it from its own folder.
func (o *operation) locateFile(s *session) (err error) {
	if o.request.File == "" || s.runtime == nil {
		return nil
	}
	name := o.find(o.request.File)
	if _, missing := os.Stat(name); missing == nil {
		o.request.File, err = filepath.Abs(name)
	}
	return err
}

func (o *operation) awaitRollback(ctx context.Context, s *session, watch *watch, id jobs.StepID) error {
	again := o.commandLine("rollback", strings.TrimSuffix(id.String(), "/"))
	status, err := watch.follow(ctx, s, id.RunID)
	switch {
	case ctx.Err() != nil:
		return o.interrupted(ctx, s, again)
	case err != nil || status.Status == engine.Stopped:
		return err
	}
	o.err.Print(screen.Red, "%s is not rolled back yet: %s\n  Try again:  %s", id.RunID, o.word(status.Reason, status.Next), again)
	return exitFor(status.Status)
}

func (a *app) printOperated(to *screen.Screen, done engine.Operated) {
	if done.Operation == engine.ChoiceRerun {
		a.printRedo(to, append([]engine.Affected{done.Affected}, done.Redo...), done.DryRun)
		return
	}
	what := done.Operation.Past()
	if done.DryRun {
		what = "would be " + what
	}
	a.printAffected(to, strings.ToUpper(what[:1])+what[1:], done.Affected, done.DryRun)
	a.printRedo(to, done.Redo, done.DryRun)
}

func (a *app) printRedo(to *screen.Screen, runs []engine.Affected, dryRun bool) {
	for _, run := range runs {
		if dryRun {
			a.printAffected(to, "Would be done again", run, dryRun)
		} else {
			a.printAffected(to, "To be done again", run, dryRun)
		}
	}
}

func (a *app) printAffected(to *screen.Screen, what string, run engine.Affected, dryRun bool) {
	to.Print(screen.Plain, "%s in %s: %s.", what, run.Run, strings.Join(run.Steps, ", "))
	if len(run.NoUndo) > 0 {
		to.Print(screen.Yellow, "With no undo, these commands run on top of what they did before: %s.", strings.Join(run.NoUndo, ", "))
	}
	a.printRemarks(to, run.Remarks)
	switch {
	case len(run.Approvals) == 0:
	case dryRun:
		to.Print(screen.Yellow, "Approvals that would be voided: %s.", strings.Join(run.Approvals, ", "))
	default:
		to.Print(screen.Yellow, "Approvals voided: %s.", strings.Join(run.Approvals, ", "))
	}
}

func runsOf(affected []engine.Affected) (runs []jobs.RunID) {
	for _, run := range affected {
		id, _ := jobs.ParseID(run.Run) // the API wrote it
		runs = append(runs, id.RunID)
	}
	return runs
}

func (o *operation) confirm(ctx context.Context, preview engine.Operated) error {
	o.printOperated(o.err, preview)
	return o.ask(ctx)
}

func (a *app) ask(ctx context.Context) error {
	fmt.Fprint(a.err, "Go ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no input is no answer
		answers <- answer
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-ctx.Done():
	}
	switch strings.ToLower(strings.TrimSpace(answer)) {
	case "y", "yes":
		return nil
	}
	a.err.Blank()
	return errors.New("nothing was changed. To go ahead without being asked, add --yes")
}
