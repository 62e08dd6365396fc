package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/propose"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/infer"
)

type initialised struct {
	File   string        `json:"file"`
	Group  string        `json:"group"`
	Series *infer.Series `json:"series,omitempty"`
}

// nextCommands load the files.
func (i initialised) nextCommands(term *terminal.Terminal) (lines []string) {
	if i.Series == nil {
		return []string{term.Command("run", i.Group)}
	}
	for _, gap := range i.Series.Gaps {
		lines = append(lines, term.Command("skip", i.Group, "--from", gap[0], "--to", gap[1], "--note", "No file"))
	}
	backfill := []string{"backfill", i.Group, "--from", i.Series.First, "--to", i.Series.Last}
	if i.Series.Unended {
		backfill = append(backfill, "--early")
	}
	return append(lines, term.Command(backfill...))
}

func initCommand(term *terminal.Terminal, project *folder.Project) *cobra.Command {
	var flags sourceFlags
	command := &cobra.Command{
		Use:   "init [FILE | FOLDER | GLOB]",
		Short: "Start a project, around data files if they are given",
		Long: "Write a small project that runs as it is. Given data files, read all of them, and write one load with\n" +
			"typed columns and starter checks. If their names have dates, each is loaded by its own cycle.",
		Example: "  weir init\n  weir init customers.xlsx\n  weir init export.txt --encoding gbk\n  weir init inbox\n" +
			"  weir init 'inbox/calls_*.csv'",
		RunE: func(command *cobra.Command, args []string) error {
			path := filepath.Join(project.Dir, spec.MainFile)
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
				return errors.Join(fmt.Errorf("%s is there already, so nothing was written", path), err)
			}
			written := initialised{File: path, Group: "daily"}
			summary := "an order file, its checks and a summary"
			var err error
			if len(args) == 0 {
				err = initStarter(project)
			} else {
				var found infer.Inference
				found, err = initAround(command.Context(), term, project, args, flags)
				written.Group, written.Series = propose.Group(found), found.Series
				summary = steps.Count(int64(len(found.Columns)), "column") + " typed from " + describeFiles(found)
			}
			if err != nil {
				return err
			}
			return term.Show(written, func() {
				term.Out.Print(screen.Plain, "Wrote %s: %s.\nNext: %s", path, summary,
					strings.Join(written.nextCommands(term), "\n      "))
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
	ctx context.Context, term *terminal.Terminal, project *folder.Project, names []string, flags sourceFlags,
) (found infer.Inference, err error) {
	dir, err := filepath.Abs(project.Dir)
	if err != nil {
		return found, err
	}
	if found, err = inferFiles(ctx, project, names, flags); err != nil {
		return found, err
	}
	definitions, err := propose.Project(filepath.Base(dir), found)
	if err != nil {
		return found, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return found, err
	}
	for _, note := range found.Notes {
		term.Err.Print(screen.Yellow, "%s", note)
	}
	return found, os.WriteFile(filepath.Join(dir, spec.MainFile), definitions, 0o666)
}

// describeFiles says how much was read.
func describeFiles(found infer.Inference) string {
	text := steps.Count(found.Rows, "row")
	if len(found.Files) > 1 {
		text += " in " + steps.Count(int64(len(found.Files)), "file")
	}
	if series := found.Series; series != nil {
		text += fmt.Sprintf(", by %s from %s to %s", series.Cycle, series.First, series.Last)
	}
	return text
}
