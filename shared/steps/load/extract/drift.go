package extract

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/drift"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Drift is how the columns of a table or query have changed.
type Drift struct {
	// Shape is what to remember of them. It is nil if they are as they were at the last load.
	Shape *extracts.Shape

	job     jobs.Job
	source  string
	target  *publish.Target
	layout  *jobs.SourceLayout
	changes []string
}

// NewDrift makes a Drift, which has nothing to report until Check is called.
func NewDrift(job jobs.Job, source Query, target *publish.Target) *Drift {
	return &Drift{job: job, source: source.Name, target: target}
}

// Check compares a source's columns with those of the cycle before, or else of the last load. It fails the load where
// going on would lose values.
func (d *Drift) Check(ctx context.Context, offered []warehouse.Column, target *warehouse.Table) error {
	step := loadspec.Of(d.job.Step)
	now := extracts.Shape{Source: drift.Digest(step.From.Connection, step.From.Table, step.From.Query)}
	for _, column := range offered {
		if !steps.IsStamp(column.Name) {
			now.Columns = append(now.Columns, jobs.SourceColumn{Name: column.Name, Type: typeText(column)})
		}
	}
	d.layout = &jobs.SourceLayout{Source: now.Source, Sets: drift.Kept([][]jobs.SourceColumn{now.Columns})}
	last, err := d.lastShape(ctx)
	if err != nil {
		return err
	}
	if last.Source != now.Source || !slices.Equal(last.Columns, now.Columns) {
		d.Shape = &now
	}
	var sinceLast drift.Changes
	if last.Source == now.Source {
		sinceLast = drift.Between(last.Columns, now.Columns, step.Listed())
	}
	d.changes = sinceLast.Describe(d.source)
	if before := d.job.Layouts.Before.Of(now.Source).Sets; len(before) > 0 {
		d.changes = drift.Between(before[0], now.Columns, step.Listed()).Describe(d.source)
	}
	if len(step.Columns) > 0 || target == nil || step.NewColumns == loadspec.AddNew {
		return nil
	}
	return d.refuseLoss(sinceLast, *target)
}

func (d *Drift) lastShape(ctx context.Context) (last extracts.Shape, err error) {
	db := d.target.Database()
	book, err := extracts.Open(ctx, db, d.job)
	if err != nil {
		return last, err
	}
	err = db.Read(ctx, func(reader warehouse.Reader) (err error) {
		last, err = book.Shape(ctx, reader)
		return err
	})
	return last, err
}

// refuseLoss is for a load that copies each column to the one of the same name, and so would leave a lost one NULL.
func (d *Drift) refuseLoss(changes drift.Changes, target warehouse.Table) error {
	var faults []string
	for _, pair := range changes.Kept {
		if !strings.EqualFold(pair[0].Name, pair[1].Name) {
			changes.Lost, changes.Gained = append(changes.Lost, pair[0]), append(changes.Gained, pair[1])
		}
	}
	for _, column := range changes.Lost {
		if _, found := target.Column(column.Name); found {
			faults = append(faults, fmt.Sprintf("has lost the column %s, which %s has", column.Name, d.target.Name()))
		}
	}
	if len(faults) == 0 {
		return nil
	}
	for _, column := range changes.Gained {
		faults = append(faults, "has gained the column "+column.Name)
	}
	return fmt.Errorf("%s %s, so nothing was loaded. Alter the table to match, list the columns to load under columns, "+
		"or set new_columns to add", d.source, strings.Join(faults, ", and "))
}

// Report adds the layout, and its changes, to a result.
func (d *Drift) Report(result *jobs.Result) {
	result.SourceLayout = d.layout
	result.NoteLayout(d.changes...)
}

func typeText(column warehouse.Column) string {
	text := column.Type.String()
	if column.Type.Length > 0 {
		text += fmt.Sprintf("(%d)", column.Type.Length)
	}
	return cmp.Or(column.Native, text)
}
