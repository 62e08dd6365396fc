package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
)

func pauseCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return switchCommand(term, target, api.PauseSchedule, "Switch a group's schedule off",
		"is paused. Runs that have started go on")
}

// switchCommand is weir pause or weir resume, as its route says.
func switchCommand(
	term *terminal.Terminal, target *session.Target, route api.Route[api.GroupRequest[api.Switch], api.None], short,
	result string,
) *cobra.Command {
	verb := route.Name
	var note string
	command := &cobra.Command{
		Use:               verb + " GROUP",
		Short:             short,
		Args:              oneGroup(target.Project),
		ValidArgsFunction: completeGroups(target.Project),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			// The files are applied only if they have to be, so that a pause works while they are half edited.
			err := route.Do(ctx, s, api.GroupWith(args[0], api.Switch{Note: note}))
			if err != nil && s.Embedded() {
				if err = s.ApplyFiles(ctx, term); err == nil {
					err = route.Do(ctx, s, api.GroupWith(args[0], api.Switch{Note: note}))
				}
			}
			if err != nil {
				return err
			}
			state := struct {
				Group  string `json:"group"`
				Paused bool   `json:"paused"`
			}{args[0], verb == "pause"}
			return term.Show(state, func() { term.Out.Print(screen.Plain, "The schedule of %s %s.", args[0], result) })
		}),
	}
	command.Flags().StringVar(&note, "note", "", "why, for the ledger")
	return command
}
