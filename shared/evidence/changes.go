package evidence

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/engine/gates"
	"github.com/weir-etl/weir/shared/engine/ledger"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps"
)

const maxChanges = 200

// Changes say how evidence differs from that of an earlier attempt.
type Changes struct {
	// Since is that attempt, or zero if there is none.
	Since    int              `json:"since"`
	Decision *ledger.Decision `json:"decision,omitempty"`
	// Redone names the audit's needs that have been done again. Redefined is set if the definitions have changed.
	Redone    []string `json:"redone,omitempty"`
	Redefined bool     `json:"redefined,omitempty"`
	// List holds the first of Total.
	List  []Change `json:"list,omitempty"`
	Total int      `json:"total"`
}

// Change is a result or a figure that differs. Before or After is empty if that attempt lacks it.
type Change struct {
	What   string `json:"what"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Compare lists the checks first, and then the figures.
func Compare(before, after gates.Evidence) Changes {
	changes := Changes{Since: before.Attempt, Decision: before.Decision, Redefined: before.Version != after.Version}
	for _, need := range slices.Sorted(maps.Keys(after.Needed)) {
		if before.Needed[need] != after.Needed[need] {
			changes.Redone = append(changes.Redone, need)
		}
	}
	was, is := readingsOf(before.Findings), readingsOf(after.Findings)
	seen := map[string]bool{}
	for _, one := range slices.Concat(is.order, was.order) {
		if was.values[one.key] != is.values[one.key] && !seen[one.key] {
			changes.List = append(changes.List, Change{one.what, was.values[one.key], is.values[one.key]})
			seen[one.key] = true
		}
	}
	changes.Total = len(changes.List)
	changes.List = changes.List[:min(changes.Total, maxChanges)]
	return changes
}

// readings are all the results and figures of some findings.
type readings struct {
	order  []struct{ key, what string }
	values map[string]string
}

// add keys a reading by its labels, since two sets of them may read the same when they are joined.
func (r *readings) add(what string, labels []string, value *string) {
	key := what + "\x00" + strings.Join(labels, "\x00")
	if len(labels) > 0 {
		what += ": " + strings.Join(labels, " / ")
	}
	r.order = append(r.order, struct{ key, what string }{key, what})
	if value != nil {
		r.values[key] = *value
	}
}

func readingsOf(findings jobs.Findings) readings {
	r := readings{values: map[string]string{}}
	addFigure := func(what string, labels []string, value *string) {
		if value != nil {
			value = new(steps.Grouped(*value))
		}
		r.add(what, labels, value)
	}
	for _, check := range findings.Checks {
		result := Outcomes[check.Status]
		if check.Value != "" && len(check.Indicators) == 0 {
			result += " (" + steps.Grouped(check.Value) + ")"
		}
		r.add("Check "+check.Name, nil, &result)
	}
	for _, table := range findings.Tables {
		addFigure("Rows in "+describeSlice(table.Table, table.Where), nil, new(strconv.FormatInt(table.Rows, 10)))
	}
	for _, check := range findings.Checks {
		for _, one := range check.Indicators {
			name := check.Name
			if one.Name != check.Name {
				name += ", " + one.Name
			}
			addFigure(name, one.Member, one.Value)
		}
	}
	for _, report := range findings.Reports {
		for _, cell := range report.Cells {
			var place []string
			for _, label := range cell.Rows {
				place = append(place, visibleLabel(label))
			}
			if len(place) < len(report.Rows) {
				place = append(place, total)
			}
			if cell.Column != nil {
				place = append(place, visibleLabel(*cell.Column))
			}
			addFigure("Report "+report.Name, place, cell.Value)
		}
	}
	return r
}
