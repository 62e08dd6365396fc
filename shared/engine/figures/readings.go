// Package figures lists the numbers that an attempt has found or produced, and sets those of two attempts side by side.
package figures

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
)

// Reading is one result or number of an attempt.
type Reading struct {
	// Key finds the same reading in another attempt. What would not, since two sets of labels may read the same when
	// they are joined.
	Key, What string
	// Outcome is set for a check. Number is exact, and empty if there is none.
	Outcome jobs.CheckStatus
	Number  string
}

func newReading(what string, labels []string, number *string) Reading {
	reading := Reading{Key: what + "\x00" + strings.Join(labels, "\x00"), What: what}
	if len(labels) > 0 {
		reading.What += ": " + strings.Join(labels, " / ")
	}
	if number != nil {
		reading.Number = *number
	}
	return reading
}

func newCount(what string, count int64) Reading {
	return newReading(what, nil, new(strconv.FormatInt(count, 10)))
}

// OfFindings lists an audit's checks, and then its row counts, its indicators and the cells of its reports.
func OfFindings(findings jobs.Findings) (all []Reading) {
	for _, check := range findings.Checks {
		reading := newReading("Check "+check.Name, nil, nil)
		reading.Outcome = check.Status
		if len(check.Indicators) == 0 {
			reading.Number = check.Value
		}
		all = append(all, reading)
	}
	for _, table := range findings.Tables {
		all = append(all, newCount("Rows in "+DescribeSlice(table.Table, table.Where), table.Rows))
	}
	for _, check := range findings.Checks {
		for _, one := range check.Indicators {
			name := check.Name
			if one.Name != check.Name {
				name += ", " + one.Name
			}
			all = append(all, newReading(name, one.Member, one.Value))
		}
	}
	for _, report := range findings.Reports {
		for _, cell := range report.Cells {
			all = append(all, newReading("Report "+report.Name, placeOf(cell, report), cell.Value))
		}
	}
	return all
}

// OfResult lists the rows that a step has read and written, and its totals.
func OfResult(result jobs.Result) (all []Reading) {
	if rows := result.Rows; rows != nil {
		all = append(all, newCount("Rows read", rows.Read), newCount("Rows loaded", rows.Loaded),
			newCount("Rows rejected", rows.Rejected), newCount("Rows filtered", rows.Filtered))
	}
	if result.Changed != nil {
		all = append(all, newCount("Rows changed", *result.Changed))
	}
	for _, column := range slices.Sorted(maps.Keys(result.Totals)) {
		all = append(all, newReading("Total of "+column, nil, new(result.Totals[column])))
	}
	return all
}

// Total is the label of a sum over a dimension.
const Total = "Total"

func placeOf(cell jobs.Cell, report jobs.Report) (place []string) {
	for _, label := range cell.Rows {
		place = append(place, VisibleLabel(label))
	}
	if len(place) < len(report.Rows) {
		place = append(place, Total)
	}
	if cell.Column != nil {
		place = append(place, VisibleLabel(*cell.Column))
	}
	return place
}

// VisibleLabel quotes a label that would otherwise be invisible, or be taken for a total.
func VisibleLabel(label string) string {
	if label == "" || label == Total || strings.TrimSpace(label) != label {
		return `"` + label + `"`
	}
	return label
}

// DescribeSlice names some rows of a table.
func DescribeSlice(table, where string) string {
	if where == "" {
		return table
	}
	return table + " where " + where
}
