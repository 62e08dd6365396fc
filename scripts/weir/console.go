package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/console"
	"github.com/weir-etl/weir/shared/jobs"
)

func consoleCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return &cobra.Command{
		Use:   "console [RUN|STEP]",
		Short: "Print a link that signs you in to the console, once",
		Long: "Print a link that signs you in to the console, once, within the hour. " +
			"It leads to a run, an audit, or the inbox.\n" +
			"You have the same name and rights there as here.",
		Example:           "  weir console\n  weir console daily/2026-11-30/review --as auditor",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeIDs(target),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) (err error) {
			var id jobs.StepID
			if len(args) > 0 {
				if id, err = parseID(args[0]); err != nil {
					return err
				}
			}
			link, err := consoleLink(ctx, term, s, id)
			if err != nil {
				return err
			}
			return term.Show(map[string]string{"console": link}, func() { term.Out.Print(screen.Plain, "%s", link) })
		}),
	}
}

func consoleLink(ctx context.Context, term *terminal.Terminal, s *session.Session, id jobs.StepID) (string, error) {
	address, err := s.ConsoleURL()
	if err != nil {
		return "", err
	}
	if address == "" {
		return "", fmt.Errorf("the console is not running. Start it with: %s", term.Command("serve"))
	}
	link, err := api.CreateLink.Call(ctx, s, api.None{})
	return console.Link(address, link.Secret, id), err
}
