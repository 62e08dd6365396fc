package audit

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/sqltext"
)

// maxLabelBytes bounds a member's label, which cannot be shortened because it finds the member's baselines.
const maxLabelBytes = 500

// measure is an aggregate over a subject's rows.
type measure struct {
	reading
	name, sql string
	// scale is that of the column which the aggregate adds up or picks from.
	scale int
}

// ofColumn matches a numeric aggregate of one column.
var ofColumn = regexp.MustCompile(`(?i)\b(sum|total|avg|min|max)\s*\(\s*(?:distinct\s+)?("[^"]+"|\x60[^\x60]+\x60|[\pL\pN_]+)\s*\)`)

func (r reading) measure(template string) (m measure, err error) {
	dialect := r.audit.dialect
	m.reading = r
	if m.name, err = r.macros.SQL(template, dialect.Engine, dialect.Text); err != nil {
		return m, err
	}
	if m.sql, err = sqltext.Condition(m.name, dialect.Engine); err != nil {
		return m, err
	}
	m.sql = ofColumn.ReplaceAllStringFunc(m.sql, func(call string) string {
		parts := ofColumn.FindStringSubmatch(call)
		function := strings.ToLower(parts[1])
		picks, whole := function == "min" || function == "max", call == strings.TrimSpace(m.name)
		found, ok := r.subject.described.Column(parts[2])
		if whole && function != "avg" {
			m.scale = found.Type.Scale
		}
		switch {
		case !ok:
		case found.Type.Kind == rows.Text && (whole || !picks):
			err = fmt.Errorf("%s needs a column of numbers, but %s is text; give it a type when you load it",
				function, found.Name)
		case picks && r.hides(found.Name):
			err = fmt.Errorf("%s is hidden, but %s would show one of its values", found.Name, call)
		default:
			return dialect.Aggregate(function, call, found)
		}
		return call
	})
	return m, err
}

// dimensions finds the columns whose values will label figures.
func (r reading) dimensions(names []string) ([]column, error) {
	columns, err := r.columns(names)
	for _, column := range columns {
		if err := r.refuseHidden(column.Name); err != nil {
			return nil, err
		}
	}
	return columns, err
}

// groupKey is SQL that is the same for equal values of a column.
func (s *source) groupKey(col column) string { return s.dialect.GroupKey(col.sql, col.Column) }

// grouped selects a column from a query that is grouped by its groupKey.
func (s *source) grouped(col column) string { return s.dialect.Member(col.sql, col.Column) }

// each visits the value of each combination of members. With no dimensions there is one, for all the rows.
// It stops with tooMany past limit.
func (m measure) each(
	ctx context.Context, by []column, limit int, tooMany error, visit func(member []string, value *string),
) error {
	var selected, keys []string
	for _, column := range by {
		selected = append(selected, m.audit.grouped(column))
		keys = append(keys, m.audit.groupKey(column))
	}
	value, err := m.audit.exact(m.sql)
	if err != nil {
		return err
	}
	// Such a database would take a plain column from any one row. A WHERE accepts anything but an aggregate.
	if m.audit.dialect.BareColumns {
		if _, err := m.audit.count(ctx, m.subject.from+" and 0 = 1 and "+value+" is null"); err == nil {
			return fmt.Errorf("%s is not an aggregate, such as count(*) or sum(charge)", m.name)
		}
	}
	sql := "select " + strings.Join(append(selected, value+" as weir_value", "count(*) as weir_rows"), ", ") + " " +
		m.subject.from
	if len(by) > 0 {
		sql += " group by " + strings.Join(keys, ", ")
	}
	return m.audit.each(ctx, m.audit.dialect.Limit(sql, limit+1), func(row []*string) error {
		limit--
		if limit < 0 {
			return tooMany
		}
		member, err := memberOf(row, by)
		if err != nil {
			return err
		}
		value, err := figureText(row[len(by)], m.name)
		if value != nil && places(*value) < m.scale {
			value = new(number(*value).FloatString(m.scale))
		}
		visit(member, value)
		return err
	})
}

// memberOf labels the first values of a row.
func memberOf(row []*string, by []column) ([]string, error) {
	member := make([]string, len(by))
	for i, column := range by {
		member[i] = label(row[i], column.Type.Kind.Numeric())
		if len(member[i]) > maxLabelBytes {
			return nil, fmt.Errorf("%s holds a value of over %d bytes, which is too long to name a member",
				column.Name, maxLabelBytes)
		}
	}
	return member, nil
}
