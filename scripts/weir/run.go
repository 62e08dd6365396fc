package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/scripts/weir/watch"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/engine/starts"
	"github.com/weir-etl/weir/shared/jobs"
)

func runCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	var request starts.StartRequest
	var params []string
	var sample int
	command := &cobra.Command{
		Use:   "run GROUP",
		Short: "Create a run or continue it, until it ends or must wait",
		Long: "Create a group's run for a cycle, or continue it, until it ends or waits at a gate.\n" +
			"Failed steps are tried again. Finished steps are left alone: weir rerun redoes them.",
		Example:           "  weir run daily\n  weir run daily --cycle 2026-11-30 --param region=551",
		Args:              oneGroup(target.Project),
		ValidArgsFunction: completeGroups(target.Project),
		RunE: func(command *cobra.Command, args []string) (err error) {
			var cycle string
			request.Group, cycle, _ = strings.Cut(args[0], "/")
			if cycle != "" {
				if request.Cycle != "" && request.Cycle != cycle {
					return exit.Usagef("%s names one cycle, and --cycle another", args[0])
				}
				request.Cycle = cycle
			}
			if request.Params, err = parseParams(params); err != nil {
				return err
			}
			if command.Flags().Changed("sample") {
				target.Sampling = true
				return target.Calling(func(ctx context.Context, s *session.Session, _ []string) error {
					return runSample(ctx, term, s, assignments.SampleRequest{
						Group: request.Group, Cycle: request.Cycle, Params: request.Params, Env: target.Project.Env,
						Rows: sample,
					})
				})(command, args)
			}
			return watch.ApplyAndDrive(command.Context(), term, target,
				func(ctx context.Context, s *session.Session, w *watch.Watcher) error {
					return run(ctx, term, s, w, request)
				})
		},
	}
	command.Flags().StringVar(&request.Cycle, "cycle", "", "the `CYCLE` to run (default: the last complete one)")
	command.Flags().StringArrayVar(&params, "param", nil, "a parameter of the group, as `NAME=VALUE`")
	command.Flags().BoolVar(&request.Early, "early", false,
		"run a cycle that has not ended, and have it redone once it has")
	command.Flags().IntVar(&sample, "sample", 0,
		"only try each load's cleansing on its first `N` rows, and publish nothing")
	return command
}

func run(
	ctx context.Context, term *terminal.Terminal, s *session.Session, watcher *watch.Watcher,
	request starts.StartRequest,
) error {
	started, err := api.StartRun.Call(ctx, s, api.With(request))
	if err != nil {
		return err
	}
	id, err := jobs.ParseID(started.Run)
	if err != nil {
		return err
	}
	status, err := watcher.Follow(ctx, s, id.RunID)
	if ctx.Err() != nil {
		return watch.Interrupted(ctx, term, s, term.RunCommand(id.RunID))
	}
	if err != nil {
		return err
	}
	if err := term.Show(status, func() { report.Run(term, status) }); err != nil {
		return err
	}
	term.PrintRemarks(term.Err, started.Remarks)
	report.Explain(term, term.Err, s, id.RunID, status)
	report.Redo(term, term.Err, started.Redo, false)
	if len(started.Redo) > 0 {
		report.WhoCarriesOn(term, s, report.RunsOf(started.Redo)...)
	}
	return exit.For(status.Status)
}
