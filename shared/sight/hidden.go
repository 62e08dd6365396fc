package sight

import (
	"regexp"
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/spec"
)

// Mask stands in the place of a hidden value.
const Mask = "***"

// Hidden names the columns whose values no one may see.
type Hidden []string

// HiddenIn gives the columns that any audit of a project hides. Errors go by these, since one may be of any of the
// databases that a step uses.
func HiddenIn(project *spec.Project) (hidden Hidden) {
	if project == nil {
		return nil
	}
	for _, group := range project.Groups {
		for _, step := range group.Steps {
			if step.Audit != nil {
				hidden = append(hidden, step.Audit.Hidden()...)
			}
		}
	}
	slices.Sort(hidden)
	return slices.Compact(hidden)
}

// HiddenFrom gives the columns that a project's audits hide in the databases that a step uses. For a step that is not
// known, it gives them all.
func HiddenFrom(project *spec.Project, step *spec.Step) (hidden Hidden) {
	if project == nil || step == nil {
		return HiddenIn(project)
	}
	var seen []string
	for _, use := range step.Uses().Tables {
		if !slices.Contains(seen, use.Connection) {
			seen = append(seen, use.Connection)
			hidden = append(hidden, project.Hidden(use.Connection)...)
		}
	}
	return hidden
}

var notInName = regexp.MustCompile(`[^\pL\pN]+`)

// Has tells whether a column or a file's heading is hidden. As in a load, "Phone No" is a heading for phone_no.
func (h Hidden) Has(name string) bool {
	bare := func(name string) string { return notInName.ReplaceAllString(name, "") }
	return slices.ContainsFunc(h, func(hidden string) bool { return strings.EqualFold(bare(hidden), bare(name)) })
}

// label matches the name of a value in JSON, and of an element or attribute in XML.
var label = regexp.MustCompile(`"([^"]+)"\s*:|<(?:[\w.-]+:)?([^\s<>/]+)|\s([^\s<>=]+)\s*=\s*["']`)

// Labels tells whether a record of JSON or XML has a hidden column, even one that is not loaded.
func (h Hidden) Labels(record string) bool {
	record = strings.TrimSpace(record)
	if len(h) == 0 || !strings.HasPrefix(record, "{") && !strings.HasPrefix(record, "<") {
		return false
	}
	return slices.ContainsFunc(label.FindAllStringSubmatch(record, -1), func(found []string) bool {
		return h.Has(found[1] + found[2] + found[3])
	})
}

// Values masks the hidden columns' values in some rows, in place. NULL is masked too.
func (h Hidden) Values(columns []string, rows ...[]*string) {
	for i, name := range columns {
		if !h.Has(name) {
			continue
		}
		for _, row := range rows {
			row[i] = new(Mask)
		}
	}
}

// withDerived adds the columns that a project's steps make from hidden ones. An error about such a column quotes the
// value that it was to be made from.
func (h Hidden) withDerived(project *spec.Project) Hidden {
	if len(h) == 0 {
		return h
	}
	all := slices.Clone(h)
	for _, group := range project.Groups {
		for _, step := range group.Steps {
			for _, column := range ColumnsOf(step) {
				if slices.ContainsFunc(nameInRule.FindAllString(column.Rule, -1), h.Has) {
					all = append(all, column.Name)
				}
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

var nameInRule = regexp.MustCompile(`"[^"]+"|[\pL\pN_]+`)

// ColumnsOf lists the columns that a step's definition names in the rows that it reads and writes.
func ColumnsOf(step *spec.Step) (columns []spec.ColumnUse) {
	if step == nil {
		return nil
	}
	for _, use := range step.Uses().Tables {
		// The columns of a lookup's table are not in the rows.
		if use.Columns != nil && use.Listing == spec.Listed {
			columns = append(columns, use.Columns()...)
		}
	}
	return columns
}
