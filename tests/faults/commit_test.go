package faults

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestARollbackTakesBackACommitWhoseReplyWasLost(t *testing.T) {
	t.Parallel()
	trial := NewTrial(t, Plan{}, binary, "postgres", &Counts{})
	project := "name: p\nconnections: {dw: '" + trial.dw.url + "'}\n" +
		"groups: {g: {steps: [{name: add, sql: {connection: dw, run: insert into t values (1), undo: delete from t}}]}}\n"
	must(t, os.WriteFile(filepath.Join(trial.Dir, "weir.yaml"), []byte(project), 0o600))
	trial.exec(trial.dw, "create table t (id int)")
	// The first two commits are those of the step's claims, as the writer and on its receipt.
	trial.dw.relay.set(&trap{harm: cut, atCommit: true, skip: 2, sprung: make(chan struct{})})
	if code := trial.drive("run", "g/2026-01-01"); code != 1 || !slices.Equal(trial.texts("select id from t"), []string{"1"}) {
		t.Fatalf("the run ended with %d, where it should fail and leave its row", code)
	}
	trial.Weir("rollback", "g/2026-01-01", "--yes")
	if left := trial.texts("select id from t"); left != nil {
		t.Errorf("the rollback left %v", left)
	}
}
