package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

func (a *app) initCommand() *cobra.Command {
	var flags sourceFlags
	command := &cobra.Command{
		Use:   "init [FILE]",
		Short: "Start a project, around a data file if one is given",
		Long: "Write a small project that runs as it is. Given a data file, read all of it, and write a load with typed\n" +
			"columns and starter checks.",
		Example: "  weir init\n  weir init customers.xlsx\n  weir init export.txt --encoding gbk",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			path := filepath.Join(a.dir, spec.MainFile)
			if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
				return errors.Join(fmt.Errorf("%s is there already, so nothing was written", path), err)
			}
			summary, err := "an order file, its checks and a summary", error(nil)
			if len(args) == 0 {
				err = a.initStarter()
			} else {
				summary, err = a.initAround(command.Context(), args[0], flags)
			}
			if err != nil {
				return err
			}
			return a.show(map[string]string{"file": path, "group": "daily"}, func() {
				a.out.Print(screen.Plain, "Wrote %s: %s.\nNext: %s", path, summary, a.commandLine("run", "daily"))
			})
		},
	}
	flags.addTo(command)
	return command
}

func (a *app) initStarter() error {
	if err := copyExample("starter", a.dir); err != nil {
		return fmt.Errorf("cannot write the project: %w", err)
	}
	return nil
}

func (a *app) initAround(ctx context.Context, file string, flags sourceFlags) (summary string, err error) {
	dir, err := filepath.Abs(a.dir)
	if err != nil {
		return "", err
	}
	found, err := a.infer(ctx, file, flags)
	if err != nil {
		return "", err
	}
	definitions, err := propose(filepath.Base(dir), found)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	for _, note := range found.Notes {
		a.err.Print(screen.Yellow, "%s", note)
	}
	summary = steps.Count(int64(len(found.Columns)), "column") + " typed from " + steps.Count(found.Rows, "row")
	return summary, os.WriteFile(filepath.Join(dir, spec.MainFile), definitions, 0o666)
}

// locate names a file as weir.yaml should: from the project folder if it is inside that. With -C, a relative name
// may be meant from either folder.
func locate(dir, name string) (string, error) {
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil || filepath.IsAbs(name) {
		if path, err = filepath.Abs(name); err != nil {
			return "", err
		}
	}
	if inside, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(inside) {
		return inside, nil
	}
	return path, nil
}
