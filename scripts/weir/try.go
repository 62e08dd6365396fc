package main

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/report"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/assignments"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/local"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/kinds"
	"github.com/weir-etl/weir/shared/trial"
)

func tryCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	flags := &planFlags{request: trial.Request{Followers: true}}
	command := &cobra.Command{
		Use:   "try GROUP",
		Short: "Run the working files on the real inputs, and show what would change",
		Long: "Run the working files for a cycle, on this machine and the real inputs, and take it all back.\n" +
			"It shows each check's result, and how each table would differ from what is published.\n" +
			"It exits 1 if a step would fail, and 3 if a check would open a gate.",
		Example:           "  weir try daily --cycle 2026-11-30\n  weir try daily --select revenue",
		Args:              oneGroup(target.Project),
		ValidArgsFunction: completeGroups(target.Project),
		RunE: func(command *cobra.Command, args []string) error {
			ctx := command.Context()
			return flags.withPlan(ctx, target.Project, args[0], func(plan *trial.Plan, runner *kinds.Runner) error {
				if err := recall(ctx, target, plan); err != nil {
					return err
				}
				return try(ctx, term, plan, runner)
			})
		},
	}
	flags.addTo(command)
	command.Flags().StringSliceVar(&flags.request.Select, "select", nil, "try only this `STEP` and what follows it")
	return command
}

// recall gives a plan what the state knows, if there is any. It creates none.
func recall(ctx context.Context, target *session.Target, plan *trial.Plan) error {
	address, err := target.RemoteURL()
	if err != nil || address == "" && !local.HasState(target.Project.Dir, cmp.Or(target.Project.Env, spec.DefaultEnv)) {
		return err
	}
	s, err := target.Open(ctx, local.Options{})
	if err != nil {
		return err
	}
	err = plan.Recall(func(request assignments.BasisRequest) (assignments.Basis, error) {
		return api.GetTrialBasis.Call(ctx, s, api.With(request))
	})
	return errors.Join(err, s.Close())
}

func try(ctx context.Context, term *terminal.Terminal, plan *trial.Plan, runner *kinds.Runner) error {
	tried, err := plan.Try(ctx, runner, func(step trial.Step) {
		if !term.JSON {
			report.TriedStep(term.Out, step)
		}
	})
	if err == nil {
		err = term.Show(tried, func() { report.Trial(term.Out, tried) })
	}
	switch {
	case err != nil:
		return err
	case tried.Status == trial.Failed:
		return exit.Failed
	case tried.Status == trial.Waiting:
		return exit.Waiting
	}
	return nil
}

// planFlags pick the steps of weir try and weir render.
type planFlags struct {
	request trial.Request
	params  []string
}

func (f *planFlags) addTo(command *cobra.Command) {
	command.Flags().StringVar(&f.request.Cycle, "cycle", "", "the `CYCLE` (default: the last complete one)")
	command.Flags().StringArrayVar(&f.params, "param", nil, "a parameter of the group, as `NAME=VALUE`")
}

// withPlan reads the working files, and picks the steps that name and the flags mean.
func (f *planFlags) withPlan(
	ctx context.Context, project *folder.Project, name string, work func(*trial.Plan, *kinds.Runner) error,
) (err error) {
	request := f.request
	request.Env = project.Env
	if request.Params, err = parseParams(f.params); err != nil {
		return err
	}
	if err := project.MustExist(); err != nil {
		return err
	}
	dir, err := filepath.Abs(project.Dir)
	if err != nil {
		return err
	}
	runner := local.NewRunner(dir)
	defer func() { _ = runner.Close() }() // it has changed nothing
	files, err := spec.ReadFolder(dir, project.Env)
	if err != nil {
		return err
	}
	defined, err := spec.ParseWith(ctx, files, project.Env, runner, nil)
	if err != nil {
		return err
	}
	if err := readName(defined, name, &request); err != nil {
		return err
	}
	plan, err := trial.NewPlan(defined, request)
	if err != nil {
		return exit.Usagef("%w", err)
	}
	return work(plan, runner)
}

// readName reads GROUP, GROUP/STEP, GROUP/CYCLE or GROUP/CYCLE/STEP.
func readName(project *spec.Project, name string, request *trial.Request) error {
	parts := strings.SplitN(name, "/", 3)
	request.Group, parts = parts[0], parts[1:]
	if len(parts) == 2 || len(parts) == 1 && isCycle(project, request.Group, parts[0]) {
		if request.Cycle != "" && request.Cycle != parts[0] {
			return exit.Usagef("%s names one cycle, and --cycle another", name)
		}
		request.Cycle, parts = parts[0], parts[1:]
	}
	request.Select = append(request.Select, parts...)
	return nil
}

func isCycle(project *spec.Project, group, name string) bool {
	_, err := (&state.Version{Project: project}).Cycle(group, name)
	return name != "" && err == nil
}
