package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
)

// Completion offers nothing where it meets an error, since it has nowhere to show one.

func (a *app) completeGroups(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	project, _, err := spec.ParseFolder(a.dir, a.env)
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return slices.Sorted(maps.Keys(project.Groups)), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeConnections(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	project, _, err := spec.ParseFolder(a.dir, a.env)
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return slices.Sorted(maps.Keys(project.Connections)), cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeGates(command *cobra.Command, args []string, _ string) (offers []string, _ cobra.ShellCompDirective) {
	_ = a.calling(func(ctx context.Context, s *session, _ []string) error {
		gates, err := api.ListGates.Call(ctx, s, api.None{})
		for _, gate := range gates {
			offers = append(offers, gate.Run+"/"+gate.Step)
		}
		return err
	})(command, args)
	return offers, cobra.ShellCompDirectiveNoFileComp
}

// completeIDs offers runs and then, once one is typed, its steps.
func (a *app) completeIDs(command *cobra.Command, args []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	_ = a.calling(func(ctx context.Context, s *session, _ []string) error {
		if id, err := jobs.ParseID(typed); err == nil && strings.Count(typed, "/") == 2 {
			run, err := api.GetRun.Call(ctx, s, api.Run(id.RunID))
			for _, step := range run.Steps {
				offers = append(offers, id.Step(step.Name).String())
			}
			return err
		}
		runs, err := api.ListRuns.Call(ctx, s, api.RunsQuery{Limit: 50})
		for _, run := range runs {
			offers = append(offers, run.Run)
		}
		return err
	})(command, args)
	return offers, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// completeSiblings offers the names of the steps in the run of the command's argument.
func (a *app) completeSiblings(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	id, _ := jobs.ParseID(strings.Join(args, ""))
	prefix := id.RunID.String() + "/"
	offers, _ := a.completeIDs(command, nil, prefix)
	for i, offer := range offers {
		offers[i] = strings.TrimPrefix(offer, prefix)
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}
