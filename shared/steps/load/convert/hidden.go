package convert

import (
	"encoding/json"
	"slices"

	"github.com/weir-etl/weir/shared/formats"
	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/sight"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
)

// hiddenColumns gives those that an audit hides in a load's databases, under their names in the source and in the
// table alike.
func hiddenColumns(job jobs.Job) sight.Hidden {
	hidden := sight.HiddenFrom(job.Project, job.Step)
	for _, column := range loadspec.Of(job.Step).Columns {
		if len(column.From) > 0 && (hidden.Has(column.Name) || slices.ContainsFunc(column.From, hidden.Has)) {
			hidden = append(append(hidden, column.Name), column.From...)
		}
	}
	return hidden
}

// readsHidden tells whether a source with these fields has a hidden column, loaded or not.
func (m *Mapping) readsHidden(fields []string) bool {
	isHidden := func(column loadspec.Column) bool { return m.hidden.Has(column.Name) }
	return slices.ContainsFunc(fields, m.hidden.Has) || slices.ContainsFunc(m.Sourced(), isHidden) ||
		slices.ContainsFunc(m.Wanted, isHidden)
}

// hide takes the hidden values out of a reject. No format lets one field be masked safely within the file's own text,
// so the record becomes a JSON object of the columns that are loaded.
func (c *converter) hide(reject *jobs.Reject, record *formats.Record) {
	reject.Hidden, reject.Record, reject.Raw = true, sight.Mask, nil
	at := slices.IndexFunc(c.columns, func(one column) bool { return one.Name == reject.Column })
	// In a malformed row a value may lie in any field, and an expression may fail on that of any column.
	ownValue := record.Fault == "" && at >= 0 && c.columns[at].Expr == ""
	if reject.Value != "" && (!ownValue || c.mapping.hidden.Has(reject.Column)) {
		reject.Value = sight.Mask
	}
	if record.Fault != "" {
		return
	}
	values := map[string]*string{}
	for i := range c.columns {
		if field := c.fields[i]; field >= 0 {
			values[c.columns[i].Name] = new(legible(record.Fields[field].Text))
		}
	}
	c.mapping.setRecord(reject, values)
}

// setRecord gives a reject its row as a JSON object. It masks the hidden columns there, and in values too.
func (m *Mapping) setRecord(reject *jobs.Reject, values map[string]*string) {
	for name := range values {
		if m.hidden.Has(name) {
			values[name], reject.Hidden = new(sight.Mask), true
		}
	}
	if reject.Value != "" && m.hidden.Has(reject.Column) {
		reject.Value, reject.Hidden = sight.Mask, true
	}
	encoded, _ := json.Marshal(values) // it holds only text
	reject.Record = string(encoded)
}
