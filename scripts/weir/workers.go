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

func workersCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return &cobra.Command{
		Use:   "workers",
		Short: "Show the workers, and when each was last heard from",
		Args:  cobra.NoArgs,
		RunE: target.Calling(func(ctx context.Context, s *session.Session, _ []string) error {
			workers, err := api.ListWorkers.Call(ctx, s, api.None{})
			if err != nil {
				return err
			}
			return term.Show(workers, func() {
				table := screen.NewTable("HOST", "WORKER", "TOKEN", "LAST HEARD", "STATE")
				for _, worker := range workers {
					state := screen.Cell{Text: "alive", Style: screen.Green}
					if worker.Missing {
						state = screen.Cell{Text: "missing", Style: screen.Red}
					}
					table.Add(screen.Text(worker.Host), screen.Text(worker.ID), screen.Text(worker.Name),
						screen.Text(report.Clock(worker.Seen)), state)
				}
				term.Out.Table(table)
			})
		}),
	}
}
