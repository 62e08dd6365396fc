package load

import (
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/file"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// Kind registers the step. Its definition is in package loadspec.
var Kind = steps.Kind{
	Definition: new(loadspec.Load), Run: Run, RollBack: Run, Held: Held, Sample: Sample, Changed: file.Changed,
}
