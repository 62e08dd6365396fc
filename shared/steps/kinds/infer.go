package kinds

import (
	"context"
	"fmt"
	"regexp"

	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps/load/infer"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

var macro = regexp.MustCompile(`\{\{[^{}]*\}\}`)

// Infer proposes columns from the first rows of the last file, by name, that a source could mean in any cycle.
func (r *Runner) Infer(ctx context.Context, project *spec.Project, from loadspec.Source, rows int64) (found infer.Inference, err error) {
	site := r.site(project)
	defer func() { err = site.leave(err) }()
	location, err := site.Location(ctx, from.Connection)
	if err != nil {
		return found, err
	}
	names, err := location.Glob(ctx, macro.ReplaceAllString(from.File, "*"))
	if err != nil {
		return found, err
	}
	if len(names) == 0 {
		return found, fmt.Errorf("no file matches %s yet", from.File)
	}
	from.File = names[len(names)-1]
	return infer.First(ctx, location, from, rows)
}
