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

// isAudit is false if the version lacks the step, or has made it another kind of step.
func (d definedAudit) isAudit() bool { return d.step() != nil && d.step().Audit != nil }

// strictness ranks severities. A check that names none lies between the two.
var strictness = map[spec.Severity]int{spec.SeverityWarn: -1, spec.SeverityError: 1}

// weakenings lists each change to an audit that is not known to be harmless. It takes out of both forms what may
// change, expands the macros of all that is left, and compares that. So a new key counts until it is named here.
func weakenings(before, after definedAudit) []string {
	if !after.isAudit() {
		return []string{"it was removed"}
	}
	if !*after.step().Enabled {
		return []string{"it was disabled"}
	}
	return slices.Concat(
		changedSettings(before, after),
		easedRules(before.step().Audit, after.step().Audit),
		easedChecks(before, after),
		changedReports(before, after),
		droppedNeeds(before, after),
	)
}

func changedSettings(before, after definedAudit) (found []string) {
	old, next := before.fixedSettings(), after.fixedSettings()
	for _, key := range slices.Sorted(maps.Keys(state.Merged(old, next))) {
		if old[key] != next[key] {
			found = append(found, fmt.Sprintf("its %s was changed", key))
		}
	}
	return found
}

// easedRules compares the settings that may become stricter.
func easedRules(old, next *spec.Audit) (found []string) {
	if old.Review != "" && next.Review == "" {
		found = append(found, "review: always was removed")
	}
	if !old.AllowEmpty && next.AllowEmpty {
		found = append(found, "allow_empty was added")
	}
	if max(next.Approvals, 1) < old.Approvals {
		found = append(found, "it was set to need fewer approvals")
	}
	if !slices.Equal(slices.Sorted(slices.Values(old.Approvers)), slices.Sorted(slices.Values(next.Approvers))) {
		found = append(found, "its approvers were changed")
	}
	if hidesMore(old.Hide, next.Hide) {
		found = append(found, "more columns were hidden")
	}
	return found
}

// easedChecks finds the checks for which the next form has none that is the same and as strict. Checks may be added.
func easedChecks(before, after definedAudit) (found []string) {
	old, next := before.step().Audit, after.step().Audit
	nextTexts := make([]string, len(next.Checks))
	for i, check := range next.Checks {
		nextTexts[i] = after.fixedPartOf(check)
	}
	isKept := func(check spec.Check) bool {
		text := before.fixedPartOf(check)
		hidden := slices.Concat(old.Hide, check.Hide)
		for i, other := range next.Checks {
			asStrict := *other.Enabled && strictness[other.Severity] >= strictness[check.Severity]
			if nextTexts[i] == text && asStrict && !hidesMore(hidden, other.Hide) {
				return true
			}
		}
		return false
	}
	for _, check := range old.Checks {
		if *check.Enabled && !isKept(check) {
			found = append(found, fmt.Sprintf("check %s was changed, eased or removed", check.Name))
		}
	}
	return found
}

// changedReports finds the reports that the next form lacks. Reports may be added.
func changedReports(before, after definedAudit) (found []string) {
	for _, report := range before.step().Audit.Reports {
		text := expanded(report, before.macros())
		isSame := func(other spec.Report) bool { return expanded(other, after.macros()) == text }
		if !slices.ContainsFunc(after.step().Audit.Reports, isSame) {
			found = append(found, fmt.Sprintf("report %s was changed or removed", report.Name))
		}
	}
	return found
}

// droppedNeeds finds the steps that are still there, and that the audit no longer waits for.
func droppedNeeds(before, after definedAudit) (found []string) {
	waitsFor := after.graph().Before(after.id.Name)
	for _, name := range slices.Sorted(maps.Keys(before.graph().Before(before.id.Name))) {
		if after.graph().Has(name) && !waitsFor[name] {
			found = append(found, "it was set to run without waiting for "+name)
		}
	}
	return found
}

func hidesMore(old, next []string) bool {
	return slices.ContainsFunc(next, func(name string) bool { return !spec.Hides(old, name) })
}

// fixedSettings gives, by key, the settings of an audit that may not change at all.
func (d definedAudit) fixedSettings() map[string]string {
	audit := *d.step().Audit
	// These let no more data through, whatever they are.
	audit.Remind = 0
	audit.Expires = 0
	// These are compared by rules of their own.
	audit.Review = ""
	audit.AllowEmpty = false
	audit.Approvals = 0
	audit.Approvers = nil
	audit.Hide = nil
	audit.Checks = nil
	audit.Reports = nil

	var keys map[string]json.RawMessage
	encoded, _ := json.Marshal(audit) // it is plain data
	_ = json.Unmarshal(encoded, &keys)
	settings := map[string]string{}
	for key, value := range keys {
		settings[key] = expanded(value, d.macros())
	}
	// The same words mean other rows in another database, on another machine or in another zone.
	project := d.version.Project
	settings["connection"] = project.Connections[audit.Connection]
	settings["host"] = d.step().Host
	settings["time zone"] = project.Timezone
	return settings
}

// fixedPartOf gives, as a text to compare, all of a check that may not change.
func (d definedAudit) fixedPartOf(check spec.Check) string {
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
	// These count only where a macro brings them into the rest of the check.
	check.Category = ""
	check.Message = ""
	check.PassMessage = ""
	check.Use = ""
	check.With = nil
	// easedChecks compares these, which may become stricter.
	check.Severity = ""
	check.Enabled = nil
	check.Hide = nil
	return expanded(check, macros) + fmt.Sprintf("%q", databases)
}

func (d definedAudit) macros() calendar.Macros {
	macros, _ := jobs.MacrosOf(d.version.Project, d.id, d.params) // without them, a text is compared with its error
	macros.Attempt = 1
	macros.Version = d.version.ID
	macros.Env = d.version.Env
	return macros
}

// expanded writes a definition with the macros of each of its texts expanded: as they are, and as SQL, where the type
// of a parameter counts too.
func expanded(definition any, macros calendar.Macros) string {
	encoded, _ := json.Marshal(definition) // it is plain data
	var all strings.Builder
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	for {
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
		if err != nil {
			text = template + err.Error()
		}
		sql, _ := macros.SQL(template, sqltext.Postgres, strconv.Quote) // it need not be SQL
		fmt.Fprintf(&all, "%q %q ", text, sql)
	}
}
