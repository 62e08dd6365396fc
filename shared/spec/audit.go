package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec/decode"
)

// Audit checks data and holds it at a gate. The steps that follow it wait there unless its checks pass.
type Audit struct {
	// Connection names the database.
	Connection string `json:"connection"`
	// Table is checked, unless a check names its own.
	// On a form: The table to check, unless a check names its own.
	Table string `json:"table,omitempty"`
	// Where confines the checks of Table to some of its rows.
	Where string `json:"where,omitempty" form:"common"`
	// Review, when "always", waits for a person even if every check passes.
	// On a form: Choose always to wait for a person even if every check passes.
	Review string `json:"review,omitempty" choices:"always" form:"common"`
	// AllowEmpty lets an audit that finds no rows pass.
	AllowEmpty bool `json:"allow_empty,omitempty"`
	// Approvers may decide at the gate, each as user:NAME or group:NAME. Default: every auditor.
	Approvers []string `json:"approvers,omitempty"`
	// Approvals is how many different people must approve. Default: 1.
	Approvals int `json:"approvals,omitempty"`
	// Remind repeats the gate's alert at this interval while it waits.
	Remind Duration `json:"remind,omitempty"`
	// Expires fails the gate if it is not decided within this time.
	Expires Duration `json:"expires,omitempty"`
	// Checks are the tests of the data.
	Checks []Check `json:"checks,omitempty" entry:"a check" form:"common"`
	// Reports are cross tables for the auditor, beside those of earlier cycles.
	Reports []Report `json:"reports,omitempty" entry:"a report" form:"common"`
	// Hide names sensitive columns, which every check leaves out of the evidence.
	Hide []string `json:"hide,omitempty"`
	// OfLoad is set if the audit stands for the checks of the step that it needs, and reads only the rows which that
	// wrote.
	OfLoad bool `json:"of_load,omitempty" yaml:"-"`
}

// ReviewAlways is the one value of Audit.Review.
const ReviewAlways = "always"

// Kind implements Definition.
func (*Audit) Kind() Kind { return KindAudit }

// Traits implements Definition. The rows that an audit publishes count as the work of the steps that it held.
func (*Audit) Traits() Traits { return Traits{ReadOnly: true, CanBeTried: true} }

// Uses implements Definition.
func (a *Audit) Uses() (uses Uses) {
	subject := func(table, where string, check *Check) {
		use := TableUse{Connection: a.Connection, Table: table, Where: where, audited: true, check: check}
		uses.Tables = append(uses.Tables, use)
	}
	subject(a.Table, a.Where, nil)
	for _, report := range a.Reports {
		subject(report.Table, report.Where, nil)
	}
	for i := range a.Checks {
		check := &a.Checks[i]
		own := check.Uses()
		uses.Variables = append(uses.Variables, own.Variables...)
		if check.Enabled != nil && !*check.Enabled {
			continue
		}
		subject(check.Table, check.Where, check)
		for _, use := range own.Tables {
			if !use.Anywhere {
				use.Connection = cmp.Or(use.Connection, a.Connection)
			}
			// A check that has no table vouches for whatever its SQL reads.
			use.audited = !check.ReadsTable() && check.Table == "" && a.Table == ""
			use.check = check
			uses.Tables = append(uses.Tables, use)
		}
		uses.Files = append(uses.Files, own.Files...)
		uses.Channels = append(uses.Channels, own.Channels...)
	}
	return uses
}

// Advise implements decode.Adviser. YAML reads "user: ann" as a mapping.
func (*Audit) Advise(key string, value *decode.Node) {
	if key != "approvers" {
		return
	}
	entries := []*decode.Node{value}
	if value.IsList() {
		entries = value.Items
	}
	for _, entry := range entries {
		if len(entry.Keys) > 0 {
			meant := entry.Keys[0].Text + ":" + cmp.Or(entry.Items[0].Text, "NAME")
			entry.Refuse(`write an approver with no space after the ":", as in approvers: [%q]`, meant)
		}
	}
}

// Hidden names the columns that the audit or any of its enabled checks hides.
func (a *Audit) Hidden() []string {
	hidden := slices.Clone(a.Hide)
	for _, check := range a.Checks {
		if *check.Enabled {
			hidden = append(hidden, check.Hide...)
		}
	}
	return hidden
}

// Hidden names the columns that any audit hides in the database of a connection, so that one gate is no way round
// another. It adds Weir's own copies of them.
func (p *Project) Hidden(connection string) (hidden []string) {
	for _, group := range p.Groups {
		for _, step := range group.Steps {
			if step.Audit != nil && p.Connections[step.Audit.Connection] == p.Connections[connection] {
				hidden = append(hidden, step.Audit.Hidden()...)
			}
		}
	}
	if len(hidden) == 0 {
		return nil
	}
	return append(hidden, p.copiesOf(hidden)...)
}

func (p *Project) copiesOf(columns []string) (copies []string) {
	for _, group := range p.Groups {
		for _, step := range group.Steps {
			for _, use := range step.Uses().Tables {
				if !use.Writes || use.Columns == nil {
					continue
				}
				for _, column := range use.Columns() {
					if slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, column.Copies) }) {
						copies = append(copies, column.Name)
					}
				}
			}
		}
	}
	return copies
}
