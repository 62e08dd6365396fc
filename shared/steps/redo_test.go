package steps_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/sql"
	"github.com/weir-etl/weir/shared/steps/stepstest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// tally is a kind of step that adds a row, and is Undoable but not Scripted. Only its Redo and RollBack have the undo.
type tally struct{ silent }

func (*tally) Kind() spec.Kind     { return "tally" }
func (*tally) Traits() spec.Traits { return spec.Traits{Transactional: true, Undoable: true} }

func addRow(undo string) steps.Work {
	return func(ctx context.Context, site steps.Site, job jobs.Job) (jobs.Result, error) {
		db, err := site.Database(ctx, "dw")
		if err != nil {
			return jobs.Result{}, err
		}
		return sql.Once(ctx, db, job, jobs.Result{}, undo, func(tx warehouse.Tx, _ *jobs.Result) error {
			_, err := tx.Exec(ctx, "insert into tally values (1)")
			return err
		})
	}
}

func init() {
	undoing := addRow("delete from tally")
	steps.Register(steps.Kind{Definition: new(tally), Run: addRow(""), RollBack: undoing, Redo: undoing})
}

func TestARedoOfAnUndoableKindNeverDoublesItsRows(t *testing.T) {
	stepstest.EachEngine(t, func(t *testing.T, site *stepstest.Site) {
		site.Exec(t, "create table tally (n int)")
		job := stepstest.Job(t, "tally: {}", nil, nil)
		if harm := job.Project.Redos(job.ID.Group)[0].Harm; harm != "" {
			t.Errorf("a redo is refused, since it %s", harm)
		}
		for i, c := range []struct {
			undo, rollback bool
			err            error
			rows           string
		}{
			{rows: "1"},
			{undo: true, rows: "1"},
			// The engine lost the last result, so only the receipt shows that work stands.
			{err: steps.ErrNotUndone, rows: "1"},
			{undo: true, rollback: true, rows: "0"},
		} {
			job.Attempt, job.FirstAttempt = i+1, i+1
			job.Undo, job.Rollback = c.undo, c.rollback
			if _, err := steps.Do(t.Context(), site, job); !errors.Is(err, c.err) {
				t.Fatalf("attempt %d gave %v", job.Attempt, err)
			}
			site.Expect(t, "select count(*) from tally", c.rows)
		}
	})
}

func TestAnUndoableKindIsNotRedoneByRunAlone(t *testing.T) {
	traits := spec.Traits{Undoable: true, RepeatsBlindly: true}
	job := jobs.Job{Undo: true, Step: &spec.Step{Action: spec.NewAction(&silent{traits: traits})}}
	if _, err := steps.Do(t.Context(), nil, job); !errors.Is(err, steps.ErrNotUndone) {
		t.Errorf("got %v", err)
	}
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, "needs a Redo") {
			t.Errorf("Register gave %s", got)
		}
	}()
	steps.Register(steps.Kind{Definition: &silent{traits: traits}, Run: runSilent, RollBack: runSilent})
}

func TestAdviceOnARedoNamesOnlyTheSettingsOfItsKind(t *testing.T) {
	for want, definition := range map[string]spec.Definition{
		"Give it an undo, or repeatable: true if doing it twice is harmless": new(sql.SQL),
		"A step of this kind can be done only once in a cycle":               new(silent),
	} {
		if got := spec.NewAction(definition).WayToRedo(); got != want {
			t.Errorf("%s: got %q", definition.Kind(), got)
		}
	}
}
