package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/shared/jobs"
)

func parseID(text string) (jobs.StepID, error) {
	id, err := jobs.ParseID(text)
	if err != nil {
		return id, exit.Usagef("%w", err)
	}
	return id, nil
}

func parseStep(text string) (jobs.StepID, error) {
	id, err := parseID(text)
	if err == nil && id.Name == "" {
		return id, exit.Usagef("%s is a run: name one of its steps, as in %[1]s/STEP. weir status %[1]s lists them",
			id.RunID)
	}
	return id, err
}

func parseRun(text string) (jobs.RunID, error) {
	id, err := parseID(text)
	if err == nil && id.Name != "" {
		return id.RunID, exit.Usagef("%s is a step: name its run, %s", id, id.RunID)
	}
	return id.RunID, err
}

func parseParams(pairs []string) (map[string]string, error) {
	params := map[string]string{}
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if _, repeated := params[name]; !ok || repeated {
			return nil, exit.Usagef("--param %s: write NAME=VALUE, once for each name", pair)
		}
		params[name] = value
	}
	return params, nil
}

// oneGroup names the project's groups to someone who has given none.
func oneGroup(project *folder.Project) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if groups, _ := completeGroups(project)(command, args, ""); len(groups) > 0 {
			return errors.New("name a group: " + strings.Join(groups, ", "))
		}
		return cobra.ExactArgs(1)(command, args)
	}
}

func attemptFlag(command *cobra.Command, attempt *int) {
	command.Flags().IntVar(attempt, "attempt", 0, "show attempt `N` (default: the latest)")
}
