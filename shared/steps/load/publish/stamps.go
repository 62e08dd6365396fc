package publish

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/warehouse"
	"github.com/weir-etl/weir/shared/warehouse/receipts"
)

// stampsFor gives the values of those stamps that a table has, in whatever types it has them.
func (d *destination) stampsFor(table warehouse.Table, now time.Time) ([]warehouse.Constant, error) {
	now = now.In(d.job.Macros.Calendar.Location())
	var stamps []warehouse.Constant
	for _, stamp := range steps.Stamps {
		target, found := table.Column(stamp.Name)
		if !found || target.Generated {
			continue
		}
		if target.Untyped {
			target.Type = stamp.Type
		}
		text := d.job.ID.Cycle
		switch {
		case stamp.Name == steps.LoadStamp:
			text = strconv.FormatInt(receipts.LoadOf(d.job), 10)
		case stamp.Type.Kind == rows.Text:
		case target.Type.Kind == rows.Timestamp:
			text = now.Format(time.DateTime)
		case target.Type.Kind == rows.Date:
			text = now.Format(time.DateOnly)
		default:
			text = now.Format(time.RFC3339)
		}
		constant, err := d.constant(target, text, stamp.Type)
		if err != nil {
			return nil, err
		}
		stamps = append(stamps, constant)
	}
	return stamps, nil
}

// constant reads some text as a value of one of Weir's own columns, which should have the usual type.
func (d *destination) constant(column warehouse.Column, text string, usual rows.Type) (warehouse.Constant, error) {
	constant := warehouse.Constant{Column: column}
	parser, _ := rows.NewParser(column.Type, rows.Notation{Zone: d.job.Macros.Calendar.Location()})
	err := parser.Parse([]byte(text), &constant.Value)
	if err == nil && column.Type.Kind == rows.Float {
		err = errors.New("may not pass through a float")
	}
	if err != nil {
		return constant, fmt.Errorf("%s.%s cannot hold %q, which %w; the column needs the type %s",
			d.table, column.Name, text, err, d.dialect.TypeName(usual))
	}
	return constant, nil
}

func hasLoadStamp(table warehouse.Table) bool {
	column, found := table.Column(steps.LoadStamp)
	return found && !column.Generated
}

// OwnRows is the condition for the rows of the table that the job's load wrote. A table without etl_load cannot tell
// them apart, and then it is the load's slice, which may be empty and stand for every row.
func (d *destination) OwnRows(table warehouse.Table) (string, error) {
	stamps, err := d.stampsFor(table, time.Now())
	return cmp.Or(d.own(stamps), d.where), err
}

// own is the condition for the rows of this step and cycle. A table without etl_load has none.
func (d *destination) own(stamps []warehouse.Constant) string {
	at := slices.IndexFunc(stamps, func(c warehouse.Constant) bool {
		return strings.EqualFold(c.Name, steps.LoadStamp)
	})
	if at < 0 {
		return ""
	}
	return d.dialect.Quote(stamps[at].Name) + " = " + stamps[at].SQL(d.dialect)
}
