package faults

import (
	"os"
	"path/filepath"
	"testing"
)

// newCalls writes a project of these steps, which may read calls.csv.
func newCalls(t *testing.T, steps string) *Trial {
	trial := NewTrial(t, Plan{}, binary, "postgres", &Counts{})
	project := "name: p\nconnections: {dw: '" + trial.dw.url + "'}\ngroups:\n  g:\n    steps:\n" + steps
	must(t, os.WriteFile(filepath.Join(trial.Dir, "weir.yaml"), []byte(project), 0o600))
	must(t, os.WriteFile(filepath.Join(trial.Dir, "calls.csv"), []byte("id\n1\n"), 0o600))
	return trial
}

// With no server there is no tick to try again.
func TestALaterRunDropsTheHeldRowsThatAStopCouldNot(t *testing.T) {
	t.Parallel()
	trial := newCalls(t, `
      - {name: land, load: {from: {file: calls.csv}, to: {connection: dw, table: calls}, columns: {id: int}}}
      - {name: review, audit: {connection: dw, table: calls, review: always, checks: [unique: [id]]}}`)
	trial.drive("run", "g/2026-01-01")
	trial.Weir("reject", "g/2026-01-01/review", "--note", "seen")
	trial.dw.relay.set(&trap{harm: cut, skip: 6, sprung: make(chan struct{})})
	trial.Weir("stop", "g/2026-01-01", "--yes")
	if trial.heldLeft() == nil {
		t.Fatal("the cut did not keep the stop from dropping the rows")
	}
	trial.drive("run", "g/2026-01-02")
	trial.Weir("approve", "g/2026-01-02/review")
	trial.Weir("run", "g/2026-01-02")
	if left := trial.heldLeft(); left != nil {
		t.Errorf("%v was left", left)
	}
}

func TestALoadsChecksDoNotWaitOverWhatADeletedRunLeftInAnotherTable(t *testing.T) {
	t.Parallel()
	trial := newCalls(t, `
      - {name: log, load: {from: {file: calls.csv}, to: {connection: dw, table: log}, columns: {id: int}}}
      - {name: land, load: {from: {file: calls.csv}, to: {connection: dw, table: calls}, columns: {id: int}}, checks: [unique: [id]]}`)
	trial.Weir("run", "g/2026-01-01")
	trial.Weir("delete", "g/2026-01-01", "--yes")
	trial.Weir("run", "g/2026-01-02")
}
