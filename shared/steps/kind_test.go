package steps_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/spec/decode"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/stepstest"
)

// silent is a kind of step that promises nothing, unless a test gives it traits.
type silent struct {
	traits spec.Traits
	uses   spec.Uses
}

func (*silent) Kind() spec.Kind                  { return "silent" }
func (*silent) Check(spec.Checker, *decode.Node) {}
func (s *silent) Traits() spec.Traits            { return s.traits }
func (s *silent) Uses() spec.Uses                { return s.uses }

var errRan = errors.New("the step ran")

func runSilent(context.Context, steps.Site, jobs.Job) (jobs.Result, error) {
	return jobs.Result{}, errRan
}

func init() { steps.Register(steps.Kind{Definition: new(silent), Run: runSilent}) }

func TestAKindThatPromisesNothingIsNeverRepeatedOrUndone(t *testing.T) {
	job := stepstest.Job(t, "silent: {}", nil, nil)
	step := job.Step
	if step.Transactional() || step.Undoable() || step.CanBeHeld() || !step.ChangesData() || !step.LeavesWork() {
		t.Errorf("it has the traits %+v", step.Traits())
	}
	if redo := job.Project.Redos(job.ID.Group)[0]; redo.Harm == "" || len(redo.Lookbacks) == 0 {
		t.Errorf("its redo is %+v", redo)
	}
	rollback, redo := job, job
	rollback.Rollback = true
	redo.Undo, redo.OnlyOnce = true, true
	for want, job := range map[error]jobs.Job{errRan: job, steps.ErrNoUndo: rollback, steps.ErrOnlyOnce: redo} {
		if _, err := steps.Do(t.Context(), nil, job); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestAStepOfAnUnknownKindFailsAndMayTouchAnyTable(t *testing.T) {
	step := &spec.Step{}
	if err := step.UnmarshalJSON([]byte(`{"name": "later", "teleport": {"to": "mars"}}`)); err != nil {
		t.Fatal(err)
	}
	if _, err := steps.Do(t.Context(), nil, jobs.Job{Step: step}); !strings.Contains(fmt.Sprint(err), "does not know") {
		t.Errorf("got %v", err)
	}
	uses := new(spec.Project).Uses(step, jobs.Job{}.Macros)
	if len(uses) != 2 || uses[0] != (spec.Use{}) || uses[1] != (spec.Use{Writes: true}) {
		t.Errorf("it uses %+v", uses)
	}
}

func TestAKindMustHaveTheFunctionsThatItsTraitsCallFor(t *testing.T) {
	for want, traits := range map[string]spec.Traits{
		"RollBack": {Undoable: true}, "Held": {WorksOnHeldRows: true}, "Sample": {CanBeSampled: true},
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, "needs a "+want) {
					t.Errorf("without %s, Register gave %s", want, got)
				}
			}()
			steps.Register(steps.Kind{Definition: &silent{traits: traits}, Run: runSilent})
		}()
	}
}

func TestAKindThatNamesNothingItChangesMayTouchAnyTable(t *testing.T) {
	reads := spec.Uses{Tables: []spec.TableUse{{Connection: "dw", Table: "t"}}}
	writes := spec.Uses{Tables: []spec.TableUse{{Connection: "dw", Table: "t", Writes: true}}}
	for name, c := range map[string]struct {
		definition silent
		anywhere   bool
	}{
		"nothing":            {silent{}, true},
		"only what it reads": {silent{uses: reads}, true},
		"what it writes":     {silent{uses: writes}, false},
		"a file":             {silent{uses: spec.Uses{Files: []spec.FileUse{{Pattern: "a.csv"}}}}, false},
		"nothing, read-only": {silent{traits: spec.Traits{ReadOnly: true}}, false},
	} {
		uses := new(spec.Project).Uses(&spec.Step{Action: spec.NewAction(&c.definition)}, jobs.Job{}.Macros)
		if slices.Contains(uses, spec.Use{}) != c.anywhere || slices.Contains(uses, spec.Use{Writes: true}) != c.anywhere {
			t.Errorf("one that names %s uses %+v", name, uses)
		}
	}
}
