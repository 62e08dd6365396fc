package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/held"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// connections names those that the audit reads, and those in which it publishes, in order.
func (a *audit) connections() []string {
	var names []string
	if !a.job.Unchecked {
		names = a.job.Step.Audit.Connections()
	}
	for _, step := range a.held {
		for _, use := range step.Job.Project.Uses(step.Job.Step, step.Job.Macros) {
			if use.Writes && a.publishes {
				names = append(names, use.Connection)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// withHeld lends a reader that sees the work of some held steps. It commits that work if the audit has passed by then.
func (a *audit) withHeld(ctx context.Context, db warehouse.Database, here held.Steps, read func(warehouse.Reader) error) (err error) {
	var receipt *receipts.Receipt
	if a.publishes {
		// This keeps an earlier attempt, which may have had other checks, from publishing.
		if receipt, err = receipts.Claim(ctx, db, a.job); err != nil {
			return err
		}
	}
	committed, err := held.Transact(ctx, db, a.job.Log, func(tx warehouse.Tx) (bool, error) {
		if err := here.Apply(ctx, tx, a.job.Approved == "" && !a.job.Unchecked); err != nil {
			return false, err
		}
		if err := tx.Inspect(ctx, read); err != nil || !a.publishes || !a.passed {
			return false, err
		}
		a.job.Unsettle()
		return true, receipt.Fence(ctx, tx)
	})
	if !committed {
		return err
	}
	here.Tidy(ctx)
	if a.release.Published == nil {
		a.release.Published = map[string]jobs.Result{}
	}
	for _, step := range here {
		fmt.Fprintf(a.job.Log, "Published %s: %s\n", step.Job.ID.Name, step.Result.Summary)
		a.release.Published[step.Job.ID.Name] = step.Result
	}
	return nil
}

// fingerprintOfPublished reads the rows once more, if the first fingerprint will not do for later: it left out more than
// the time of loading, or keep may have dropped rows since. Otherwise, or if they cannot be read, it is empty.
func (a *audit) fingerprintOfPublished(ctx context.Context) string {
	expires := slices.ContainsFunc(a.held, func(step *held.Step) bool { return step.Job.Step.Load != nil && step.Job.Step.Load.Keep != nil })
	if !expires && !slices.ContainsFunc(a.omitted, func(name string) bool { return name != steps.TimeStamp }) {
		return ""
	}
	job := a.job
	job.Held, job.Approved = nil, fingerprintFormat
	result, err := Run(ctx, a.site, job)
	if err != nil {
		return ""
	}
	return result.Findings.Fingerprint
}

// failure names the held step, if any, that has to be done again.
func (a *audit) failure(err error) (result jobs.Result, _ error) {
	refusal, ok := errors.AsType[*held.Refusal](err)
	if !ok {
		return result, err
	}
	a.release.Refused = refusal.Step
	result.Alerts, _ = errors.AsType[publish.Mismatch](err)
	return result, fmt.Errorf("%s: %w", refusal.Step, reading{hide: a.job.Step.Audit.Hidden()}.discreet(refusal.Err))
}

// heldChanges says what publishing would do, without the values of hidden columns.
func (a *audit) heldChanges() (changes []jobs.HeldChange) {
	// A name that is nowhere to be seen may be misspelt, and the real column among those of the sample.
	unsure := slices.ContainsFunc(a.job.Step.Audit.Hidden(), func(name string) bool { return !spec.Hides(a.columnsSeen, name) })
	for _, step := range a.held {
		counts := step.Result.Held.TableChange
		change := jobs.HeldChange{Step: step.Job.ID.Name, Target: step.Result.Target, Inserted: counts.Inserted, Updated: counts.Updated, Deleted: counts.Deleted}
		for _, name := range step.Columns {
			if spec.Hides(a.job.Hidden, name) {
				change.Hidden = append(change.Hidden, name)
			} else {
				change.Columns = append(change.Columns, name)
			}
		}
		for _, row := range step.Sample {
			if !unsure {
				change.Sample = append(change.Sample, jobs.RowChange{Old: shown(row.Old, change.Columns), New: shown(row.New, change.Columns)})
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

// changingWords are the functions of the engines that give another value each time.
var changingWords = []string{
	"now", "current_timestamp", "current_date", "current_time", "localtimestamp", "localtime", "clock_timestamp", "statement_timestamp",
	"transaction_timestamp", "sysdate", "systimestamp", "curdate", "curtime", "utc_timestamp", "utc_date", "unix_timestamp", "unixepoch",
	"getdate", "getutcdate", "sysdatetime", "sysutcdatetime", "sysdatetimeoffset",
	"random", "rand", "randomblob", "uuid", "gen_random_uuid", "uuid_generate_v4", "newid", "sys_guid", "nextval",
}

// unsteadyColumns names those that may get other values when the held work is done again after an approval: what the
// database fills in, and what an update takes from the clock or from such a column.
func (a *audit) unsteadyColumns() []string {
	unsteady := map[string]bool{}
	for _, step := range a.held {
		for _, name := range step.Unfilled {
			unsteady[sqltext.Folded(name)] = true
		}
	}
	for _, step := range a.held {
		before := maps.Clone(unsteady)
		for column, names := range step.Computed {
			unsteady[column] = slices.ContainsFunc(names, func(name string) bool { return before[name] || slices.Contains(changingWords, name) })
		}
	}
	maps.DeleteFunc(unsteady, func(_ string, is bool) bool { return !is })
	return slices.Sorted(maps.Keys(unsteady))
}
