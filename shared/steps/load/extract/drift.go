package extract

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/convert"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/load/publish"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Drift is how a source's columns have changed since the last load.
type Drift struct {
	// Shape is what to remember of them. It is nil if they are as they were.
	Shape    *extracts.Shape
	Warnings convert.Warnings

	job     jobs.Job
	source  string
	target  *publish.Target
	mapping *convert.Mapping
}

// NewDrift makes a Drift, which has nothing to report until Check is called.
func NewDrift(job jobs.Job, source Query, target *publish.Target, mapping *convert.Mapping) *Drift {
	return &Drift{job: job, source: source.Name, target: target, mapping: mapping}
}

// Check compares a source's columns with those that it had at the last load. It fails the load where going on
// would lose values, and otherwise warns.
func (d *Drift) Check(ctx context.Context, offered []warehouse.Column, target *warehouse.Table) error {
	now := extracts.Shape{
		Source: digestOf(loadspec.Of(d.job.Step).From.Connection, loadspec.Of(d.job.Step).From.Table,
			loadspec.Of(d.job.Step).From.Query),
	}
	for _, column := range offered {
		if !steps.IsStamp(column.Name) {
			now.Columns = append(now.Columns, extracts.Column{Name: column.Name, Type: typeText(column)})
		}
	}
	var before extracts.Shape
	db := d.target.Database()
	book, err := extracts.Open(ctx, db, d.job)
	if err != nil {
		return err
	}
	err = db.Read(ctx, func(reader warehouse.Reader) (err error) {
		before, err = book.Shape(ctx, reader)
		return err
	})
	if err != nil || before.Source == now.Source && slices.Equal(before.Columns, now.Columns) {
		return err
	}
	d.Shape = &now
	if before.Source != now.Source {
		return nil
	}
	return d.report(before.Columns, now.Columns, target)
}

func (d *Drift) report(before, now []extracts.Column, target *warehouse.Table) error {
	find := func(columns []extracts.Column, name string) int {
		return slices.IndexFunc(columns, func(c extracts.Column) bool { return c.Name == name })
	}
	// Without columns, the load copies the source's columns to those of the same name.
	copying := len(loadspec.Of(d.job.Step).Columns) == 0 && target != nil
	inTarget := func(name string) bool {
		_, found := target.Column(name)
		return found
	}
	var faults []string
	for _, column := range before {
		switch {
		case find(now, column.Name) >= 0:
		case copying && inTarget(column.Name):
			faults = append(faults, fmt.Sprintf("has lost the column %s, which %s has", column.Name, d.target.Name()))
		default:
			d.Warnings.Add("%s has lost the column %s", d.source, column.Name)
		}
	}
	for _, column := range now {
		switch at := find(before, column.Name); {
		case at < 0 && copying && !inTarget(column.Name) && !d.mapping.IsChangeKind(column.Name):
			faults = append(faults,
				fmt.Sprintf("has gained the column %s (%s), which %s in %s lacks",
					column.Name, column.Type, d.target.Name(), loadspec.Of(d.job.Step).To.Connection))
		case at < 0:
			d.Warnings.Add("%s has gained the column %s (%s)", d.source, column.Name, column.Type)
		case before[at].Type != column.Type:
			d.Warnings.Add("%s has changed the column %s from %s to %s",
				d.source, column.Name, before[at].Type, column.Type)
		}
	}
	if len(faults) > 0 {
		return fmt.Errorf("%s %s, so nothing was loaded. Alter the table to match, "+
			"or list the columns to load under columns", d.source, strings.Join(faults, ", and "))
	}
	return nil
}

func typeText(column warehouse.Column) string {
	text := column.Type.String()
	if column.Type.Length > 0 {
		text += fmt.Sprintf("(%d)", column.Type.Length)
	}
	return cmp.Or(column.Native, text)
}

func digestOf(parts ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}
