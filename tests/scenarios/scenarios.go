// Package scenarios drives the built weir command as a black box. The scripts in everywhere run on each runtime,
// with only their connections changed; those in embedded need one machine.
//
// A script is a testscript archive with these commands added:
//
//	weir ARGS...         run weir, which must exit 0
//	exits CODE ARGS...   run weir, which must exit with CODE
//	json PATH VALUE      the last output holds VALUE at a path such as steps.0.status; # gives a length
//	keep NAME PATH       set a variable to the value at a path
//	until PATH VALUE ARGS...  repeat a weir command until its output holds VALUE
//	serial               no two attempts in the last output, a result log, overlap in time
//	edit FILE OLD NEW    replace text in a file; \n stands for a new line
//	byhand SQL           change the database outside Weir
//
// The condition [remote] holds unless weir runs embedded, and [ticking] where ticks come by themselves.
// In its YAML files, @DW@ stands for the database's URL and @INBOX@ for that of its folder in.
package scenarios

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Place is where one scenario runs.
type Place struct {
	// DW is an empty database, and Inbox is a location for files. Both are URLs for weir.yaml.
	DW, Inbox string
	// Direct is the database's URL with no reference in it. Scripts have it as $DIRECT.
	Direct string
	// Env holds more variables, as NAME=VALUE.
	Env []string

	// The rest is only for a remote runtime.

	// Ticking is set if the runtime ticks without being asked, as the emulator does not.
	Ticking bool
	// URL is called once, with the project folder, before the first command.
	URL func(dir string) string
	// Token returns an admin's bearer token for a name. It takes the place of --as.
	Token func(name string) string
	// Upload, if set, copies the files in a folder to Inbox. It is called before each command that starts work.
	Upload func(dir string)
	// Access holds the variables, as NAME=VALUE, by which weir try reaches DW and Inbox from the user's machine.
	Access []string
}

// Runtime is one way of running Weir.
type Runtime struct {
	// Binary is the path of weir.
	Binary string
	Place  func(t *testing.T) Place
	// Parallel lets scenarios run at once. Each has groups of its own names, but an apply replaces another's.
	Parallel bool
}

// Build builds weir into a folder, with the race detector if the test has it.
func Build(dir string) (string, error) {
	info, ok := debug.ReadBuildInfo()
	return BuildWith(dir, ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
}

// BuildWith is Build with the race detector on or off, whatever the test has.
func BuildWith(dir string, race bool) (string, error) {
	binary := filepath.Join(dir, "weir")
	build := exec.Command("go", "build", "-trimpath", "-o", binary, "./scripts/weir")
	build.Dir, build.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if race {
		build.Args, build.Env = []string{"go", "build", "-race", "-o", binary, "./scripts/weir"}, nil
	}
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("cannot build weir: %w\n%s", err, output)
	}
	return binary, nil
}

// Root is the repository's folder. Every suite runs two levels below it.
func Root() string {
	root, _ := filepath.Abs("../..") // it fails only with no working folder, and then so does all else
	return root
}

// Run runs the scenarios that hold on every runtime.
func Run(t *testing.T, on Runtime) { runFolder(t, on, "everywhere") }

func runFolder(t *testing.T, on Runtime, folder string) {
	scripts, err := filepath.Glob(filepath.Join(Root(), "tests", "scenarios", folder, "*.txtar"))
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no scenarios in %s: %v", folder, err)
	}
	for _, script := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".txtar"), func(t *testing.T) {
			if on.Parallel {
				t.Parallel()
			}
			d := &driver{binary: on.Binary, place: on.Place(t)}
			testscript.Run(t, testscript.Params{Files: []string{script}, Setup: d.setUp, Cmds: d.commands(), Condition: d.condition})
		})
	}
}

func (d *driver) condition(name string) (bool, error) {
	switch name {
	case "remote":
		return d.place.URL != nil, nil
	case "ticking":
		return d.place.Ticking, nil
	}
	return false, fmt.Errorf("unknown condition %q", name)
}

func (d *driver) setUp(env *testscript.Env) error {
	env.Setenv("PATH", filepath.Dir(d.binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
	env.Setenv("HOME", env.WorkDir)
	env.Setenv("ROOT", Root())
	env.Setenv("DIRECT", d.place.Direct)
	env.Setenv("GORACE", "atexit_sleep_ms=0 halt_on_error=1")
	env.Vars = append(env.Vars, d.place.Env...)
	files, err := filepath.Glob(filepath.Join(env.WorkDir, "*.yaml"))
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		placed := strings.NewReplacer("@DW@", d.place.DW, "@INBOX@", d.place.Inbox).Replace(string(text))
		if err := os.WriteFile(file, []byte(placed), 0o666); err != nil {
			return err
		}
	}
	return err
}
