package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/jobs"
)

// The completions offer nothing where they meet an error, since they have nowhere to show one.

func completeGroups(project *folder.Project) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		defined, _, err := project.Parse()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return slices.Sorted(maps.Keys(defined.Groups)), cobra.ShellCompDirectiveNoFileComp
	}
}

func completeConnections(project *folder.Project) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		defined, _, err := project.Parse()
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return slices.Sorted(maps.Keys(defined.Connections)), cobra.ShellCompDirectiveNoFileComp
	}
}

func completeGates(target *session.Target) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) (offers []string, _ cobra.ShellCompDirective) {
		_ = target.Calling(func(ctx context.Context, s *session.Session, _ []string) error {
			gates, err := api.ListGates.Call(ctx, s, api.None{})
			for _, gate := range gates {
				offers = append(offers, gate.Run+"/"+gate.Step)
			}
			return err
		})(command, args)
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// completeIDs offers runs and then, once one is typed, its steps.
func completeIDs(target *session.Target) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
		_ = target.Calling(func(ctx context.Context, s *session.Session, _ []string) error {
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
}

// completeSiblings offers the names of the steps in the run of the command's argument.
func completeSiblings(target *session.Target) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		id, _ := jobs.ParseID(strings.Join(args, ""))
		prefix := id.RunID.String() + "/"
		offers, _ := completeIDs(target)(command, nil, prefix)
		for i, offer := range offers {
			offers[i] = strings.TrimPrefix(offer, prefix)
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}
