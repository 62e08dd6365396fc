package file

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// Changed says, in a sentence for each file, how a load's source differs from the inputs that it read before. It reads
// a file only if its stamp has changed and its size has not. It does not mention a file that is gone, since loaded
// files are often moved away. Of job it needs only Step and Macros.
func Changed(ctx context.Context, site steps.Site, job jobs.Job, before []jobs.Input) ([]string, error) {
	from := loadspec.Of(job.Step).From
	if from.InDatabase() {
		return nil, nil
	}
	location, err := locationOf(ctx, site, job)
	if err != nil {
		return nil, err
	}
	names, _, err := pickFiles(ctx, location, job, before)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var changes []string
	for _, name := range names {
		at := slices.IndexFunc(before, func(input jobs.Input) bool { return input.File == name })
		if at < 0 {
			changes = append(changes, name+" is new")
			continue
		}
		changed, err := steps.Differs(ctx, location, before[at])
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if changed {
			changes = append(changes, name+" has changed")
		}
	}
	return changes, nil
}
