package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/scripts/weir/watch"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/backfills"
	"github.com/weir-etl/weir/shared/engine/queries"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

// backfill is one use of weir backfill.
type backfill struct {
	term    *terminal.Terminal
	group   string
	request backfills.BackfillRequest
	// again is the command that resumes it.
	again string
	// runs holds the last status of each cycle that has been reached, and told how many of them have had their line.
	runs []queries.RunStatus
	told int
}

func backfillCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	b := &backfill{term: term}
	var params []string
	var stop bool
	command := &cobra.Command{
		Use:   "backfill GROUP --from CYCLE --to CYCLE",
		Short: "Run a range of cycles, in order",
		Long: "Do what weir run does for each cycle in a range, in order. " +
			"The group's overlap rule holds throughout.\n" +
			"Finished and stopped runs are left alone, so the same command resumes a backfill that was cut short.\n" +
			"weir serve and AWS carry it on by themselves, past each gate as that is decided.",
		Example: "  weir backfill daily --from 2026-11-01 --to 2026-11-30 --parallel 4\n" +
			"  weir backfill daily --stop",
		Args:              oneGroup(target.Project),
		ValidArgsFunction: completeGroups(target.Project),
		RunE: func(command *cobra.Command, args []string) (err error) {
			b.group = args[0]
			if stop {
				return target.Calling(b.stop)(command, args)
			}
			if b.request.Parallel < 1 || b.request.Parallel > 100 {
				return exit.Usagef("--parallel must be at least 1, and at most 100")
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
			b.again = term.Command(words...)
			return watch.ApplyAndDrive(command.Context(), term, target, b.run)
		},
	}
	command.Flags().StringVar(&b.request.From, "from", "", "the first `CYCLE`")
	command.Flags().StringVar(&b.request.To, "to", "", "the last `CYCLE`")
	command.Flags().BoolVar(&b.request.All, "all", false,
		"also run the cycles that the group's cron leaves out, such as weekends")
	command.Flags().BoolVar(&b.request.Existing, "existing", false,
		"create no runs, and only carry on those that exist")
	command.Flags().BoolVar(&b.request.Early, "early", false,
		"run cycles that have not ended, and have each redone once it has")
	command.Flags().IntVar(&b.request.Parallel, "parallel", 1, "how many runs to have going at once")
	command.Flags().StringArrayVar(&params, "param", nil, "a parameter of the group, as `NAME=VALUE`")
	command.Flags().BoolVar(&stop, "stop", false, "have the group's backfills start no more runs")
	command.MarkFlagsOneRequired("from", "stop")
	command.MarkFlagsRequiredTogether("from", "to")
	command.MarkFlagsMutuallyExclusive("from", "stop")
	return command
}

func (b *backfill) stop(ctx context.Context, s *session.Session, _ []string) error {
	if err := api.StopBackfill.Do(ctx, s, api.Group(b.group)); err != nil {
		return err
	}
	return b.term.Show(struct{}{}, func() {
		b.term.Out.Print(screen.Plain, "No backfill of %s will start any more runs.", b.group)
	})
}

func (b *backfill) run(ctx context.Context, s *session.Session, watcher *watch.Watcher) error {
	plan, err := api.StartBackfill.Call(ctx, s, api.GroupWith(b.group, b.request))
	if err != nil {
		return err
	}
	b.term.PrintRemarks(b.term.Err, plan.Remarks)
	progress, err := b.follow(ctx, s, watcher, plan)
	switch {
	case ctx.Err() != nil:
		defer b.term.Err.Print(screen.Plain, "To give the backfill up: %s",
			b.term.Command("backfill", b.group, "--stop"))
		return watch.Interrupted(ctx, b.term, s, b.again)
	case err != nil:
		return err
	case progress.Ended != "":
		return errors.New("the backfill has ended: " + b.term.Word(progress.Ended, progress.Advice))
	}
	return b.report(s, len(plan.Cycles))
}

// follow returns once the backfill has ended or is held up, and none of its runs can go further.
func (b *backfill) follow(
	ctx context.Context, s *session.Session, watcher *watch.Watcher, plan backfills.BackfillPlan,
) (backfills.BackfillProgress, error) {
	// A last look takes in every unfinished run, since a gate may have been decided meanwhile.
	for last := false; ; {
		progress, err := api.AdvanceBackfill.Call(ctx, s, api.BackfillQuery{
			GroupPath: api.Group(b.group), Range: plan.Range,
		})
		if err != nil {
			return progress, err
		}
		for reached := cyclesReached(plan.Cycles, progress); len(b.runs) < reached; {
			b.runs = append(b.runs, queries.RunStatus{Active: true})
		}
		began := time.Now()
		for i, run := range b.runs {
			if run.Active || last && exit.For(run.Status) != nil {
				if b.runs[i], err = b.look(ctx, s, plan.Cycles[i]); err != nil {
					return progress, err
				}
			}
		}
		for ; b.told < len(b.runs) && !b.runs[b.told].Active; b.told++ {
			run := b.runs[b.told]
			b.term.Err.Print(report.StatusStyle[run.Status], "[%d/%d] %s %s", b.told+1, len(plan.Cycles), run.Run,
				run.Status)
		}
		active := slices.ContainsFunc(b.runs, func(run queries.RunStatus) bool { return run.Active })
		over := !active && (progress.Next == "" || progress.Held)
		if over && last {
			return progress, nil
		}
		last = over
		if active {
			if err := watcher.Pause(ctx, s, time.Since(began)); err != nil {
				return progress, err
			}
		}
	}
}

func cyclesReached(cycles []string, progress backfills.BackfillProgress) int {
	if progress.Next == "" && progress.Ended == "" {
		return len(cycles)
	}
	if len(progress.Going) == 0 {
		return 0
	}
	return slices.Index(cycles, progress.Going[len(progress.Going)-1]) + 1
}

func (b *backfill) look(ctx context.Context, s *session.Session, cycle string) (queries.RunStatus, error) {
	id := jobs.RunID{Group: b.group, Cycle: cycle}
	status, err := api.GetRun.Call(ctx, s, api.Run(id))
	if status.Active {
		s.Drive(id)
	}
	return status, err
}

func (b *backfill) report(s *session.Session, total int) error {
	runs := b.runs
	unfinished := slices.DeleteFunc(slices.Clone(runs), func(run queries.RunStatus) bool {
		return exit.For(run.Status) == nil
	})
	err := b.term.Show(runs, func() {
		b.term.Out.Print(screen.Plain, "%d of %d cycles are done.", len(runs)-len(unfinished), total)
	})
	if err != nil || len(unfinished) == 0 {
		return err
	}
	id, err := jobs.ParseID(unfinished[0].Run)
	if err != nil {
		return err
	}
	report.Explain(b.term, b.term.Err, s, id.RunID, unfinished[0])
	if !s.Embedded() {
		b.term.Err.Print(screen.Plain, "The backfill then goes on by itself. To watch it again: %s", b.again)
	} else {
		b.term.Err.Print(screen.Plain, "Then resume the backfill: %s", b.again)
	}
	failed := func(run queries.RunStatus) bool {
		return slices.Contains([]state.Status{state.Failed, state.Stopped, state.Deleted}, run.Status)
	}
	if slices.ContainsFunc(unfinished, failed) {
		return exit.Failed
	}
	return exit.Waiting
}
