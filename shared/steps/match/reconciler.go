package match

import (
	"slices"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/steps/match/spill"
	"github.com/weir-etl/weir/shared/warehouse"
)

// reconciler counts how two sides differ, and reports the findings that the step asks for.
type reconciler struct {
	source, list *side
	reports      func(Finding) bool
	counts       *jobs.MatchCounts
	found        *spill.File
	// fieldColumns counts the last columns of the results, which describe a field that differs.
	fieldColumns int
	// row is a buffer.
	row cells
}

func (r *reconciler) columns(kept []warehouse.Column) []warehouse.Column {
	var ofField []warehouse.Column
	if r.reports(Different) {
		ofField = textColumns("field", "value_in_"+r.source.Name, "value_in_"+r.list.Name)
	}
	r.fieldColumns = len(ofField)
	return slices.Concat(textColumns("finding"), kept, ofField)
}

// paired reports each compared field that differs, or else the pair itself.
func (r *reconciler) paired(_ int, source, list cells) error {
	sourceKept, source := source.cut(r.source.kept)
	listKept, list := list.cut(r.list.kept)
	_, source = source.cut(len(r.source.rules))
	_, list = list.cut(len(r.list.rules))
	differs := false
	for _, f := range r.source.compared {
		var sourceValue, listValue, sourceNormal, listNormal cells
		sourceValue, source = source.cut(1)
		sourceNormal, source = source.cut(1)
		listValue, list = list.cut(1)
		listNormal, list = list.cut(1)
		if slices.Equal(sourceNormal, listNormal) {
			continue
		}
		differs = true
		r.row = r.start(Different, sourceKept, listKept).withText(r.source.read[f.at].Name)
		r.row = append(append(r.row, sourceValue...), listValue...)
		if err := r.found.Add(nil, r.row); err != nil {
			return err
		}
	}
	if differs {
		r.counts.Different++
	} else if r.reports(Matched) {
		return r.report(r.start(Matched, sourceKept, listKept))
	}
	return nil
}

func (r *reconciler) alone(finding Finding, record cells) error {
	count, s := &r.counts.OnlySource, r.source
	if finding == OnlyList {
		count, s = &r.counts.OnlyList, r.list
	}
	*count++
	if !r.reports(finding) {
		return nil
	}
	kept, _ := record.cut(s.kept)
	if s == r.list {
		return r.report(append(r.start(finding, nil, nil).withNulls(r.source.kept), kept...))
	}
	return r.report(r.start(finding, kept, nil).withNulls(r.list.kept))
}

func (r *reconciler) start(finding Finding, source, list cells) cells {
	return append(append(r.row[:0].withText(string(finding)), source...), list...)
}

// report adds a finding that is about no one field.
func (r *reconciler) report(row cells) error {
	r.row = row.withNulls(r.fieldColumns)
	return r.found.Add(nil, r.row)
}
