package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
)

func scheduleCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var from string
	var count int
	command := &cobra.Command{
		Use:               "schedule GROUP",
		Short:             "List the times at which a group's runs will start",
		Example:           "  weir schedule daily --from 2027-03-13 --count 3",
		Args:              oneGroup(target.Project),
		ValidArgsFunction: completeGroups(target.Project),
		RunE: target.Calling(func(ctx context.Context, s *session.Session, args []string) error {
			schedule, err := api.GetSchedule.Call(ctx, s, api.ScheduleQuery{
				GroupPath: api.Group(args[0]), From: from, Count: count,
			})
			if err != nil {
				return err
			}
			if paused := schedule.Paused; paused != nil {
				term.Err.Print(screen.Yellow,
					"%s paused this schedule at %s, so none of these will fire. %s\nTo switch it on: %s",
					paused.Actor.Name, report.Clock(paused.At), paused.Note, term.Command("resume", args[0]))
			}
			return term.Show(schedule.Firings, func() {
				if len(schedule.Firings) == 0 {
					term.Out.Print(screen.Plain, "The schedule has no more times.")
					return
				}
				table := screen.NewTable("AT", "CYCLE")
				for _, firing := range schedule.Firings {
					table.AddText(firing.At.Format("Mon 2006-01-02 15:04 -07:00"), firing.Cycle)
				}
				term.Out.Table(table)
			})
		}),
	}
	command.Flags().StringVar(&from, "from", "", "list from this `TIME`, in the project's zone (default: now)")
	command.Flags().IntVar(&count, "count", 10, "how many times to list")
	return command
}
