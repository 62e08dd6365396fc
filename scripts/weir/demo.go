package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weir-etl/weir/examples"
	"github.com/weir-etl/weir/scripts/weir/exit"
	"github.com/weir-etl/weir/scripts/weir/folder"
	"github.com/weir-etl/weir/scripts/weir/screen"
	"github.com/weir-etl/weir/scripts/weir/session"
	"github.com/weir-etl/weir/scripts/weir/terminal"
	"github.com/weir-etl/weir/shared/console"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/engines"
)

func demoCommand(term *terminal.Terminal, target *session.Target) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Run the telecom example, and leave one gate for you to decide",
		Long: "Run the telecom example on SQLite: in this folder if it is empty, and otherwise in a new one, " +
			"weir-demo.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if target.URL != "" || target.Project.Env != "" || os.Getenv("WEIR_URL") != "" {
				return exit.Usagef("the demo runs on this machine: leave out --url, --env and WEIR_URL")
			}
			return demo(command.Context(), term, target.Project)
		},
	}
}

func demo(ctx context.Context, term *terminal.Terminal, project *folder.Project) error {
	dir, err := freeFolder(project.Dir)
	if err != nil {
		return err
	}
	if err := copyExample("telecom", dir); err != nil {
		return err
	}
	// The story is the result, unless JSON is.
	stage := &terminal.Terminal{Out: term.Out, Err: term.Out}
	if dir != "." {
		stage.Flags.Before = []string{"-C", dir}
	}
	if term.JSON {
		stage.Out, stage.Err = term.Err, term.Err
	}
	stage.Out.Print(screen.Bold, "A telephone company's warehouse, in five layers.")
	for _, scene := range scenes {
		if err := play(ctx, stage, dir, scene); err != nil {
			return err
		}
	}
	return term.Show(map[string]string{"directory": dir, "waiting": demoWaiting.String()}, func() {
		term.Out.Print(screen.Bold,
			"\nYour turn: is the fall in Bengbu real? Start the console, and open the link that it prints:")
		term.Out.Print(screen.Cyan, "  %s", stage.Command("serve"))
		term.Out.Print(screen.Plain, "The gate waits in the inbox. Once you are signed in, these lead straight there:")
		term.Out.Print(screen.Plain, "  The gate:       http://%s%s", defaultListen, console.Path(demoWaiting))
		term.Out.Print(screen.Plain, "  The run graph:  http://%s%s", defaultListen,
			console.Path(jobs.StepID{RunID: demoWaiting.RunID}))
		term.Out.Print(screen.Plain, "Or stay in the terminal: %s", stage.Command("evidence", demoWaiting.String()))
	})
}

// freeFolder chooses an empty folder for the demo. It never takes one that holds anything, since someone may have
// built on an earlier demo.
func freeFolder(parent string) (string, error) {
	dir := parent
	for n := 1; ; n++ {
		entries, err := os.ReadDir(dir)
		if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
			return dir, nil
		}
		if err != nil {
			return "", err
		}
		dir = filepath.Join(parent, "weir-demo")
		if n > 1 {
			dir += fmt.Sprint("-", n)
		}
	}
}

func copyExample(name, dir string) error {
	files, err := fs.Sub(examples.Files, name)
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}

func play(ctx context.Context, stage *terminal.Terminal, dir string, scene scene) error {
	if scene.story != "" {
		stage.Out.Print(screen.Bold, "\n# %s", scene.story)
	}
	if scene.generate != nil {
		generate := exec.CommandContext(ctx, "sh", append([]string{"generate.sh"}, scene.generate...)...)
		generate.Dir = dir
		if output, err := generate.CombinedOutput(); err != nil {
			return fmt.Errorf("generate.sh: %w: %s", err, output)
		}
	}
	if scene.byHand != "" {
		stage.Out.Print(screen.Cyan, "sqlite> %s;", scene.byHand)
		if err := editByHand(ctx, dir, scene.byHand); err != nil {
			return err
		}
	}
	if scene.output != "" {
		scene.command = append(slices.Clip(scene.command), "--output", filepath.Join(dir, scene.output))
	}
	line := stage.Command(scene.command...)
	var result, remarks bytes.Buffer
	player := &terminal.Terminal{Out: stage.Out, Err: stage.Err, Quiet: true}
	if scene.brief || scene.into != "" {
		player.Out = &screen.Screen{Writer: &result}
		player.Err = &screen.Screen{Writer: &remarks}
	}
	file := filepath.Join(dir, scene.into)
	if scene.into != "" {
		line += " > " + file
	}
	stage.Out.Print(screen.Cyan, "$ %s", line)
	if got := execute(ctx, player, slices.Concat([]string{"-C", dir}, scene.command)); got != scene.want {
		return fmt.Errorf("the demo went wrong: %s ended with exit code %d\n%s%s", line, int(got), &result, &remarks)
	}
	if scene.into != "" {
		return os.WriteFile(file, result.Bytes(), 0o666)
	}
	for remark := range strings.Lines(remarks.String()) {
		if !strings.HasPrefix(remark, " ") {
			stage.Out.Print(screen.Plain, "%s", strings.TrimSpace(remark))
		}
	}
	return nil
}

// editByHand changes the warehouse as someone with its password would, and Weir is not told.
func editByHand(ctx context.Context, dir, statement string) error {
	db, err := engines.Open(ctx, demoWarehouse, dir)
	if err != nil {
		return err
	}
	err = db.Session(ctx, nil, func(writer warehouse.Writer) error { return warehouse.ExecAll(ctx, writer, statement) })
	return errors.Join(err, db.Close())
}
