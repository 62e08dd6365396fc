package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
)

func (a *app) scheduleCommand() *cobra.Command {
	var from string
	var count int
	command := &cobra.Command{
		Use:               "schedule GROUP",
		Short:             "List the times at which a group's runs will start",
		Example:           "  weir schedule daily --from 2027-03-13 --count 3",
		Args:              a.oneGroup,
		ValidArgsFunction: a.completeGroups,
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			schedule, err := api.GetSchedule.Call(ctx, s, api.ScheduleQuery{GroupPath: api.Group(args[0]), From: from, Count: count})
			if err != nil {
				return err
			}
			if paused := schedule.Paused; paused != nil {
				a.err.Print(screen.Yellow, "%s paused this schedule at %s, so none of these will fire. %s\nTo switch it on: %s",
					paused.Actor.Name, clock(paused.At), paused.Note, a.commandLine("resume", args[0]))
			}
			return a.show(schedule.Firings, func() {
				if len(schedule.Firings) == 0 {
					a.out.Print(screen.Plain, "The schedule has no more times.")
					return
				}
				table := screen.NewTable("AT", "CYCLE")
				for _, firing := range schedule.Firings {
					table.AddText(firing.At.Format("Mon 2006-01-02 15:04 -07:00"), firing.Cycle)
				}
				a.out.Table(table)
			})
		}),
	}
	command.Flags().StringVar(&from, "from", "", "list from this `TIME`, in the project's zone (default: now)")
	command.Flags().IntVar(&count, "count", 10, "how many times to list")
	return command
}

func (a *app) pauseCommand() *cobra.Command {
	return a.switching(api.PauseSchedule, "Switch a group's schedule off", "is paused. Runs that have started go on")
}

func (a *app) resumeCommand() *cobra.Command {
	return a.switching(api.ResumeSchedule, "Switch a group's schedule on again", "is on. The times that passed while it was paused are not run")
}

func (a *app) switching(route api.Route[api.GroupRequest[api.Switch], api.None], short, result string) *cobra.Command {
	verb := route.Name
	var note string
	command := &cobra.Command{
		Use:               verb + " GROUP",
		Short:             short,
		Args:              a.oneGroup,
		ValidArgsFunction: a.completeGroups,
		RunE: a.calling(func(ctx context.Context, s *session, args []string) error {
			// The files are applied only if they have to be, so that a pause works while they are half edited.
			err := route.Do(ctx, s, api.GroupWith(args[0], api.Switch{Note: note}))
			if err != nil && s.runtime != nil {
				if err = a.applyIfEmbedded(ctx, s); err == nil {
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
			return a.show(state, func() { a.out.Print(screen.Plain, "The schedule of %s %s.", args[0], result) })
		}),
	}
	command.Flags().StringVar(&note, "note", "", "why, for the ledger")
	return command
}
