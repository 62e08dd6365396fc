package audit

import (
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
)

// heldChanges says what publishing would do, without the values of hidden columns.
func (a *audit) heldChanges() (changes []jobs.HeldChange) {
	// A name that is nowhere to be seen may be misspelt, and the real column among those of the sample.
	unsure := slices.ContainsFunc(a.job.Step.Audit.Hidden(), func(name string) bool {
		return !spec.Hides(a.columnsSeen, name)
	})
	for _, step := range a.held {
		counts := step.Result.Held.TableChange
		change := jobs.HeldChange{
			Step: step.Job.ID.Name, Target: step.Result.Target, Inserted: counts.Inserted, Updated: counts.Updated,
			Deleted: counts.Deleted, Altered: step.Altered,
		}
		for _, name := range step.Columns {
			if spec.Hides(a.job.Hidden, name) {
				change.Hidden = append(change.Hidden, name)
			} else {
				change.Columns = append(change.Columns, name)
			}
		}
		for _, row := range step.Sample {
			if !unsure {
				change.Sample = append(change.Sample,
					jobs.RowChange{Old: shown(row.Old, change.Columns), New: shown(row.New, change.Columns)})
			}
		}
		changes = append(changes, change)
	}
	return changes
}

func shown(row map[string]*string, columns []string) map[string]*string {
	if row == nil {
		return nil
	}
	values := map[string]*string{}
	for _, name := range columns {
		values[name] = row[name]
		if row[name] != nil {
			values[name] = new(shorten(*row[name]))
		}
	}
	return values
}

// volatileColumns names the columns that may get other values when the held work is done again after an approval: what
// the database fills in, and what an update takes from the clock or from such a column.
func (a *audit) volatileColumns() []string {
	volatile := map[string]bool{}
	for _, step := range a.held {
		for _, name := range step.Unfilled {
			volatile[sqltext.Squeezed(name)] = true
		}
	}
	for _, step := range a.held {
		before := maps.Clone(volatile)
		for column, names := range step.Computed {
			volatile[column] = slices.ContainsFunc(names, func(name string) bool {
				return before[name] || sqltext.IsVolatileFunction(name)
			})
		}
	}
	maps.DeleteFunc(volatile, func(_ string, is bool) bool { return !is })
	return slices.Sorted(maps.Keys(volatile))
}
