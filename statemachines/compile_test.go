package statemachines

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/audit"
	"github.com/weir-etl/weir/shared/steps/call"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/notify"
	"github.com/weir-etl/weir/shared/steps/shell"
	"github.com/weir-etl/weir/shared/steps/sql"
)

var testFunctions = Functions{
	Task:  "arn:aws:lambda:ap-southeast-2:123456789012:function:a-stack-with-the-longest-name-32-task",
	Audit: "arn:aws:lambda:ap-southeast-2:123456789012:function:a-stack-with-the-longest-name-32-audit",
}

func init() {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "500")
}

func shellStep(name string, needs ...string) *spec.Step {
	return &spec.Step{Name: name, Needs: needs, Action: spec.Action{Definition: &shell.Shell{Run: "true"}}}
}

func projectOf(steps ...*spec.Step) *spec.Project {
	return &spec.Project{Groups: map[string]*spec.Group{"daily": {Steps: steps}}}
}

type set = map[string]bool

// drawing is what a definition says, read back from its JSON.
type drawing struct {
	// before holds, for each step, the steps that end before its state is entered.
	before map[string]set
	depth  int
}

func draw(t rapid.TB, steps []*spec.Step) drawing {
	definition, err := Compile(projectOf(steps...), "daily", testFunctions)
	var root machine
	if err == nil {
		err = json.Unmarshal([]byte(definition), &root)
	}
	if err != nil {
		t.Fatal(err)
	}
	d := drawing{before: map[string]set{}}
	d.follow(t, root, set{}, 0)
	if len(d.before[""]) != len(steps) {
		t.Fatalf("the run ends after %d of %d steps", len(d.before[""]), len(steps))
	}
	return d
}

func (d *drawing) follow(t rapid.TB, m machine, ended set, depth int) set {
	d.depth = max(d.depth, depth)
	ended = maps.Clone(ended)
	for name := m.StartAt; name != ""; name = m.States[name].Next {
		current := m.States[name]
		if current.Type == "Parallel" {
			entered := maps.Clone(ended)
			for _, branch := range current.Branches {
				maps.Copy(ended, d.follow(t, branch, entered, depth+1))
			}
			continue
		}
		step := current.Parameters.Payload.Step
		if _, twice := d.before[step]; twice || step != name && name != stateEnd {
			t.Fatalf("step %s is drawn twice, or under the name %s", step, name)
		}
		caught := current.Catch[0]
		if !slices.Contains(caught.ErrorEquals, errorFailed) || m.States[caught.Next].Type == "" {
			t.Fatalf("a failure of %s would leave its branch", step)
		}
		d.before[step] = maps.Clone(ended)
		ended[step] = true
	}
	return ended
}

// ancestors takes steps that come after their needs.
func ancestors(steps []*spec.Step) map[string]set {
	all := map[string]set{}
	for _, step := range steps {
		all[step.Name] = set{}
		for _, need := range step.Needs {
			all[step.Name][need] = true
			maps.Copy(all[step.Name], all[need])
		}
	}
	return all
}

func randomGraph(size, reach int, oneIn func() bool) []*spec.Step {
	steps := make([]*spec.Step, size)
	for i := range steps {
		steps[i] = shellStep(fmt.Sprintf("load_a_table_of_the_warehouse_%04d", i))
		for _, earlier := range steps[max(0, i-reach):i] {
			if oneIn() {
				steps[i].Needs = append(steps[i].Needs, earlier.Name)
			}
		}
	}
	return steps
}

// The engine holds a step until its needs are met, so with this property a step starts exactly then. The AWS suite
// sees that happen on a graph which nesting cannot express.
func TestNoStepWaitsForAnythingButItsNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		coin := rapid.IntRange(0, rapid.IntRange(1, 12).Draw(t, "sparseness"))
		size := rapid.IntRange(1, 30).Draw(t, "size")
		steps := randomGraph(size, 30, func() bool { return coin.Draw(t, "edge") == 1 })
		needs := ancestors(steps)
		drawn := draw(t, rapid.Permutation(steps).Draw(t, "order"))
		for step, needed := range needs {
			for earlier := range drawn.before[step] {
				if !needed[earlier] {
					t.Fatalf("%s waits for %s, which it does not need", step, earlier)
				}
			}
		}
	})
}

func TestNoStepStartsBeforeItsNeedsWhereNestingCanSaySo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var steps []*spec.Step
		var grow func(needs []string, depth int) (ends []string)
		grow = func(needs []string, depth int) []string {
			switch shape := rapid.IntRange(0, 2).Draw(t, "shape"); {
			case depth == 6 || shape == 0:
				steps = append(steps, shellStep(fmt.Sprint("s", len(steps)), needs...))
				return []string{steps[len(steps)-1].Name}
			case shape == 1:
				return grow(grow(needs, depth+1), depth+1)
			}
			return slices.Concat(grow(needs, depth+1), grow(needs, depth+1))
		}
		grow(nil, 0)
		drawn := draw(t, rapid.Permutation(steps).Draw(t, "order"))
		for step, needed := range ancestors(steps) {
			if !maps.Equal(drawn.before[step], needed) {
				t.Fatalf("%s follows %v, but needs %v", step, drawn.before[step], needed)
			}
		}
	})
}

func TestFiveHundredStepsFit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	always := func() bool { return true }
	comb := randomGraph(500, 0, always)
	for i := 1; i < len(comb); i++ {
		comb[i].Needs = []string{comb[(i-1)/2*2].Name}
	}
	for name, steps := range map[string][]*spec.Step{
		"a chain":      randomGraph(500, 1, always),
		"side by side": randomGraph(500, 0, always),
		"a tangle":     randomGraph(500, 40, func() bool { return random.IntN(15) == 0 }),
		"a comb":       comb,
	} {
		t.Run(name, func(t *testing.T) {
			if depth := draw(t, steps).depth; depth > maxDepth {
				t.Errorf("Parallel states nest %d deep", depth)
			}
		})
	}
}

func TestWhatCannotRunOnAWSIsRefused(t *testing.T) {
	never := func() bool { return false }
	long := randomGraph(maxSteps, 0, never)
	for _, step := range long {
		step.Name = strings.Repeat("x", 200) + step.Name
	}
	with := func(action spec.Action) []*spec.Step { return []*spec.Step{{Name: "a", Action: action}} }
	loadFrom := func(source loadspec.Source) []*spec.Step {
		return with(spec.Action{Definition: &loadspec.Load{From: source}})
	}
	script := &shell.Shell{Env: map[string]spec.Scalar{"KEY": "${env:KEY}"}}
	scriptCheck := &audit.ShellCheck{Shell: shell.Shell{Env: map[string]spec.Scalar{"PIN": "${env:PIN}"}}}
	scriptAudit := &spec.Audit{Checks: []spec.Check{{Test: spec.Test{Definition: scriptCheck}}}}
	heldLoad := spec.Action{Definition: &loadspec.Load{To: loadspec.Target{Connection: "file"}}}
	mail := &notify.Notify{To: []spec.Channel{{SMTP: "smtp://mail", To: []string{"${env:OPS}"}}}}
	for want, steps := range map[string][]*spec.Step{
		"has 1001 steps":                      randomGraph(maxSteps+1, 0, never),
		"a Step Functions definition hold":    long,
		"connection file is a SQLite file":    with(spec.Action{Definition: &sql.SQL{Connection: "file"}}),
		"connection variable uses ${env:":     with(spec.Action{Audit: &spec.Audit{Connection: "variable"}}),
		"connection folder is a local folder": loadFrom(loadspec.Source{Connection: "folder"}),
		"reads the local file in.csv":         loadFrom(loadspec.Source{File: "in.csv"}),
		"its variable KEY uses ${env:":        with(spec.Action{Definition: script}),
		"connection file is a SQLite":         with(spec.Action{Definition: &notify.Notify{Connection: "file"}}),
		"its variable PIN uses ${env:":        with(spec.Action{Audit: scriptAudit}),
		"connection variable uses":            with(spec.Action{Definition: &call.Call{Connection: "variable"}}),
		"it publishes the rows of land, and connection file": {
			{Name: "land", Host: "etl", HeldBy: []string{"review"}, Action: heldLoad},
			{Name: "review", Needs: []string{"land"}, Action: spec.Action{Audit: &spec.Audit{}}},
		},
		"channel 1 (smtp) uses ${env:": with(spec.Action{Definition: mail}),
	} {
		project := projectOf(steps...)
		project.Connections = map[string]string{"file": "sqlite:dw.db", "folder": "file:in", "variable": "${env:DW}"}
		if _, err := Compile(project, "daily", testFunctions); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAWatchNeedsALocationThatAFunctionReaches(t *testing.T) {
	// The tick does the watching, even for steps that a worker runs.
	project := projectOf(&spec.Step{Name: "a", Host: "etl", Action: spec.Action{Definition: &shell.Shell{}}})
	project.Connections = map[string]string{
		"folder": "file:in", "variable": "s3://${env:BUCKET}", "bucket": "s3://landing",
	}
	watch := func(connection string) error {
		project.Groups["daily"].Schedule = &spec.Schedule{Watch: &spec.Watch{Connection: connection, File: "*.csv"}}
		_, err := Compile(project, "daily", testFunctions)
		return err
	}
	for connection, want := range map[string]string{
		"": "watches the project folder", "folder": "is a local folder", "variable": "uses ${env:",
	} {
		if err := watch(connection); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if err := watch("bucket"); err != nil {
		t.Error(err)
	}
}

func TestAWorkerReachesWhatAFunctionCannot(t *testing.T) {
	onFile := spec.Action{Definition: &sql.SQL{Connection: "file"}}
	project := projectOf(&spec.Step{Name: "a", Host: "etl", Action: onFile})
	project.Connections = map[string]string{"file": "sqlite:dw.db"}
	if _, err := Compile(project, "daily", testFunctions); err != nil {
		t.Error(err)
	}
	project.Alerts = []spec.Channel{{Webhook: "${secret:hook}"}, {Webhook: "${env:HOOK}"}}
	_, err := Compile(project, "daily", testFunctions)
	if err == nil || !strings.Contains(err.Error(), "alerts cannot be sent from AWS: channel 2") {
		t.Errorf("got %v", err)
	}
}

func TestNamesStayDistinctWithinTheLimits(t *testing.T) {
	long := strings.Repeat("g", 100)
	seen := set{}
	for _, name := range []string{
		"daily", "a.b", "a-b", "日报", "月报", long + "1", long + "2", "2026-11-30T14:05", "2026-11-30T14-05",
	} {
		pass := jobs.Pass{RunID: jobs.RunID{Cycle: name}, Number: 12}
		for _, got := range []string{machineName("weir", name), executionName(pass)} {
			if len(got) > maxName || unsafeInName.MatchString(got) || seen[got] {
				t.Errorf("%s becomes %s, which is too long, unsafe or taken", name, got)
			}
			seen[got] = true
		}
	}
	if got := machineName("weir", "daily"); got != "weir_daily" {
		t.Errorf("got %s, want weir_daily", got)
	}
}
