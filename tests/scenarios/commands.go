package scenarios

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/engines"
)

// driver holds one scenario's state.
type driver struct {
	binary string
	place  Place
}

func (d *driver) commands() map[string]func(*testscript.TestScript, bool, []string) {
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	add := func(name string, fewestArgs int, command func(*testscript.TestScript, []string)) {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			if negated || len(args) < fewestArgs {
				ts.Fatalf("%s takes at least %d arguments, and no !", name, fewestArgs)
			}
			command(ts, args)
		}
	}
	add("weir", 0, func(ts *testscript.TestScript, args []string) { d.expect(ts, "0", args) })
	add("exits", 1, func(ts *testscript.TestScript, args []string) { d.expect(ts, args[0], args[1:]) })
	add("json", 2, func(ts *testscript.TestScript, args []string) {
		if got := valueAt(ts.ReadFile("stdout"), args[0]); got != args[1] {
			ts.Fatalf("%s is %q, want %q", args[0], got, args[1])
		}
	})
	add("keep", 2, func(ts *testscript.TestScript, args []string) {
		ts.Setenv(args[0], valueAt(ts.ReadFile("stdout"), args[1]))
	})
	add("until", 3, d.until)
	add("edit", 3, edit)
	add("serial", 0, serial)
	add("byhand", 1, d.byHand)
	return commands
}

func (d *driver) byHand(ts *testscript.TestScript, statements []string) {
	ctx := context.Background()
	db, err := engines.Open(ctx, d.place.Direct, ts.MkAbs("."))
	ts.Check(err)
	err = db.Session(ctx, nil, func(writer warehouse.Writer) error { return warehouse.ExecAll(ctx, writer, statements...) })
	ts.Check(errors.Join(err, db.Close()))
}

func (d *driver) expect(ts *testscript.TestScript, code string, args []string) {
	if got := d.weir(ts, args); strconv.Itoa(got) != code {
		ts.Fatalf("weir exited with %d, want %s", got, code)
	}
}

func (d *driver) weir(ts *testscript.TestScript, args []string) int {
	if d.place.URL != nil {
		args = d.prepareRemote(ts, args)
	}
	err := ts.Exec(d.binary, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	ts.Check(err)
	return 0
}

// prepareRemote does by hand what the embedded runtime does by itself, and signs in where that takes a name on trust.
func (d *driver) prepareRemote(ts *testscript.TestScript, args []string) []string {
	if ts.Getenv("WEIR_URL") == "" {
		ts.Setenv("WEIR_URL", d.place.URL(ts.MkAbs(".")))
	}
	name := "engineer"
	if i := slices.Index(args, "--as"); i >= 0 {
		name, args = args[i+1], slices.Concat(args[:i], args[i+2:])
	}
	ts.Setenv("WEIR_TOKEN", d.place.Token(name))
	applies := slices.Contains([]string{"run", "rerun", "send-back", "backfill", "rollback", "skip", "schedule", "pause", "adopt"}, args[0])
	tries := args[0] == "try" || args[0] == "render"
	if d.place.Upload != nil && (applies || tries) {
		d.place.Upload(ts.MkAbs("in"))
	}
	if applies {
		ts.Check(ts.Exec(d.binary, "apply"))
	}
	if tries {
		for _, variable := range d.place.Access {
			name, value, _ := strings.Cut(variable, "=")
			ts.Setenv(name, value)
		}
	}
	return args
}

func (d *driver) until(ts *testscript.TestScript, args []string) {
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(100 * time.Millisecond) {
		d.weir(ts, args[2:])
		got := valueAt(ts.ReadFile("stdout"), args[0])
		if got == args[1] {
			return
		}
		if time.Now().After(deadline) {
			ts.Fatalf("%s is still %q, want %q", args[0], got, args[1])
		}
	}
}

func serial(ts *testscript.TestScript, _ []string) {
	var newestFirst []struct{ Started, Ended time.Time }
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &newestFirst))
	for i := 1; i < len(newestFirst); i++ {
		if newestFirst[i].Ended.After(newestFirst[i-1].Started) {
			ts.Fatalf("attempts %d and %d overlap", i-1, i)
		}
	}
}

func edit(ts *testscript.TestScript, args []string) {
	lines := strings.NewReplacer(`\n`, "\n")
	text, old := ts.ReadFile(args[0]), lines.Replace(args[1])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s does not hold %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, lines.Replace(args[2]))), 0o666))
}

// valueAt gives a description of the fault, which matches no expected value, if there is no such value.
func valueAt(document, path string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(document))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return "(not JSON: " + err.Error() + ")"
	}
	for part := range strings.SplitSeq(path, ".") {
		found := false
		switch parent := value.(type) {
		case map[string]any:
			value, found = parent[part]
		case []any:
			if index, err := strconv.Atoi(part); err == nil && index < len(parent) {
				value, found = parent[index], true
			} else if part == "#" {
				value, found = len(parent), true
			}
		}
		if !found {
			return "(missing)"
		}
	}
	if value == nil {
		return "null"
	}
	return fmt.Sprint(value)
}
