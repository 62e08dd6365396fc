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

	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine/definitions"
	"github.com/weir-etl/weir/shared/spec"
)

func pullCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var dryRun, force bool
	command := &cobra.Command{
		Use:   "pull",
		Short: "Write the newest version to the project's files",
		Long: "Bring edits made in the console into the files, with their comments and line ends kept.\n" +
			"Changes of your own that were never applied are kept too. Commit " + edits.PulledFile +
			" with the files:\n" +
			"it tells weir apply, in any clone, which edits they have.",
		Example: "  weir pull --env prod --dry-run\n  weir pull --env prod",
		Args:    cobra.NoArgs,
		RunE: target.Calling(func(ctx context.Context, s *session.Session, _ []string) error {
			return pull(ctx, term, target.Project, s, dryRun, force)
		}),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show the difference, and change nothing")
	command.Flags().BoolVar(&force, "force", false,
		"replace files that have changes of their own, and keep each as FILE.orig")
	return command
}

func pull(
	ctx context.Context, term *terminal.Terminal, project *folder.Project, s *session.Session, dryRun, force bool,
) error {
	newest, err := api.GetDefinitions.Call(ctx, s, api.VersionQuery{})
	if err != nil {
		return err
	}
	onDisk := edits.Folder(project.Dir)
	request := definitions.PullRequest{Env: project.Env}
	if request.Seen, err = onDisk.Seen(project.Env); err != nil {
		return err
	}
	// Files that are being worked on need not be valid.
	own, _ := spec.ReadFolder(project.Dir, project.Env)
	names := slices.AppendSeq(slices.Collect(maps.Keys(own)), maps.Keys(newest.Files))
	if request.Files, err = onDisk.Read(names); err != nil {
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
			pulled.Files[i].Outcome = definitions.PullUpdated
			pulled.Files[i].Text = &text
			replaced[file.File] = true
		case file.Outcome == definitions.PullClashes && !force:
			clashes = append(clashes, file.File)
		}
	}
	if len(clashes) > 0 {
		return fmt.Errorf("nothing was written, because changes to %s that were never applied are on the same "+
			"lines as an edit made in the console.\n"+
			"  To take the newest version, and keep each of your files as FILE.orig: %s\n"+
			"  To keep your files, and give up the edit: %s",
			strings.Join(clashes, ", "), term.Command("pull", "--force"),
			term.Command("apply", "--overwrite", pulled.Version))
	}
	if !dryRun {
		if err := writePulled(term, project, onDisk, pulled, replaced); err != nil {
			return err
		}
	}
	return term.Show(pulled, func() { printPulled(term, pulled, request, dryRun) })
}

// writePulled writes the files, and only then notes which edit they have, so that a pull which is cut short claims
// nothing.
func writePulled(
	term *terminal.Terminal, project *folder.Project, onDisk edits.Folder, pulled definitions.Pulled,
	replaced map[string]bool,
) error {
	for _, file := range pulled.Files {
		var err error
		if replaced[file.File] {
			var copied string
			if copied, err = onDisk.KeepCopy(file.File); err != nil {
				return err
			}
			term.Err.Print(screen.Plain, "Your %s is kept as %s.", file.File, copied)
		}
		if file.Outcome == definitions.PullRemoved {
			err = onDisk.Remove(file.File)
		} else if file.Text != nil {
			err = onDisk.Write(file.File, *file.Text)
		}
		if err != nil {
			return err
		}
	}
	return onDisk.SetSeen(project.Env, pulled.Seen)
}

func printPulled(term *terminal.Terminal, pulled definitions.Pulled, request definitions.PullRequest, dryRun bool) {
	unapplied := false
	for _, file := range pulled.Files {
		remark := ""
		if file.Outcome.Unapplied() {
			remark = ", with your changes that were never applied"
			unapplied = true
		}
		term.Out.Print(screen.Plain, "%-8s %s%s", file.Outcome, file.File, remark)
		if dryRun && file.Text != nil {
			report.Difference(term, file.File, "pulled/"+file.File, request.Files[file.File], *file.Text)
		}
	}
	switch {
	case dryRun:
		term.Out.Print(screen.Plain, "The newest version is %s. Nothing was changed.", pulled.Version)
	case len(pulled.Files) == 0:
		term.Out.Print(screen.Plain, "No changes: the files hold version %s already.", pulled.Version)
	default:
		term.Out.Print(screen.Green, "Pulled version %s.", pulled.Version)
	}
	if unapplied {
		term.Err.Print(screen.Plain, "To store your changes: %s\nTo set them aside: %s", term.Command("apply"),
			term.Command("pull", "--force"))
	}
	if !dryRun && cmp.Or(pulled.Seen, request.Seen) != request.Seen {
		term.Err.Print(screen.Plain, "Commit %s with the files.", edits.PulledFile)
	}
}
