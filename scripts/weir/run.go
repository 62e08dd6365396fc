package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/local"
)

func (a *app) runCommand() *cobra.Command {
	var request engine.StartRequest
	var params []string
	var sample int
	command := &cobra.Command{
		Use:   "run GROUP",
		Short: "Create a run or continue it, until it ends or must wait",
		Long: "Create a group's run for a cycle, or continue it, until it ends or waits at a gate.\n" +
			"Failed steps are tried again. Finished steps are left alone: weir rerun redoes them.",
		Example:           "  weir run daily\n  weir run daily --cycle 2026-11-30 --param region=551",
		Args:              a.oneGroup,
		ValidArgsFunction: a.completeGroups,
		RunE: func(command *cobra.Command, args []string) (err error) {
			var cycle string
			if request.Group, cycle, _ = strings.Cut(args[0], "/"); cycle != "" {
				if request.Cycle != "" && request.Cycle != cycle {
					return usagef("%s names one cycle, and --cycle another", args[0])
				}
				request.Cycle = cycle
			}
			if request.Params, err = parseParams(params); err != nil {
				return err
			}
			if a.sampling = command.Flags().Changed("sample"); a.sampling {
				return a.calling(func(ctx context.Context, s *session, _ []string) error {
					return a.sample(ctx, s, engine.SampleRequest{Group: request.Group, Cycle: request.Cycle, Params: request.Params, Env: a.env, Rows: sample})
				})(command, args)
			}
			return a.driving(command.Context(), func(ctx context.Context, s *session, w *watch) error { return a.run(ctx, s, w, request) })
		},
	}
	command.Flags().StringVar(&request.Cycle, "cycle", "", "the `CYCLE` to run (default: the last complete one)")
	command.Flags().StringArrayVar(&params, "param", nil, "a parameter of the group, as `NAME=VALUE`")
	command.Flags().BoolVar(&request.Early, "early", false, "run a cycle that has not ended, and have it redone once it has")
	command.Flags().IntVar(&sample, "sample", 0, "only try each load's cleansing on its first `N` rows, and publish nothing")
	return command
}

// driving is calling, for a command that does the work of runs on the embedded runtime. It applies the files first.
func (a *app) driving(ctx context.Context, work func(context.Context, *session, *watch) error) error {
	return a.drive(ctx, func(ctx context.Context, s *session, watch *watch) error {
		if err := a.applyIfEmbedded(ctx, s); err != nil {
			return err
		}
		return work(ctx, s, watch)
	})
}

func (a *app) drive(ctx context.Context, work func(context.Context, *session, *watch) error) error {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	watch := newWatch(a.err, a.quiet)
	s, err := a.connect(ctx, local.Options{Drive: true, Fault: abandon, Observe: watch.nudge})
	if err != nil {
		return err
	}
	return errors.Join(work(ctx, s, watch), s.close())
}

func (a *app) run(ctx context.Context, s *session, watch *watch, request engine.StartRequest) error {
	started, err := api.StartRun.Call(ctx, s, api.With(request))
	if err != nil {
		return err
	}
	id, err := jobs.ParseID(started.Run)
	if err != nil {
		return err
	}
	status, err := watch.follow(ctx, s, id.RunID)
	if ctx.Err() != nil {
		return a.interrupted(ctx, s, a.runLine(id.RunID))
	}
	if err != nil {
		return err
	}
	if err := a.show(status, func() { a.printRun(status) }); err != nil {
		return err
	}
	a.printRemarks(a.err, started.Remarks)
	a.explain(a.err, s, id.RunID, status)
	a.printRedo(a.err, started.Redo, false)
	if len(started.Redo) > 0 {
		a.sayWhoCarriesOn(s, runsOf(started.Redo)...)
	}
	return exitFor(status.Status)
}

func (a *app) interrupted(ctx context.Context, s *session, again string) error {
	if s.runtime == nil {
		a.err.Print(screen.Yellow, "Stopped watching, but what has started goes on. To watch again: %s", again)
	} else {
		a.err.Print(screen.Yellow, "Interrupted: %s. To go on: %s", context.Cause(ctx), again)
	}
	return exitFailed
}

func exitFor(status engine.Status) error {
	switch status {
	case engine.Succeeded, engine.Skipped:
		return nil
	case engine.Waiting, engine.Pending:
		return exitWaiting
	}
	return exitFailed
}

// oneGroup names the project's groups to someone who has given none.
func (a *app) oneGroup(command *cobra.Command, args []string) error {
	if groups, _ := a.completeGroups(command, args, ""); len(groups) > 0 {
		return errors.New("name a group: " + strings.Join(groups, ", "))
	}
	return cobra.ExactArgs(1)(command, args)
}
