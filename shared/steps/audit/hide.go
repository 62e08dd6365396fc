package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/suggest"
	"github.com/weir-etl/weir/shared/warehouse"
)

// hides tells whether a column's values must stay out of the evidence. A hidden phone also hides phone:1, which is
// SQLite's name for a column that a query returns twice.
func (r reading) hides(name string) bool {
	first, _, _ := strings.Cut(name, ":")
	return spec.Hides(r.hide, name) || spec.Hides(r.hide, first)
}

func (r reading) refuseHidden(name string) error {
	if r.hides(name) {
		return fmt.Errorf("%s is hidden, but here the evidence would list its values", name)
	}
	return nil
}

// redact leaves out a database's message if it may quote a hidden value, as the message for a failed cast does.
func (r reading) redact(err error) error {
	var fromServer interface{ SQLState() string }
	if len(r.hide) == 0 || !errors.As(err, &fromServer) {
		return err
	}
	// These classes are about the connection, the statement or the server, and never about a value.
	state := fromServer.SQLState()
	if slices.Contains([]string{"08", "25", "28", "3D", "3F", "42", "53", "57"}, state[:min(len(state), 2)]) {
		return err
	}
	return fmt.Errorf("the database reported SQLSTATE %s; its message is left out, since it may quote a hidden column",
		state)
}

func (a *audit) see(columns []warehouse.Column) {
	a.columnsSeen = append(a.columnsSeen, steps.ColumnNames(columns)...)
}

// guardHidden drops the samples of a check if it should hide a column that was nowhere to be seen. The name may be
// misspelt, and the real column among those shown.
func (a *audit) guardHidden(findings *jobs.Findings) (warnings []string) {
	for i, c := range a.checks {
		result := &findings.Checks[i]
		unseen := slices.IndexFunc(c.hide, func(name string) bool { return !spec.Hides(a.columnsSeen, name) })
		if unseen >= 0 && len(result.Rows) > 0 && c.metric() == nil {
			name := c.hide[unseen]
			result.Columns, result.Rows = nil, result.Rows[:0:0]
			warning := fmt.Sprintf("no sample is kept, because hide names %q and the audit read no such column%s",
				name, suggest.Hint(name, a.columnsSeen))
			result.Message += "; " + warning
			warnings = append(warnings, "check "+c.Name+": "+warning)
		}
	}
	return warnings
}
