package main

import (
	"context"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/edits"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/warehouse"
)

func (a *app) applyCommand() *cobra.Command {
	var dryRun bool
	var note, overwrite string
	command := &cobra.Command{
		Use:   "apply",
		Short: "Store the project's files as the newest version",
		Long: "Check the project's files and store them as the newest version, which new runs then use.\n" +
			"On one machine, run, rerun and serve do this by themselves.\n" +
			"Files that lack an edit made in the console are refused: weir pull brings it in.",
		Example: "  weir apply --env prod --dry-run\n  weir apply --env prod",
		Args:    cobra.NoArgs,
		RunE: a.calling(func(ctx context.Context, s *session, _ []string) error {
			request, err := a.offer()
			if err != nil {
				return err
			}
			request.DryRun, request.Note, request.Overwrite = dryRun, note, overwrite
			applied, err := api.Apply.Call(ctx, s, api.With(request))
			if err != nil {
				return err
			}
			return a.show(applied, func() { a.printApplied(applied, dryRun) })
		}),
	}
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show the difference, and change nothing")
	command.Flags().StringVar(&note, "note", "", "why, in a few `WORDS`, for the list of versions")
	command.Flags().StringVar(&overwrite, "overwrite", "", "give up the console's edits that the files lack, if `VERSION` is still the newest")
	return command
}

// offer reads the folder's files.
func (a *app) offer() (request engine.ApplyRequest, err error) {
	request.Env = a.env
	if request.Seen, err = edits.Folder(a.dir).Seen(a.env); err == nil {
		request.Files, err = spec.ReadFolder(a.dir, a.env)
	}
	return request, err
}

// applyIfEmbedded leaves a remote API's definitions alone: only weir apply changes those.
func (a *app) applyIfEmbedded(ctx context.Context, s *session) error {
	applied, err := a.offerIfEmbedded(ctx, s, false)
	if applied.Withheld != "" {
		a.err.Print(screen.Yellow, "Your changes are not in use, and version %s stays: %s", applied.Version, a.word(applied.Withheld, applied.Next))
	} else if len(applied.Unseen) > 0 {
		a.err.Print(screen.Plain, "Edits made in the console are in use. To write them to the files: %s", a.commandLine("pull"))
	}
	return err
}

func (a *app) offerIfEmbedded(ctx context.Context, s *session, dryRun bool) (engine.Applied, error) {
	if s.runtime == nil {
		return engine.Applied{}, nil
	}
	request, err := a.offer()
	if err != nil {
		return engine.Applied{}, err
	}
	request.KeepEdits, request.DryRun = true, dryRun
	return api.Apply.Call(ctx, s, api.With(request))
}

// filesWithEdits returns what applyIfEmbedded would make the newest version.
func (a *app) filesWithEdits(ctx context.Context, e *engine.Engine) (spec.Files, error) {
	request, err := a.offer()
	if err != nil {
		return nil, err
	}
	return e.WithEdits(ctx, request.Files, request.Seen)
}

var diffStyle = map[byte]screen.Style{'+': screen.Green, '-': screen.Red, '@': screen.Cyan}

func (a *app) printDifference(from, to, before, after string) {
	for line := range strings.Lines(udiff.Unified(from, to, before, after)) {
		a.out.Print(diffStyle[line[0]], "%s", strings.TrimRight(line, "\r\n"))
	}
}

func (a *app) printApplied(applied engine.Applied, dryRun bool) {
	for _, change := range applied.Changes {
		switch {
		case dryRun:
			a.printDifference("applied/"+change.File, change.File, warehouse.Text(change.Before), warehouse.Text(change.After))
		case change.Before == nil:
			a.out.Print(screen.Plain, "added    %s", change.File)
		case change.After == nil:
			a.out.Print(screen.Plain, "removed  %s", change.File)
		default:
			a.out.Print(screen.Plain, "changed  %s", change.File)
		}
	}
	if len(applied.Published) > 0 {
		a.out.Print(screen.Plain, "New state machines: %s.", strings.Join(applied.Published, ", "))
	}
	switch {
	case applied.Version == applied.Previous:
		a.out.Print(screen.Plain, "No changes: version %s is already the newest.", applied.Version)
	case dryRun:
		a.out.Print(screen.Plain, "This would be version %s. Nothing was changed.", applied.Version)
	default:
		a.out.Print(screen.Green, "Applied version %s.", applied.Version)
	}
}
