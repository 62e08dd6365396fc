package main

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/worker"
)

func workerCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var w worker.Worker
	command := &cobra.Command{
		Use:   "worker --host NAME",
		Short: "Run the steps of one host, on any machine that reaches the API",
		Long: "Run the steps that have host: NAME, in this folder and with this machine's variables and secrets.\n" +
			"On SIGTERM or Ctrl-C it takes no more, and ends when the running ones have. " +
			"A second signal ends it at once.",
		Example: "  WEIR_URL=https://weir.example.com WEIR_TOKEN=... weir worker --host etl1",
		Args:    cobra.NoArgs,
		RunE: target.Calling(func(ctx context.Context, s *session.Session, _ []string) error {
			if w.Parallel < 1 || w.Poll <= 0 || w.Poll > 10*time.Second {
				return exit.Usagef("--parallel must be at least 1, and --poll at most 10s")
			}
			dir, err := filepath.Abs(target.Project.Dir)
			if err != nil {
				return err
			}
			term.ChooseLogFormat()
			runner := local.NewRunner(dir)
			w.Client = s.Client
			w.Runner = runner
			return errors.Join(w.Run(ctx), runner.Close())
		}),
	}
	command.Flags().StringVar(&w.Host, "host", "", "the `NAME` that steps give as their host")
	command.Flags().IntVar(&w.Parallel, "parallel", 4, "the most steps to run at once")
	command.Flags().DurationVar(&w.Poll, "poll", time.Second, "how often to ask for work")
	cobra.CheckErr(command.MarkFlagRequired("host"))
	return command
}
