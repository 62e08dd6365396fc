package audit

import (
	"context"
	"reflect"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
)

// Kind registers the step. Its definition is in package spec, since the engine compares audits.
var Kind = steps.Kind{Definition: new(spec.Audit), Run: Run, Render: Render}

// The kinds of check, in the order in which messages and forms list them. Each is a file of this package, with a type
// that is a spec.TestDefinition and either a rowCondition or a runner.
func init() {
	register(
		new(NotNull),
		new(Unique),
		new(AcceptedValues),
		new(Relationships),
		new(Range),
		new(RowCount),
		new(Rows),
		new(Metric),
		new(Reconcile),
		new(Codes),
		new(CallCheck),
		new(ShellCheck),
		new(Dbt),
	)
}

// rowCondition is a test that judges each row by itself. All those of a table share one scan of it.
type rowCondition interface {
	condition(*check) (rowTest, error)
}

// runner is any other test. Its error, like a condition's, means that the check cannot run.
type runner interface {
	run(context.Context, *check) (outcome, error)
}

// querier is a runner that brings SQL of its own, whose results are then fingerprinted with the audited rows.
type querier interface {
	queries(*check) ([]query, error)
}

// hinted is a test that is no struct, and so has no field whose tag could hold its hints for package form.
type hinted interface {
	formHints() string
}

func register(tests ...spec.TestDefinition) {
	for _, test := range tests {
		switch test.(type) {
		case rowCondition, runner:
		default:
			panic("the check " + test.Kind() + " needs a condition or a run method")
		}
		var tag reflect.StructTag
		if test, ok := test.(hinted); ok {
			tag = reflect.StructTag(`form:"` + test.formHints() + `"`)
		}
		spec.RegisterTest(test, tag)
	}
}
