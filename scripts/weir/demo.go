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

// scene is one command of the demo. Before it, generate.sh makes up the day that generate asks for.
type scene struct {
	story    string
	generate []string
	command  []string
	want     exit.Code
	// brief leaves out a run's table of steps, and the commands that it suggests.
	brief bool
	// into names a file in the project that takes the command's result.
	into string
}

const (
	demoGate        = "daily/2026-11-29/interface_gate"
	demoCertificate = "certificate.json"
	demoQuery       = "select max(day) as latest_day from mart_customers"
)

var demoWaiting = jobs.RunID{Group: "daily", Cycle: "2026-12-01"}.Step("customers_gate")

// demoRun is the command that runs a cycle. It names someone other than the reader, who may then approve the run.
func demoRun(group, cycle string) []string {
	return []string{"run", group, "--cycle", cycle, "--as", "operator"}
}

var scenes = []scene{
	{
		story:    "Clean days pass every gate unattended. The first is a year old, to compare with later.",
		generate: []string{"2025-12-01"}, command: demoRun("daily", "2025-12-01"), brief: true,
	},
	{generate: []string{"2026-11-28"}, command: demoRun("daily", "2026-11-28")},
	{
		story:    "The next day's calls arrive with a region missing. The run stops at its first gate.",
		generate: []string{"2026-11-29", "missing-region"}, command: demoRun("daily", "2026-11-29"),
		want: exit.Waiting, brief: true,
	},
	{story: "The auditor reads the evidence, and sends the data back.", command: []string{"evidence", demoGate}},
	{command: []string{"send-back", demoGate, "--to", "billing.calls", "--note", "Wuhu is missing", "--as", "auditor"}},
	{
		story: "Billing exports its calls again. Every region is in, but a few callers are not yet on the " +
			"subscriber list.",
		generate: []string{"2026-11-29", "unknown-subscribers"}, command: demoRun("daily", "2026-11-29"),
		want: exit.Waiting, brief: true,
	},
	{
		story:   "The auditor accepts that, and the run goes on.",
		command: []string{"approve", demoGate, "--note", "New subscribers; billing confirms them", "--as", "auditor"},
	},
	{command: demoRun("daily", "2026-11-29"), brief: true},
	{
		story:   "The month's statements, one for each region, wait until its last day is in.",
		command: demoRun("monthly", "2026-11"), want: exit.Waiting, brief: true,
	},
	{generate: []string{"2026-11-30"}, command: demoRun("daily", "2026-11-30"), brief: true},
	{command: demoRun("monthly", "2026-11"), brief: true},
	{
		story: "On 1 December, one region loses 8% of its active subscribers. " +
			"The total hides it; the check by region does not.",
		generate: []string{"2026-12-01", "regional-fall"}, command: demoRun("daily", "2026-12-01"),
		want: exit.Waiting, brief: true,
	},
	{command: []string{"evidence", demoWaiting.String()}},
	{
		story:   "Until someone approves those rows, they are held, and readers do not see them.",
		command: []string{"query", "dw", demoQuery},
	},
	{story: "The auditor can read the table as the gate would leave it.", command: []string{
		"query", demoWaiting.String(), demoQuery,
	}},
	{story: "The audit tree shows where everything stands, by frequency, business and layer.",
		command: []string{"status"}},
	{
		story:   "A signed certificate proves what was loaded and checked, and who decided what.",
		command: []string{"certificate", "daily/2026-11-29"}, into: demoCertificate,
	},
	{command: []string{"verify", demoCertificate}},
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
