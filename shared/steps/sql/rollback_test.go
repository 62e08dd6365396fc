package sql_test

import (
	"testing"

	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/sql"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

const adding = "run: update total set n = n + 10, undo: update total set n = n - 10"

func TestRollbackHappensOnce(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table total (n int)", "insert into total values (0)")
		job := stepstest.Job(t, "sql: {connection: dw, "+adding+"}", nil, nil)
		for i, c := range []struct {
			why            string
			undo, rollback bool
			want           string
		}{
			{"nothing to take back", false, true, "0"},
			{"the work", false, false, "10"},
			{"a rollback of work whose end the engine missed", false, true, "0"},
			{"the same rollback after a crash", true, true, "0"},
			{"the work after a rollback whose end the engine missed", true, false, "10"},
			{"a rerun", true, false, "10"},
			{"a rollback", true, true, "0"},
		} {
			job.Attempt, job.FirstAttempt, job.Undo, job.Rollback = i+1, i+1, c.undo, c.rollback
			result := succeed(t, site, job)
			if c.rollback && !result.Undone || !c.rollback && *result.Changed != 1 || result.Target != "dw" {
				t.Errorf("%s: %+v", c.why, result)
			}
			site.Expect(t, "select n from total -- "+c.why, c.want)
		}
		job.Attempt, job.FirstAttempt, job.Rollback, job.Step.Definition.(*sql.SQL).Undo = 8, 8, false, ""
		succeed(t, site, job)
		job.Attempt, job.Rollback = 9, true
		fail(t, site, job, steps.ErrNoUndo.Error())
	})
}

func TestRollbackWithoutATransaction(t *testing.T) {
	site := stepstest.Open(t, "sqlite")
	site.Exec(t, "create table total (n int)", "insert into total values (10)")
	job := stepstest.Job(t, "sql: {connection: dw, transaction: false, "+adding+"}", nil, nil)
	job.Rollback = true
	if !succeed(t, site, job).Undone {
		t.Error("the undo is not reported")
	}
	site.Expect(t, "select n from total", "0")
}

func TestUndoHasTheParametersOfWhatItUndoes(t *testing.T) {
	for _, transaction := range []string{"true", "false"} {
		site := stepstest.Open(t, "sqlite")
		site.Exec(t, "create table notes (note text)")
		action := `sql: {connection: dw, run: "insert into notes values ({{params.text}})", undo: "delete from notes where note = {{params.text}}", transaction: ` + transaction + "}"
		first, second := stepstest.Job(t, action, nil, nil), stepstest.Job(t, action, nil, map[string]string{"text": "south"})
		succeed(t, site, first)
		second.Attempt, second.FirstAttempt, second.Undo, second.UndoMacros = 2, 2, true, first.Macros
		succeed(t, site, second)
		site.Expect(t, "select * from notes", "south")
	}
}
