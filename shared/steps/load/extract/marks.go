package extract

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/weir-etl/weir/shared/calendar"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/steps"
	"github.com/weir-etl/weir/shared/steps/load/extracts"
	"github.com/weir-etl/weir/shared/steps/load/loadspec"
	"github.com/weir-etl/weir/shared/steps/marks"
	"github.com/weir-etl/weir/shared/warehouse"
)

const microsPerDay = 24 * 60 * 60 * 1_000_000

// earliestTime is the earliest day that every engine can compare with. A time before it, such as 0000-00-00, counts as
// missing.
var earliestTime = time.Date(1753, 1, 3, 0, 0, 0, 0, time.UTC).UnixMicro()

// marker reads the incremental column as marks: numbers, or microseconds since 1970.
type marker struct {
	column warehouse.Column
	// at is its place among the columns that are read.
	at int
	// serial is set if it holds numbers, not times.
	serial bool
	// loose is set if the database compares times as text, which may have a T or an offset.
	loose  bool
	parser *rows.Parser
	// overlap is how far a run reads behind the watermark. It is nil if the column holds numbers and the step sets
	// none.
	overlap *int64
}

func (s *Source) newMarker() (m marker, err error) {
	name, declared := s.step.Incremental.Column, rows.Type{}
	marked := loadspec.Column{Name: name}
	if at := slices.IndexFunc(s.step.Columns, func(c loadspec.Column) bool {
		return strings.EqualFold(c.Name, name) && !c.Computed()
	}); at >= 0 {
		declared, _ = rows.ParseType(s.step.Columns[at].Type)
		if _, err := s.mapping.FindSource(s.relation.offered, marked); err != nil {
			marked.From = s.step.Columns[at].From
		}
	}
	if m.at, err = s.relation.choose(marked); err != nil {
		return m, err
	}
	m.column = s.relation.selected[m.at]
	switch t := m.column.Type; {
	case t.Kind == rows.Int || t.Kind == rows.Decimal && t.Scale == 0 ||
		s.relation.dialect.NoLimits && t.Kind == rows.Other && declared.Kind == rows.Int:
		m.serial = true
		m.parser, _ = rows.NewParser(rows.Type{Kind: rows.Int}, rows.Notation{})
		if m.overlap, err = marks.ParseOverlap(s.step.Incremental.Overlap); err != nil {
			return m, fmt.Errorf("%s is a number, so overlap needs a number, not %s", name, s.step.Incremental.Overlap)
		}
		return m, nil
	case t.Kind.Temporal() || s.relation.dialect.TimesAreText && t.Kind <= rows.Text:
		m.loose = s.relation.dialect.TimesAreText
		m.parser, _ = rows.NewParser(rows.Type{Kind: rows.TimestampTZ}, rows.Notation{})
		length, err := calendar.ParseLength(cmp.Or(s.step.Incremental.Overlap, marks.DefaultOverlap))
		if err != nil {
			return m, fmt.Errorf("%s is a time, so overlap needs a length of time such as 2h, not %s",
				name, s.step.Incremental.Overlap)
		}
		overlap := length.Microseconds()
		if t.Kind == rows.Date {
			overlap = (overlap + microsPerDay - 1) / microsPerDay * microsPerDay
		}
		m.overlap = &overlap
		return m, nil
	}
	return m, fmt.Errorf("%s needs to be a whole number, a date or a timestamp, but is %s", name, typeText(m.column))
}

// markOf gives extracts.None for a row that has no place in the order.
func (m *marker) markOf(row []rows.Value) (int64, error) {
	v := row[m.at]
	switch kind := m.column.Type.Kind; {
	case v.Null || v.Odd && !m.serial && !m.loose:
		return extracts.None, nil
	case v.Odd || kind <= rows.Text || kind == rows.Decimal && (v.Text != nil || v.Scale > 0):
		text := v.AppendText(nil, m.column.Type)
		// Text is in the order of time only if it starts with the year.
		err := m.parser.Parse(text, &v)
		if v.Null {
			return extracts.None, nil
		}
		if err != nil || m.loose && (len(text) < len(time.DateOnly) || text[4] != '-' || text[7] != '-') {
			expected := "a time such as 2026-11-30 14:05:00"
			if m.serial {
				expected = "a whole number of 64 bits"
			}
			return 0, fmt.Errorf("incremental: %s holds %q, which is not %s",
				m.column.Name, steps.Shorten(string(text)), expected)
		}
	case kind == rows.Date:
		v.Int *= microsPerDay
	}
	if !m.serial && v.Int < earliestTime {
		return extracts.None, nil
	}
	return v.Int, nil
}

// present is the highest mark that does not lie in the future.
func (m *marker) present(zone *time.Location) int64 {
	now := time.Now()
	if m.serial {
		return math.MaxInt64
	}
	_, offset := now.In(zone).Zone()
	if m.column.Type.Kind != rows.TimestampTZ {
		// Wall time may be the project's or UTC.
		now = now.Add(time.Duration(min(offset, 0)) * time.Second)
	}
	return now.UnixMicro()
}

// behind gives the mark that lies the overlap behind another.
func (m *marker) behind(mark int64) int64 {
	start := marks.Behind(mark, m.overlap)
	if !m.serial && start < earliestTime {
		return extracts.None
	}
	return start
}

func (m *marker) text(mark int64) string {
	t := m.column.Type
	switch {
	case m.serial:
		t = rows.Type{Kind: rows.Int}
	case t.Kind == rows.Date:
		mark /= microsPerDay
	case t.Kind <= rows.Text:
		t = rows.Type{Kind: rows.Timestamp}
	}
	return string((&rows.Value{Int: mark}).AppendText(nil, t))
}

// compare is a condition that every row meets whose mark is at least, or at most, the given one.
func (m *marker) compare(d warehouse.Dialect, operator string, mark int64) string {
	value := m.text(mark)
	switch {
	case m.serial:
	case !m.loose:
		value = d.Value(value, m.column.Type)
	case operator == ">=":
		value = d.Text(m.text(mark - microsPerDay)[:len(time.DateOnly)])
	default:
		const lastDay = 253402214400_000_000
		value = d.Text(m.text(min(mark+2*microsPerDay, lastDay))[:len(time.DateOnly)] + "~")
	}
	return d.Quote(m.column.Name) + " " + operator + " " + value
}
