package guards

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/engine/graphs"
	"github.com/weir-etl/weir/shared/engine/state"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/spec"
	"github.com/weir-etl/weir/shared/sqltext"
)

// definedAudit is an audit step of one run, as one version and one set of parameters define it.
type definedAudit struct {
	version *state.Version
	id      jobs.StepID
	params  map[string]string
}

func (d definedAudit) graph() *graphs.Graph { return d.version.Graph(d.id.Group) }
func (d definedAudit) step() *spec.Step     { return d.graph().Step(d.id.Name) }

var strictness = map[spec.Severity]int{spec.SeverityWarn: -1, spec.SeverityError: 1}

// weakenings lists each change to an audit that is not known to be harmless. It takes out of both forms what may
// change, expands the macros of all that is left, and compares that. So a new key counts until it is named here.
func weakenings(before, after definedAudit) (found []string) {
	if after.step() == nil || after.step().Audit == nil {
		return []string{"it was removed"}
	}
	if !*after.step().Enabled {
		return []string{"it was disabled"}
	}
	was, is := before.step().Audit, after.step().Audit
	note := func(changed bool, format string, args ...any) {
		if changed {
			found = append(found, fmt.Sprintf(format, args...))
		}
	}
	oldRest, newRest := before.rest(), after.rest()
	for _, key := range slices.Sorted(maps.Keys(state.Merged(oldRest, newRest))) {
		note(oldRest[key] != newRest[key], "its %s was changed", key)
	}
	// These may become stricter.
	note(was.Review != "" && is.Review == "", "review: always was removed")
	note(!was.AllowEmpty && is.AllowEmpty, "allow_empty was added")
	note(max(is.Approvals, 1) < was.Approvals, "it was set to need fewer approvals")
	note(!slices.Equal(slices.Sorted(slices.Values(was.Approvers)), slices.Sorted(slices.Values(is.Approvers))), "its approvers were changed")
	note(hidesMore(was.Hide, is.Hide), "more columns were hidden")

	// Checks and reports may be added.
	newChecks := make([]string, len(is.Checks))
	for i, check := range is.Checks {
		newChecks[i] = after.check(check)
	}
	for _, check := range was.Checks {
		old, kept := before.check(check), false
		for i, other := range is.Checks {
			kept = kept || newChecks[i] == old && *other.Enabled && strictness[other.Severity] >= strictness[check.Severity] &&
				!hidesMore(slices.Concat(was.Hide, check.Hide), other.Hide)
		}
		note(*check.Enabled && !kept, "check %s was changed, eased or removed", check.Name)
	}
	for _, report := range was.Reports {
		old := expanded(report, before.macros())
		kept := slices.ContainsFunc(is.Reports, func(other spec.Report) bool { return expanded(other, after.macros()) == old })
		note(!kept, "report %s was changed or removed", report.Name)
	}

	waitsFor := after.graph().Before(after.id.Name)
	for _, name := range slices.Sorted(maps.Keys(before.graph().Before(before.id.Name))) {
		note(after.graph().Has(name) && !waitsFor[name], "it was set to run without waiting for %s", name)
	}
	return found
}

func hidesMore(was, is []string) bool {
	return slices.ContainsFunc(is, func(name string) bool { return !spec.Hides(was, name) })
}

// rest gives, by key, all of an audit that weakenings does not compare by itself and that may not change.
func (d definedAudit) rest() map[string]string {
	audit := *d.step().Audit
	audit.Remind, audit.Expires = 0, 0
	audit.Review, audit.AllowEmpty, audit.Approvals, audit.Approvers, audit.Hide, audit.Checks, audit.Reports = "", false, 0, nil, nil, nil, nil
	var keys map[string]json.RawMessage
	encoded, _ := json.Marshal(audit) // it is plain data
	_ = json.Unmarshal(encoded, &keys)
	rest := map[string]string{}
	for key, value := range keys {
		rest[key] = expanded(value, d.macros())
	}
	// The same words mean other rows in another database, on another machine or in another zone.
	project := d.version.Project
	rest["connection"], rest["host"], rest["time zone"] = project.Connections[audit.Connection], d.step().Host, project.Timezone
	return rest
}

// check gives all of a check that weakenings does not compare by itself and that may not change.
func (d definedAudit) check(check spec.Check) string {
	project := d.version.Project
	macros, _ := project.CheckMacros(check, d.macros()) // a check whose parameters are faulty cannot run
	var databases []string
	for _, name := range check.Connections() {
		databases = append(databases, project.Connections[name])
	}
	// Under another name a metric has no baseline, and so cannot fail by its change.
	if check.Traits().MayBeRenamed {
		check.Name = ""
	}
	check.Category, check.Message, check.PassMessage, check.Use, check.With = "", "", "", "", nil
	check.Severity, check.Enabled, check.Hide = "", nil, nil
	return expanded(check, macros) + fmt.Sprintf("%q", databases)
}

func (d definedAudit) macros() calendar.Macros {
	macros, _ := jobs.MacrosOf(d.version.Project, d.id, d.params) // without them, a text is compared with its error
	macros.Attempt, macros.Version, macros.Env = 1, d.version.ID, d.version.Env
	return macros
}

// expanded writes a definition with the macros of each of its texts expanded: as they are, and as SQL, where the type
// of a parameter counts too.
func expanded(definition any, macros calendar.Macros) string {
	encoded, _ := json.Marshal(definition) // it is plain data
	var all strings.Builder
	for decoder := json.NewDecoder(bytes.NewReader(encoded)); ; {
		token, err := decoder.Token()
		if err != nil {
			return all.String()
		}
		template, isText := token.(string)
		if !isText || !strings.Contains(template, "{{") {
			fmt.Fprintf(&all, "%#v ", token)
			continue
		}
		text, err := macros.Text(template)
		sql, _ := macros.SQL(template, sqltext.Postgres, strconv.Quote) // it need not be SQL
		if err != nil {
			text = template + err.Error()
		}
		fmt.Fprintf(&all, "%q %q ", text, sql)
	}
}
