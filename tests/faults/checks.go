package faults

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/weir-etl/weir/shared/api"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
)

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

// ownTable matches the names of the tables that Weir may keep between steps.
var ownTable = regexp.MustCompile(
	`^(beats|weir_(receipts|slices|writers|loads|extracts|screened|stages|pending|holds|parts_\w+))$`)

// unlisted names the tables that are not Weir's to keep. Held rows are listed with their hold, and a copy for a
// rollback with its load. On MySQL, a table that the next transaction will drop is listed as pending.
func (t *Trial) unlisted() []string {
	// The lists come first, since held rows may be dropped meanwhile.
	known := strings.Join(slices.Concat(t.entries("weir_holds", "entry"),
		t.entries("weir_loads", "entry"), t.entries("weir_pending", "name")), " ")
	return slices.DeleteFunc(t.texts(t.dw.listTables), func(name string) bool {
		return ownTable.MatchString(name) || strings.HasPrefix(name, "weir_") && strings.Contains(known, name)
	})
}

// checkRows compares every table and exported file with the model.
func (c *cycle) checkRows(want contents) {
	exports := c.runtime.Files.Exports()
	names := c.unlisted()
	names = slices.Concat(names, slices.Collect(maps.Keys(exports)), slices.Collect(maps.Keys(want)))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		switch content, exported := exports[name]; {
		case strings.HasPrefix(name, "weir_"):
			c.Errorf("%s: the table %s was left", c.id, name)
		case exported || strings.HasSuffix(name, ".csv"):
			if want[name] == nil || content != want[name].csv(0) {
				c.Errorf("%s: the file %s has %d lines, and is not the model's %d rows",
					c.id, name, strings.Count(content, "\n"), len(want[name]))
			}
		default:
			got, err := c.dw.rows("select id, n from " + source(name))
			c.must(err)
			if !slices.Equal(sorted(got), want[name]) {
				c.Errorf("%s: %s has the count and sum %v, and the model %v", c.id,
					name, digest(got), digest(want[name]))
			}
		}
	}
	if c.Failed() {
		c.FailNow()
	}
}

// checkGateQuery wants an auditor to be shown the tables as the gate would leave them.
func (c *cycle) checkGateQuery() {
	var shown []struct {
		ID int64 `json:"id,string"`
		N  int64 `json:"n,string"`
	}
	c.must(json.Unmarshal([]byte(c.insist("query", c.id.Step("gate").String(), digestQuery(c.held, c.held), "--json")),
		&shown))
	var got table
	for _, r := range shown {
		got = append(got, row{r.ID, r.N})
	}
	if want := c.passed.digests(c.held); !slices.Equal(got, want) {
		c.Fatalf("%s: the gate shows %v with the counts and sums %v, and the model %v", c.id, c.held, got, want)
	}
}

// heldLeft lists the staging tables, and the steps that have held rows.
func (t *Trial) heldLeft() (left []string) {
	for _, name := range t.texts(t.dw.listTables) {
		if strings.HasPrefix(name, "weir_stage_") {
			left = append(left, name)
		}
	}
	for _, entry := range t.entries("weir_holds", "entry") {
		var hold struct{ Step string }
		t.must(json.Unmarshal([]byte(entry), &hold))
		left = append(left, "the hold of "+hold.Step)
	}
	return left
}

// checkNothingHeld gives a server time: a worker drops its own held rows, and a tick those that a fault left.
func (t *Trial) checkNothingHeld() {
	t.until("no held rows are left", func() bool {
		left := t.heldLeft()
		t.Journal.remark("still held: %v", left)
		if left != nil && t.server == nil {
			t.Fatalf("these were left: %v", left)
		}
		return left == nil
	})
}

// checkAtRest makes the checks that hold once the last fault is over.
func (t *Trial) checkAtRest() {
	if t.server != nil {
		t.checkSchedule()
	}
	t.checkNothingHeld()
	key := filepath.Join(t.Dir, "key.pem")
	t.must(os.WriteFile(key, []byte(t.insist("key")), 0o600))
	t.insist("ledger")
	for run, outcome := range t.outcomes {
		// A run may have been killed before it was created.
		if code, output := t.weir("status", run); outcome == rolledBack && code != 0 &&
			strings.Contains(output, noRun) {
			continue
		}
		t.checkLedger(run)
		certificate := filepath.Join(t.Dir, "certificate.json")
		t.must(os.WriteFile(certificate, []byte(t.insist("certificate", run)), 0o600))
		t.Weir("verify", certificate, "--key", key)
		t.note("(ledgers and certificates verified)", 1)
	}
	t.until("no process of a shell step is left", t.strays.gone)
	t.must(filepath.WalkDir(t.Temp, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != t.Temp {
			t.Errorf("the temporary file %s was left", entry.Name())
		}
		return err
	}))
	if found := crash.Find(t.Journal.since(0)); found != nil {
		t.Errorf("Weir crashed:\n%s", found)
	}
}

var crash = regexp.MustCompile(`(?s)(panic:|fatal error:|DATA RACE|a fault in Weir).{0,999}`)

// checkLedger has Weir check the chains, and then reads them.
func (t *Trial) checkLedger(run string) {
	var entries []ledger.Entry
	t.must(json.Unmarshal([]byte(t.insist("ledger", run, "--json")), &entries))
	slices.SortStableFunc(entries, func(a, b ledger.Entry) int { return a.At.Compare(b.At) })
	var decided, passed bool
	for _, entry := range entries {
		switch event := entry.Step + " " + entry.Event; {
		case event == "gate waiting":
			decided, passed = false, false
		case event == "gate approved", event == "gate rejected", event == "gate sent back":
			if decided {
				t.Errorf("%s: one decision was recorded twice", run)
			}
			decided, passed = true, event == "gate approved"
		case event == " skipped":
			passed = true
		case event == "append paused":
			t.note("(held loads that paused)", 1)
		case event == "events paused":
			t.note("(unheld loads that paused)", 1)
		case !passed && (event == "publish started" || entry.Event == "published"):
			t.Errorf("%s: %s with no approval", run, event)
		}
		if entry.Event == string(state.Failed) && entry.Step != "" {
			t.note("(attempts that faults ended)", 1)
			t.checkCause(run, entry.Step, entry.Detail)
		}
	}
}

// byFault matches the errors with which a fault may fail a step.
var byFault = regexp.MustCompile(
	`interrupted|connect|no space left|disk is full|disk I/O error|unable to open database|outlasted|DynamoDB`)

func (t *Trial) checkCause(run, step, reason string) {
	if !byFault.MatchString(reason) {
		t.Errorf("%s/%s failed for a reason that names no fault: %s", run, step, reason)
	}
}

// checkSchedule wants one row for each minute from the first to the last.
func (t *Trial) checkSchedule() {
	t.insist("pause", "minutely")
	runs, err := api.ListRuns.Call(t.Context(), t.api(), api.RunsQuery{Group: "minutely", Limit: 100})
	t.must(err)
	slices.Reverse(runs)
	var want []string
	for i, run := range runs {
		id, err := jobs.ParseID(run.Run)
		t.must(err)
		(&cycle{Trial: t, id: id.RunID}).reach(state.Succeeded)
		t.checkLedger(run.Run)
		const layout = "2006-01-02T15:04"
		first, err := time.Parse(layout, strings.TrimPrefix(runs[0].Run, "minutely/"))
		t.must(err)
		want = append(want, first.Add(time.Duration(i)*time.Minute).Format(layout))
	}
	if got := t.texts("select cycle from beats order by 1"); !slices.Equal(got, want) {
		t.Errorf("the schedule ran %v, want %v", got, want)
	}
	t.note("(scheduled runs)", len(runs))
}

// strays finds the processes that shell steps have left behind, by a pipe that each of them holds open.
type strays struct {
	path string
	end  int
}

func (t *Trial) newStrays() *strays {
	s := &strays{path: filepath.Join(t.Dir, "pipe")}
	t.must(syscall.Mkfifo(s.path, 0o600))
	var err error
	s.end, err = syscall.Open(s.path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	t.must(err)
	t.Cleanup(func() { syscall.Close(s.end) })
	return s
}

// gone tells whether every such process has ended. While one holds the pipe open, a read blocks instead of giving EOF.
func (s *strays) gone() bool {
	_, err := syscall.Read(s.end, make([]byte, 1))
	return !errors.Is(err, syscall.EAGAIN)
}
