package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/spec"
)

func (a *app) pullCommand() *cobra.Command {
	var dryRun, force bool
	command := &cobra.Command{
		Use:   "pull",
		Short: "Write the newest version to the project's files",
		Long: "Bring edits made in the console into the files, with their comments and line ends kept.\n" +
			"Changes of your own that were never applied are kept too. Commit " + edits.PulledFile + " with the files:\n" +
			"it tells weir apply, in any clone, which edits they have.",
		Example: "  weir pull --env prod --dry-run\n  weir pull --env prod",
		Args:    cobra.NoArgs,
		RunE: a.calling(func(ctx context.Context, s *session, _ []string) error {
			return a.pull(ctx, s, dryRun, force)
		}),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show the difference, and change nothing")
	command.Flags().BoolVar(&force, "force", false, "replace files that have changes of their own, and keep each as FILE.orig")
	return command
}

func (a *app) pull(ctx context.Context, s *session, dryRun, force bool) error {
	newest, err := api.GetDefinitions.Call(ctx, s, api.VersionQuery{})
	if err != nil {
		return err
	}
	folder, request := edits.Folder(a.dir), engine.PullRequest{Env: a.env}
	if request.Seen, err = folder.Seen(a.env); err != nil {
		return err
	}
	// Files that are being worked on need not be valid.
	own, _ := spec.ReadFolder(a.dir, a.env)
	if request.Files, err = folder.Read(slices.AppendSeq(slices.Collect(maps.Keys(own)), maps.Keys(newest.Files))); err != nil {
		return err
	}
	pulled, err := api.Pull.Call(ctx, s, api.With(request))
	if err != nil {
		return err
	}
	if pulled.Version != newest.Version {
		return errors.New("the definitions changed while they were being pulled, so nothing was written: pull again")
	}
	var clashes []string
	replaced := map[string]bool{}
	for i, file := range pulled.Files {
		text, stored := newest.Files[file.File]
		switch {
		case force && stored && file.Outcome.Unapplied():
			pulled.Files[i].Outcome, pulled.Files[i].Text, replaced[file.File] = engine.PullUpdated, &text, true
		case file.Outcome == engine.PullClashes && !force:
			clashes = append(clashes, file.File)
		}
	}
	if len(clashes) > 0 {
		return fmt.Errorf("nothing was written, because changes to %s that were never applied are on the same lines as an edit made in the console.\n"+
			"  To take the newest version, and keep each of your files as FILE.orig: %s\n  To keep your files, and give up the edit: %s",
			strings.Join(clashes, ", "), a.commandLine("pull", "--force"), a.commandLine("apply", "--overwrite", pulled.Version))
	}
	if !dryRun {
		if err := a.writePulled(folder, pulled, replaced); err != nil {
			return err
		}
	}
	return a.show(pulled, func() { a.printPulled(pulled, request, dryRun) })
}

// writePulled notes what the files have seen last, so that a pull which is cut short claims nothing.
func (a *app) writePulled(folder edits.Folder, pulled engine.Pulled, replaced map[string]bool) error {
	for _, file := range pulled.Files {
		var err error
		if replaced[file.File] {
			var copied string
			if copied, err = folder.KeepCopy(file.File); err != nil {
				return err
			}
			a.err.Print(screen.Plain, "Your %s is kept as %s.", file.File, copied)
		}
		if file.Outcome == engine.PullRemoved {
			err = folder.Remove(file.File)
		} else if file.Text != nil {
			err = folder.Write(file.File, *file.Text)
		}
		if err != nil {
			return err
		}
	}
	return folder.SetSeen(a.env, pulled.Seen)
}

func (a *app) printPulled(pulled engine.Pulled, request engine.PullRequest, dryRun bool) {
	unapplied := false
	for _, file := range pulled.Files {
		remark := ""
		if file.Outcome.Unapplied() {
			remark, unapplied = ", with your changes that were never applied", true
		}
		a.out.Print(screen.Plain, "%-8s %s%s", file.Outcome, file.File, remark)
		if dryRun && file.Text != nil {
			a.printDifference(file.File, "pulled/"+file.File, request.Files[file.File], *file.Text)
		}
	}
	switch {
	case dryRun:
		a.out.Print(screen.Plain, "The newest version is %s. Nothing was changed.", pulled.Version)
	case len(pulled.Files) == 0:
		a.out.Print(screen.Plain, "No changes: the files hold version %s already.", pulled.Version)
	default:
		a.out.Print(screen.Green, "Pulled version %s.", pulled.Version)
	}
	if unapplied {
		a.err.Print(screen.Plain, "To store your changes: %s\nTo set them aside: %s", a.commandLine("apply"), a.commandLine("pull", "--force"))
	}
	if !dryRun && cmp.Or(pulled.Seen, request.Seen) != request.Seen {
		a.err.Print(screen.Plain, "Commit %s with the files.", edits.PulledFile)
	}
}
