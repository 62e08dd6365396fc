package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/propose"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

func initCommand(term *terminal.Terminal, project *folder.Project) *cobra.Command {
	var flags sourceFlags
	command := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Start a project, around a data file if one is given",
		Long: "Write a small project that runs as it is. " +
			"Given a data file, read all of it, and write a load with typed\n" +
			"columns and starter checks.",
		Example: "  weir init\n  weir init customers.xlsx\n  weir init export.txt --encoding gbk",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path := filepath.Join(project.Dir, spec.MainFile)
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
				return errors.Join(fmt.Errorf("%s is there already, so nothing was written", path), err)
			}
			summary := "an order file, its checks and a summary"
			var err error
			if len(args) == 0 {
				err = initStarter(project)
			} else {
				summary, err = initAround(command.Context(), term, project, args[0], flags)
			}
			if err != nil {
				return err
			}
			return term.Show(map[string]string{"file": path, "group": "daily"}, func() {
				term.Out.Print(screen.Plain, "Wrote %s: %s.\nNext: %s", path, summary, term.Command("run", "daily"))
			})
		},
	}
	flags.addTo(command)
	return command
}

func initStarter(project *folder.Project) error {
	if err := copyExample("starter", project.Dir); err != nil {
		return fmt.Errorf("cannot write the project: %w", err)
	}
	return nil
}

func initAround(
	ctx context.Context, term *terminal.Terminal, project *folder.Project, file string, flags sourceFlags,
) (summary string, err error) {
	dir, err := filepath.Abs(project.Dir)
	if err != nil {
		return "", err
	}
	found, err := inferFile(ctx, project, file, flags)
	if err != nil {
		return "", err
	}
	definitions, err := propose.Project(filepath.Base(dir), found)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	for _, note := range found.Notes {
		term.Err.Print(screen.Yellow, "%s", note)
	}
	summary = steps.Count(int64(len(found.Columns)), "column") + " typed from " + steps.Count(found.Rows, "row")
	return summary, os.WriteFile(filepath.Join(dir, spec.MainFile), definitions, 0o666)
}
