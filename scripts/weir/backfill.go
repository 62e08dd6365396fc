package main

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/api/client"
	"github.com/weir-etl/weir/shared/engine"
	"github.com/weir-etl/weir/shared/jobs"
)

type backfill struct {
	*app
	group   string
	request engine.BackfillRequest
	// again is the command that resumes it.
	again string
	// runs holds the last status of each cycle that has been reached, and told how many of them have had their line.
	runs []engine.RunStatus
	told int
}

func (a *app) backfillCommand() *cobra.Command {
	b := &backfill{app: a}
	var params []string
	var stop bool
	command := &cobra.Command{
		Use:   "backfill GROUP --from CYCLE --to CYCLE",
		Short: "Run a range of cycles, in order",
		Long: "Do what weir run does for each cycle in a range, in order. The group's overlap rule holds throughout.\n" +
			"Finished and stopped runs are left alone, so the same command resumes a backfill that was cut short.\n" +
			"weir serve and AWS carry it on by themselves, past each gate as that is decided.",
		Example:           "  weir backfill daily --from 2026-11-01 --to 2026-11-30 --parallel 4\n  weir backfill daily --stop",
		Args:              a.oneGroup,
		ValidArgsFunction: a.completeGroups,
		RunE: func(command *cobra.Command, args []string) (err error) {
			b.group = args[0]
			if stop {
				return a.calling(b.stop)(command, args)
			}
			if b.request.Parallel < 1 || b.request.Parallel > 100 {
				return usagef("--parallel must be at least 1, and at most 100")
			}
			if b.request.Params, err = parseParams(params); err != nil {
				return err
			}
			words := []string{"backfill", b.group, "--from", b.request.From, "--to", b.request.To}
			for _, flag := range []string{"all", "existing", "early"} {
				if on, _ := command.Flags().GetBool(flag); on {
					words = append(words, "--"+flag)
				}
			}
			for _, param := range params {
				words = append(words, "--param", param)
			}
			b.again = a.commandLine(words...)
			return a.driving(command.Context(), b.run)
		},
	}
	command.Flags().StringVar(&b.request.From, "from", "", "the first `CYCLE`")
	command.Flags().StringVar(&b.request.To, "to", "", "the last `CYCLE`")
	command.Flags().BoolVar(&b.request.All, "all", false, "also run the cycles that the group's cron leaves out, such as weekends")
	command.Flags().BoolVar(&b.request.Existing, "existing", false, "create no runs, and only carry on those that exist")
	command.Flags().BoolVar(&b.request.Early, "early", false, "run cycles that have not ended, and have each redone once it has")
	command.Flags().IntVar(&b.request.Parallel, "parallel", 1, "how many runs to have going at once")
	command.Flags().StringArrayVar(&params, "param", nil, "a parameter of the group, as `NAME=VALUE`")
	command.Flags().BoolVar(&stop, "stop", false, "have the group's backfills start no more runs")
	command.MarkFlagsOneRequired("from", "stop")
	command.MarkFlagsRequiredTogether("from", "to")
	command.MarkFlagsMutuallyExclusive("from", "stop")
	return command
}

func (b *backfill) stop(ctx context.Context, s *session, _ []string) error {
	if err := api.StopBackfill.Do(ctx, s, api.Group(b.group)); err != nil {
		return err
	}
	return b.show(struct{}{}, func() { b.out.Print(screen.Plain, "No backfill of %s will start any more runs.", b.group) })
}

func (b *backfill) run(ctx context.Context, s *session, watch *watch) error {
	plan, err := api.StartBackfill.Call(ctx, s, api.GroupWith(b.group, b.request))
	if err != nil {
		return err
	}
	b.printRemarks(b.err, plan.Remarks)
	progress, err := b.follow(ctx, s, watch, plan)
	switch {
	case ctx.Err() != nil:
		defer b.err.Print(screen.Plain, "To give the backfill up: %s", b.commandLine("backfill", b.group, "--stop"))
		return b.interrupted(ctx, s, b.again)
	case err != nil:
		return err
	case progress.Ended != "":
		return errors.New("the backfill has ended: " + b.word(progress.Ended, progress.Advice))
	}
	return b.report(s, len(plan.Cycles))
}

// follow returns once the backfill has ended or is held up, and none of its runs can go further.
func (b *backfill) follow(ctx context.Context, s *session, watch *watch, plan engine.BackfillPlan) (engine.BackfillProgress, error) {
	// A last look takes in every unfinished run, since a gate may have been decided meanwhile.
	for last := false; ; {
		progress, err := api.AdvanceBackfill.Call(ctx, s, api.BackfillQuery{GroupPath: api.Group(b.group), Range: plan.Range})
		if err != nil {
			return progress, err
		}
		for reached := cyclesReached(plan.Cycles, progress); len(b.runs) < reached; {
			b.runs = append(b.runs, engine.RunStatus{Active: true})
		}
		began := time.Now()
		for i, run := range b.runs {
			if run.Active || last && exitFor(run.Status) != nil {
				if b.runs[i], err = b.look(ctx, s, plan.Cycles[i]); err != nil {
					return progress, err
				}
			}
		}
		for ; b.told < len(b.runs) && !b.runs[b.told].Active; b.told++ {
			run := b.runs[b.told]
			b.err.Print(statusStyle[run.Status], "[%d/%d] %s %s", b.told+1, len(plan.Cycles), run.Run, run.Status)
		}
		active := slices.ContainsFunc(b.runs, func(run engine.RunStatus) bool { return run.Active })
		over := !active && (progress.Next == "" || progress.Held)
		if over && last {
			return progress, nil
		}
		last = over
		if active {
			if err := watch.pause(ctx, s, time.Since(began)); err != nil {
				return progress, err
			}
		}
	}
}

func cyclesReached(cycles []string, progress engine.BackfillProgress) int {
	if progress.Next == "" && progress.Ended == "" {
		return len(cycles)
	}
	if len(progress.Going) == 0 {
		return 0
	}
	return slices.Index(cycles, progress.Going[len(progress.Going)-1]) + 1
}

func (b *backfill) look(ctx context.Context, s *session, cycle string) (engine.RunStatus, error) {
	id := jobs.RunID{Group: b.group, Cycle: cycle}
	status, err := api.GetRun.Call(ctx, s, api.Run(id))
	if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Status == http.StatusNotFound {
		return engine.RunStatus{Run: id.String(), Status: engine.Stopped, Reason: "it was deleted"}, nil
	}
	if status.Active && s.runtime != nil {
		s.runtime.Drive(id)
	}
	return status, err
}

func (b *backfill) report(s *session, total int) error {
	runs := b.runs
	unfinished := slices.DeleteFunc(slices.Clone(runs), func(run engine.RunStatus) bool { return exitFor(run.Status) == nil })
	if err := b.show(runs, func() { b.out.Print(screen.Plain, "%d of %d cycles are done.", len(runs)-len(unfinished), total) }); err != nil || len(unfinished) == 0 {
		return err
	}
	id, err := jobs.ParseID(unfinished[0].Run)
	if err != nil {
		return err
	}
	b.explain(b.err, s, id.RunID, unfinished[0])
	if s.runtime == nil {
		b.err.Print(screen.Plain, "The backfill then goes on by itself. To watch it again: %s", b.again)
	} else {
		b.err.Print(screen.Plain, "Then resume the backfill: %s", b.again)
	}
	if slices.ContainsFunc(unfinished, func(run engine.RunStatus) bool { return run.Status == engine.Failed || run.Status == engine.Stopped }) {
		return exitFailed
	}
	return exitWaiting
}
