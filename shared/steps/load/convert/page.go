package convert

import (
	"slices"
	"strings"

	"github.com/weir-etl/weir/shared/jobs"
	"github.com/weir-etl/weir/shared/rows"
	"github.com/weir-etl/weir/shared/warehouse"
)

// Keeps tells whether the database can copy any value of source into one of the plan's columns without changing it.
func (p *Plan) Keeps(at int, source warehouse.Column) bool {
	c, dialect := &p.columns[at], p.mapping.dialect
	if c.Type != "" && !c.read.Type.Holds(source.Type) {
		return false
	}
	if strings.EqualFold(c.target.Native, source.Native) || c.Type == "" && c.target.Native == "" {
		return true
	}
	if t := c.target.Type; dialect.NoLimits && (t.Length > 0 || t.Kind == rows.Decimal) {
		return false
	}
	return c.target.Check == nil && c.target.Type.Holds(source.Type)
}

// RefusesNull tells whether a NULL in one of the plan's columns rejects its row.
func (p *Plan) RefusesNull(at int) bool { return p.columns[at].nullFault() != "" }

// ColumnName is how messages name one of the plan's columns.
func (p *Plan) ColumnName(at int) string { return p.columns[at].Name }

// pageBytes is the text at which a page is full.
const pageBytes = 8 << 20

// Page converts some columns of rows that stay in the database, from their text. Its batch has a row for each one that
// passes: the row's number, and then its retyped values.
type Page struct {
	plan *Plan
	// checked indexes the plan's columns that are checked. Of those, retyped are converted too.
	checked, retyped []int
	out              Converted
	// values is the row being converted, and arena holds the text of all of them.
	values []rows.Value
	arena  []byte
}

// NewPage starts an empty page. It checks the checked columns, and converts those of them that are retyped.
func (p *Plan) NewPage(checked, retyped []int) *Page {
	page := &Page{plan: p, checked: checked, retyped: retyped, values: make([]rows.Value, len(p.columns))}
	page.out = Converted{batch: rows.NewBatch(), sums: make([]rows.Sum, len(p.totals))}
	page.out.batch.Width = 1 + len(retyped)
	return page
}

// Full tells whether the page should take no more rows.
func (p *Page) Full() bool { return len(p.arena) >= pageBytes }

// Add converts or rejects a row, given the texts of its checked columns.
func (p *Page) Add(number int64, texts []*string) {
	out := &p.out
	if reject := p.convertRow(texts); reject != nil {
		reject.File, reject.Line = p.plan.mapping.source, number
		out.rejects = append(out.rejects, *reject)
		return
	}
	out.batch.Values = append(out.batch.Values, rows.Value{Int: number})
	for _, at := range p.retyped {
		out.batch.Values = append(out.batch.Values, p.values[at])
	}
	for i, at := range p.plan.totals {
		if slices.Contains(p.retyped, at) {
			out.sums[i].Add(&p.values[at])
		}
	}
}

// Finish counts the page's rows in an account, and returns its batch. wholeRow gives all the values of a rejected row,
// by name. For a sync, the batch ends with the keys of those rows, under their numbers negated.
func (p *Page) Finish(account *Account, wholeRow func(number int64) (map[string]*string, error)) (*rows.Batch, error) {
	for i := range p.out.rejects {
		reject := &p.out.rejects[i]
		row, err := wholeRow(reject.Line)
		if err != nil {
			return nil, err
		}
		p.spare(reject.Line, row)
		p.plan.mapping.setRecord(reject, row)
	}
	if err := account.record(p.out); err != nil {
		return nil, err
	}
	account.showProgress(p.out)
	batch := p.out.batch
	batch.Values = append(batch.Values, p.out.spared.values...)
	return batch, nil
}

// spare notes the key of a rejected row. It converts only the retyped parts, since the database copies the others.
func (p *Page) spare(number int64, row map[string]*string) {
	all := &p.out.spared
	var one Converted
	one.spare(p.plan, func(at int, v *rows.Value) bool {
		text := row[p.plan.mapping.Sources[at].Name]
		if !slices.Contains(p.retyped, at) {
			v.Null = text == nil
			return true
		}
		return p.plan.columns[at].parse(text, v, &p.arena) == nil
	})
	all.keyless += one.spared.keyless
	if one.spared.count == 0 {
		return
	}
	all.values = append(all.values, rows.Value{Int: -number})
	all.count++
	for _, at := range p.retyped {
		all.values = append(all.values, one.spared.values[at])
	}
}

// convertRow sets the values of the retyped columns from the texts of the checked ones, or rejects the row.
func (p *Page) convertRow(texts []*string) *jobs.Reject {
	for i, at := range p.checked {
		c, v := &p.plan.columns[at], &p.values[at]
		var err error
		*v = (rows.Value{Null: texts[i] == nil})
		if !v.Null && slices.Contains(p.retyped, at) {
			err = c.parse(texts[i], v, &p.arena)
		}
		reason := ""
		if err != nil {
			reason = err.Error()
		} else if v.Null {
			reason = c.nullFault()
		}
		if reason != "" {
			return &jobs.Reject{Column: c.Name, Value: legible([]byte(warehouse.Text(texts[i]))), Reason: reason}
		}
	}
	return nil
}

// parse reads a value that the database gave as text.
func (c *column) parse(text *string, v *rows.Value, arena *[]byte) error {
	*v = (rows.Value{Null: text == nil})
	if v.Null {
		return nil
	}
	start := len(*arena)
	*arena = append(*arena, *text...)
	if err := c.read.Parse((*arena)[start:], v); err != nil || v.Null || c.plain {
		return err
	}
	return c.fit(v, arena)
}
