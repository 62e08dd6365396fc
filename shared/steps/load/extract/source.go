// Package extract is the source of a load whose typed rows pass through Weir. It reads a table or query, whole or by
// increments, and notices when its columns drift. It also takes the batches that another kind of step has made.
package extract

import (
	"context"
	"fmt"
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/steps/marks"
	"github.com/weir-etl/weir/shared/steps/snapshots"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Needed tells whether a load from a database needs more than the target's database can do by itself.
func Needed(step *loadspec.Load) bool {
	from, winner := step.From, step.Winner()
	// MySQL and MariaDB do not number a query's rows in its order.
	byPlace := from.Query != "" && winner != nil && winner.Column == ""
	looksAtValues := step.Cleanses() || step.Incremental != nil || len(from.Nulls) > 0 || from.Decimal != ""
	mayLack := slices.ContainsFunc(step.Columns, func(c loadspec.Column) bool { return c.Optional })
	return step.Replica != nil || from.InDatabase() && (from.Connection != step.To.Connection || byPlace || looksAtValues || mayLack)
}

// Source is the table or query of one attempt. After Prepare comes Start or Resume, and then Read.
type Source struct {
	site   steps.Site
	job    jobs.Job
	step   *loadspec.Load
	target *publish.Target

	mapping  *convert.Mapping
	relation *relation
	drift    *Drift
	warnings convert.Warnings
	// places and naming are those of a convert.Selection.
	places, naming []int
	// increment is nil unless the load is incremental, and paging unless it can also pause.
	increment *increment
	paging    *paging
	progress  Progress
	// seat is nil unless the load is a replica's that reads a whole table. counted is set by a replica's Read.
	seat    *snapshots.Seat
	counted *int64
}

// New connects to the source's database, and reads nothing yet.
func New(ctx context.Context, site steps.Site, job jobs.Job, target *publish.Target) (*Source, error) {
	step := loadspec.Of(job.Step)
	db, err := site.Database(ctx, step.From.Connection)
	if err != nil {
		return nil, err
	}
	if securer, ok := db.(warehouse.RowSecurer); ok && NeedsEveryRow(step) {
		db = securer.Unfiltered()
	}
	query, err := NewQuery(job, db.Dialect())
	if err != nil {
		return nil, err
	}
	mapping := convert.NewMapping(job, query.Name, target)
	return &Source{
		site: site, job: job, step: step, target: target, mapping: mapping,
		relation: &relation{db: db, dialect: db.Dialect(), from: step.From, query: query, mapping: mapping, replica: step.Replica},
		drift:    NewDrift(job, query, target),
	}, nil
}

// Mapping gives the columns to load, which are known once Prepare has run.
func (s *Source) Mapping() *convert.Mapping { return s.mapping }

// Prepare checks the source for drift, and chooses the columns and the rows to read.
func (s *Source) Prepare(ctx context.Context, found publish.Found) error {
	if err := s.relation.findColumns(ctx); err != nil {
		return err
	}
	columns := s.relation.offered
	if s.relation.described != nil {
		columns = s.relation.described.Columns
	}
	if err := s.drift.Check(ctx, columns, found.Table); err != nil {
		return err
	}
	if err := s.chooseColumns(ctx, found.Table); err != nil || s.step.Incremental == nil {
		return err
	}
	return s.openIncrement(ctx, found)
}

// Start comes before the first Read of a load that does not resume, and outside the target's transaction, which may
// be in the same database.
func (s *Source) Start(ctx context.Context) error {
	if s.increment == nil || s.progress.Rerun {
		return nil
	}
	if err := s.increment.findLimit(ctx); err != nil {
		return s.relation.unreadable(err)
	}
	if len(s.progress.Span.Open) > 0 {
		s.logf(marks.Remark)
	}
	return nil
}

// MayPause tells whether the rows are read in an order that a later invocation can go on in.
func (s *Source) MayPause() bool { return s.paging != nil }

// Progress says where Read has paused, and what there is to warn of so far.
func (s *Source) Progress() (*Progress, convert.Warnings) { return &s.progress, s.warnings }

// Resume goes on from what Progress gave an earlier invocation.
func (s *Source) Resume(at *Progress, warnings convert.Warnings) error {
	if s.paging == nil || at.Span.Basis != s.progress.Span.Basis {
		return fmt.Errorf("the columns of %s changed during the load, so nothing was loaded; run the step again",
			s.relation.query.Name)
	}
	s.progress, s.warnings = *at, warnings
	return nil
}

// Report gives the source's part of the result, and what the next run needs to know.
func (s *Source) Report() (jobs.Result, extracts.Memo) {
	result := jobs.Result{Source: s.relation.query.Label, SourceRows: s.counted}
	memo := extracts.Memo{Shape: s.drift.Shape}
	if s.increment != nil {
		result.Watermark = s.increment.conclude(&memo, &s.warnings)
	}
	result.Warnings = s.warnings
	s.drift.Report(&result)
	return result, memo
}

func (s *Source) logf(format string, args ...any) {
	if s.job.Log != nil {
		fmt.Fprintf(s.job.Log, format+"\n", args...)
	}
}
